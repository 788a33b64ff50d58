package mcmc

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

// An estimate that rests on fewer effective runs than either of these gets a warning.
const (
	minEffectiveRuns  = 10
	minEffectiveShare = 0.05
)

// LogZ is an estimate of the logarithm of a partition function.
//
// Its uncertainty comes from the spread of the runs, which cannot show a mode that no run found.
type LogZ struct {
	learn.Estimate // log Ẑ, its standard error σ̂/Ẑ, and reasons not to trust it

	Low, High     float64 // log(Ẑ ∓ 3σ̂), as in the paper's Table 1; one is infinite if 3σ̂ is too large
	EffectiveRuns float64 // (Σw)² / Σw²
	Acceptance    float64 // of HMC, over all temperatures

	LogWeights []float64 // each run's own estimate of log Z; of −log Z if Reverse
	Reverse    bool
	Frames     []Frame

	Target string   // a digest of the energy and its parameters
	Seeds  []uint64 // of the estimates pooled in this one
}

// summarise computes the estimate from the weights.
func (z *LogZ) summarise() {
	n := float64(len(z.LogWeights))
	logMean := floats.LogSumExp(z.LogWeights) - math.Log(n)
	weights := make([]float64, len(z.LogWeights))
	for i, w := range z.LogWeights {
		weights[i] = math.Exp(w - logMean)
	}
	z.EffectiveRuns = math.Pow(floats.Sum(weights), 2) / floats.Dot(weights, weights)
	spread := 1.0
	if n > 1 {
		spread = stat.StdDev(weights, nil) / math.Sqrt(n)
	}
	z.Estimate = learn.Estimate{Value: logMean, StdErr: spread}
	z.Low, z.High = logMean+math.Log(max(0, 1-3*spread)), logMean+math.Log1p(3*spread)
	if z.Reverse {
		z.Value, z.Low, z.High = -z.Value, -z.High, -z.Low
	}
	switch {
	case math.Abs(logMean) > 1e20:
		z.Warnings = append(z.Warnings, "no AIS run started where the energy is finite: move the Base into the target's support")
	case z.EffectiveRuns < max(minEffectiveRuns, minEffectiveShare*n):
		z.Warnings = append(z.Warnings, fmt.Sprintf(
			"only %.1f of %.0f AIS runs are effective, so log Z may be off by several nats: use more temperatures or runs", z.EffectiveRuns, n))
	}
	if z.Acceptance < minAcceptance {
		z.Warnings = append(z.Warnings, fmt.Sprintf(
			"HMC accepted only %.0f%% of its proposals during AIS: use more temperatures, or a Base nearer the target", 100*z.Acceptance))
	}
}

// Merge pools the runs of estimates made apart, for one target and with different seeds. Their
// bases and schedules may differ. Reverse estimates must also come from different samples.
func Merge(parts ...*LogZ) (*LogZ, error) {
	if len(parts) == 0 || slices.ContainsFunc(parts, func(z *LogZ) bool { return z == nil || len(z.LogWeights) == 0 }) {
		return nil, errors.New("nothing to merge: pass results of AIS or of ReverseAIS")
	}
	all := &LogZ{Target: parts[0].Target, Reverse: parts[0].Reverse}
	for i, z := range parts {
		switch {
		case z.Target != all.Target:
			return nil, fmt.Errorf("estimate %d is of another energy or other parameters than estimate 0", i)
		case z.Reverse != all.Reverse:
			return nil, errors.New("forward and reverse estimates cannot be merged: report them as a bracket")
		case slices.ContainsFunc(z.Seeds, func(seed uint64) bool { return slices.Contains(all.Seeds, seed) }):
			return nil, fmt.Errorf("estimate %d repeats a seed, so its runs would count twice: give each part its own Seed", i)
		}
		all.Seeds, all.LogWeights = append(all.Seeds, z.Seeds...), append(all.LogWeights, z.LogWeights...)
		all.Acceptance += z.Acceptance * float64(len(z.LogWeights))
	}
	all.Acceptance /= float64(len(all.LogWeights))
	all.summarise()
	return all, nil
}

const logZKind = "logz"

// logZFile heads a file whose arrays are the log weights, then each frame's points and log weights.
type logZFile struct {
	Target     string
	Seeds      []uint64
	Reverse    bool
	Acceptance float64
	Betas      []float64
}

// MarshalBinary returns the estimate as the content of a file.
func (z *LogZ) MarshalBinary() ([]byte, error) {
	file := logZFile{Target: z.Target, Seeds: z.Seeds, Reverse: z.Reverse, Acceptance: z.Acceptance}
	arrays := []array.Array{array.Vector(z.LogWeights).AsDouble()}
	for _, f := range z.Frames {
		file.Betas = append(file.Betas, f.Beta)
		arrays = append(arrays, array.FromMatrix(f.Points), array.Vector(f.LogWeights).AsDouble())
	}
	return modelfile.Encode(logZKind, file, arrays)
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (z *LogZ) UnmarshalBinary(content []byte) error {
	var file logZFile
	arrays, err := modelfile.Decode(content, logZKind, &file)
	if err != nil {
		return err
	}
	if len(arrays) != 1+2*len(file.Betas) || slices.ContainsFunc(arrays, func(a array.Array) bool { return len(a.Values) == 0 }) {
		return errors.New("the file's arrays do not match its header")
	}
	*z = LogZ{Target: file.Target, Seeds: file.Seeds, Reverse: file.Reverse, Acceptance: file.Acceptance, LogWeights: arrays[0].Values}
	for i, beta := range file.Betas {
		z.Frames = append(z.Frames, Frame{Beta: beta, Points: arrays[1+2*i].Matrix(), LogWeights: arrays[2+2*i].Values})
	}
	z.summarise()
	return nil
}

// Save writes the estimate to a file, atomically, so that another process can [Merge] it.
func (z *LogZ) Save(path string) error { return modelfile.Save(path, z) }

// LoadLogZ reads a file that [LogZ.Save] wrote.
func LoadLogZ(path string) (*LogZ, error) {
	z := new(LogZ)
	if err := modelfile.Load(path, z); err != nil {
		return nil, err
	}
	return z, nil
}
