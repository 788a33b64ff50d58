package mcmc

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

// LogZ is an estimate of the logarithm of a partition function.
//
// Its uncertainty comes from the spread of the runs, which cannot show a mode that no run found.
type LogZ struct {
	learn.Estimate // log Ẑ, its standard error σ̂/Ẑ, and reasons not to trust it

	Low, High     float64 // log(Ẑ ∓ 3σ̂), as in the paper's Table 1; one is infinite if 3σ̂ is too large
	EffectiveRuns float64 // (Σw)² / Σw²
	Acceptance    float64 // of the kernel, over all temperatures

	LogWeights []float64 // each run's own estimate of log Z; of −log Z if Reverse
	Reverse    bool
	Frames     []Frame

	Target string   // a digest of the energy and its parameters
	Seeds  []uint64 // of the estimates pooled in this one

	diagnostics []string // the warnings that do not follow from the weights
}

func (p prepared) newLogZ(seed uint64) (*LogZ, error) {
	digest, err := p.digest()
	return &LogZ{Target: digest, Seeds: []uint64{seed}}, err
}

// add pools more runs.
func (z *LogZ) add(logWeights []float64, acceptance float64) {
	z.LogWeights = append(z.LogWeights, logWeights...)
	z.Acceptance += (acceptance - z.Acceptance) * float64(len(logWeights)) / float64(len(z.LogWeights))
}

// summarise computes the estimate from the weights.
func (z *LogZ) summarise() {
	s := anneal.Summarise(z.LogWeights)
	// However well the runs agree, their energies were rounded to float32.
	spread := math.Hypot(s.StdErr, 4*float32Step*(1+math.Abs(s.LogMean)))
	z.Estimate, z.EffectiveRuns = learn.Estimate{Value: s.LogMean, StdErr: spread, Warnings: slices.Clone(z.diagnostics)}, s.Effective
	z.Low, z.High = s.LogMean+math.Log(max(0, 1-3*spread)), s.LogMean+math.Log1p(3*spread)
	if z.Reverse {
		z.Value, z.Low, z.High = -z.Value, -z.High, -z.Low
	}
	switch {
	case s.LogMean < -1e20:
		z.Warnings = append(z.Warnings, "no AIS run started where the energy is finite: move the Base into the target's support")
	case s.TooFew():
		z.Warnings = append(z.Warnings, fmt.Sprintf(
			"only %.1f of %d runs are effective, so log Z may be off by several nats: use more temperatures or runs", s.Effective, s.Runs))
	}
	if z.Acceptance < minAcceptance {
		z.Warnings = append(z.Warnings, fmt.Sprintf(
			"only %.0f%% of the proposals were accepted during annealing: use more temperatures, or a Base nearer the target", 100*z.Acceptance))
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
		all.Seeds = append(all.Seeds, z.Seeds...)
		all.add(z.LogWeights, z.Acceptance)
		for _, diagnostic := range z.diagnostics {
			if !slices.Contains(all.diagnostics, diagnostic) {
				all.diagnostics = append(all.diagnostics, diagnostic)
			}
		}
	}
	all.diagnostics = append(all.diagnostics, disagreements(parts)...)
	all.summarise()
	return all, nil
}

// disagreements warns if two parts, each sure of itself, are far apart.
func disagreements(parts []*LogZ) []string {
	for i, a := range parts {
		for j, b := range parts[:i] {
			if gap := a.Minus(b.Estimate); len(gap.Warnings) == 0 && math.Abs(gap.Value) > 0.05+5*gap.StdErr {
				return []string{fmt.Sprintf("estimates %d and %d differ by %v, so one has probably missed a mode, and their mean is off too", i, j, gap)}
			}
		}
	}
	return nil
}

const logZKind = "logz"

// logZFile heads a file whose arrays are the log weights, then each frame's points and log weights.
type logZFile struct {
	Target      string
	Seeds       []uint64
	Reverse     bool
	Acceptance  float64
	Betas       []float64
	Diagnostics []string `json:"Doubts,omitempty"`
}

// MarshalBinary returns the estimate as the content of a file.
func (z *LogZ) MarshalBinary() ([]byte, error) {
	file := logZFile{Target: z.Target, Seeds: z.Seeds, Reverse: z.Reverse, Acceptance: z.Acceptance, Diagnostics: z.diagnostics}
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
	*z = LogZ{Target: file.Target, Seeds: file.Seeds, Reverse: file.Reverse, Acceptance: file.Acceptance, LogWeights: arrays[0].Values, diagnostics: file.Diagnostics}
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
