package sfnn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// validationSamples is M for the held-out score that picks the stopping step.
const validationSamples = 200

// Fit trains a net on the cases. The same settings and data give the same model.
func Fit(ctx context.Context, cfg Config, data learn.Pairs) (model *Model, err error) {
	defer device.Catch(&err)
	if cfg, err = cfg.withDefaults(); err != nil {
		return nil, err
	}
	arch, warnings, err := newArchitecture(cfg, data)
	if err != nil {
		return nil, err
	}
	job, err := newJob(arch, cfg, data)
	if err != nil {
		return nil, err
	}
	result, err := train.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	model = &Model{arch: arch, params: result.Params.Arrays, snapshots: result.Snapshots, programs: &device.Programs{}}
	if len(warnings) == 0 && cfg.Scaling.MinDeviation == 0 {
		warnings = model.floorWarning()
	}
	model.history = train.NewHistory(result, warnings)
	return model, nil
}

func newArchitecture(cfg Config, data learn.Pairs) (*architecture, []string, error) {
	scaler, warnings, err := regress.NewScaler(data, cfg.Scaling, cfg.Skip)
	if err != nil {
		return nil, nil, err
	}
	a := &architecture{Hidden: cfg.Hidden, Stochastic: cfg.Stochastic, Output: cfg.Output, Degrees: cfg.Degrees,
		SigmoidMean: cfg.SigmoidMean, Temperature: cfg.Temperature, Scaler: scaler}
	if cfg.Estimator == WakeSleep {
		a.Recognition = cfg.Recognition
	}
	if a.meanIsSquashed() {
		a.Scaler.KeepY(cfg.Scaling.MinDeviation)
	}
	if a.Output == Bernoulli {
		warnings = nil // They are about variances, and it has none.
	}
	return a, warnings, errors.Join(regress.CheckWidths(scaler.Inputs(), a.Hidden, scaler.Outputs()),
		checkMemory(cfg.Batch, cfg.Samples, a.widest(cfg.Estimator, cfg.Samples)))
}

// widest returns the most values that one sample of one case needs in a tensor.
func (a *architecture) widest(e Estimator, samples int) int {
	width := max(slices.Max(a.Hidden), a.Recognition)
	if !a.usesGram() {
		width = max(width, a.Scaler.Outputs())
	}
	if e == VIMCO {
		width = max(width, samples)
	}
	return width
}

// checkRange requires each y to be one that the output can produce.
func (a *architecture) checkRange(y array.Array, training bool) error {
	for i, v := range y.Values {
		row, column := i/y.Dims[1], i%y.Dims[1]
		if a.Output == Bernoulli && v != 0 && v != 1 {
			return fmt.Errorf("a Bernoulli output is 0 or 1, and Y has %v at row %d, column %d: binarise it, or use another Output", v, row, column)
		}
		if training && a.SigmoidMean && (v < -1 || v > 2) {
			return fmt.Errorf("SigmoidMean keeps means in (0, 1), and Y has %v at row %d, column %d: rescale Y, or turn it off", v, row, column)
		}
	}
	return nil
}

func newJob(a *architecture, cfg Config, data learn.Pairs) (train.Job, error) {
	job := train.Job{Task: regress.Task(a.kind(), data), Metric: "log-likelihood", Seed: cfg.Seed, Snapshots: cfg.Snapshots, Fuse: true}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, defaultRate, cfg.Steps)
	if err != nil {
		return job, err
	}
	if job.Data, err = a.Scaler.Datasets(data, cfg.Validation); err != nil {
		return job, err
	}
	for i := 1; i < len(job.Data); i += 2 {
		if err := a.checkRange(job.Data[i], true); err != nil {
			return job, err
		}
	}
	start := a.initial(rand.New(rand.NewPCG(cfg.Seed, 0)), job.Data[1], cfg.InitialDeviation)
	job.Optimize(optimizer, start, func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		batch := rng.Batch(cfg.Batch, data[0], data[1])
		surrogate, estimate := network{a, params}.objective(cfg.Estimator, batch[0], batch[1], cfg.Samples, rng)
		return Gradient(surrogate, params...), AddScalar(estimate, -a.Scaler.LogVolume())
	})
	if len(job.Data) > 2 {
		plan := weighing{recognise: a.Recognition > 0, chunk: max(1, min(chunkSamples, blockValues*16/(job.Data[2].Dims[0]*a.widest(EM, 0))))}
		job.Score = func(params, data []*Node, rng *ops.Rand) *Node {
			count := Scalar(data[2].Graph(), data[2].DType(), validationSamples)
			sums := network{a, params}.weigh(plan, data[2], data[3], nil, count, rng)
			return AddScalar(ReduceAllMean(sums[logTotal]), -a.Scaler.LogVolume())
		}
	}
	return job, nil
}

// kind names the special cases of the net.
func (a *architecture) kind() string {
	switch {
	case a.allUnits() == 0:
		return "MLP"
	case slices.Equal(a.Hidden, a.Stochastic):
		return "SBN"
	}
	return "SFNN"
}

// floorWarning speaks up when the likelihood is set by the default floor and not by the data.
func (m *Model) floorWarning() []string {
	for j, raw := range m.params[m.arch.noiseIndex()].Values {
		if m.arch.Output != Bernoulli && raw < 2*math.Log(m.arch.Scaler.Floor[j]) {
			return []string{fmt.Sprintf("the variance of output %d fell to its floor: set Scaling.MinDeviation to the data's precision", j)}
		}
	}
	return nil
}
