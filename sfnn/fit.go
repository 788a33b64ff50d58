package sfnn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// validationSamples is M for the held-out score that picks the stopping step.
const validationSamples = 200

// Fit trains a net on the cases. The same settings and data give the same model.
func Fit(ctx context.Context, cfg Config, data learn.Pairs) (*Model, error) {
	t, err := newTrainer(cfg, data)
	if err != nil {
		return nil, err
	}
	job, err := t.job()
	if err != nil {
		return nil, err
	}
	job.Task = regress.Task(t.arch.kind(), data)
	result, err := train.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	model := &Model{arch: t.arch, run: regress.NewEvaluator(result.Params.Arrays), snapshots: result.Snapshots}
	if len(t.warnings) == 0 && cfg.Scaling.MinDeviation == 0 {
		t.warnings = model.floorWarning()
	}
	model.history = train.NewHistory(result, t.warnings)
	return model, nil
}

// A trainer is checked settings and data, with the net at its start.
type trainer struct {
	cfg      Config
	arch     *architecture
	data     regress.Data
	start    []array.Array
	warnings []string
}

func newTrainer(cfg Config, data learn.Pairs) (t trainer, err error) {
	if t.cfg, err = cfg.withDefaults(); err != nil {
		return t, err
	}
	if t.arch, t.warnings, err = newArchitecture(t.cfg, data); err != nil {
		return t, err
	}
	if t.data, err = t.arch.Scaler.NewData(data, t.cfg.Validation); err != nil {
		return t, err
	}
	if err := errors.Join(t.arch.checkTraining(t.data.Training), t.arch.checkTraining(t.data.Validation)); err != nil {
		return t, err
	}
	t.start, err = t.arch.start(t.cfg, t.data.Training)
	return t, err
}

func newArchitecture(cfg Config, data learn.Pairs) (a *architecture, warnings []string, err error) {
	a = &architecture{Hidden: cfg.Hidden, Stochastic: cfg.Stochastic, Activation: cfg.Activation, Output: cfg.Output,
		Degrees: cfg.Degrees, SigmoidMean: cfg.SigmoidMean, Temperature: cfg.Temperature}
	if cfg.Estimator == WakeSleep {
		a.Recognition = cfg.Recognition
	}
	if a.Scaler, warnings, err = regress.NewScaler(data, cfg.Scaling, cfg.Skip); err != nil {
		return nil, nil, err
	}
	if err := a.adopt(cfg.Custom); err != nil {
		return nil, nil, err
	}
	if !a.distribution().Standardized() {
		a.Scaler.KeepY(cfg.Scaling.MinDeviation)
	}
	if a.Output == Bernoulli || a.CustomOutput {
		warnings = nil // They are about the variances of the other outputs.
	}
	return a, warnings, nil
}

// checkTraining is checkOutputs, and also refuses to learn from a y that the mean cannot come near.
func (a *architecture) checkTraining(cases regress.Cases) error {
	if err := a.checkOutputs(cases); err != nil || !a.SigmoidMean {
		return err
	}
	return cases.CheckY(func(_ int, y float64) error {
		if y < -1 || y > 2 {
			return errors.New("SigmoidMean keeps means in (0, 1): rescale Y, or turn it off")
		}
		return nil
	})
}

// start sizes the output for the training cases, and returns the starting parameters.
func (a *architecture) start(cfg Config, training regress.Cases) ([]array.Array, error) {
	output := a.distribution().Start(training.Y.Clone().Matrix())
	if len(output.Readout) == 0 || !array.Finite(array.Vector(output.Readout), array.Vector(output.Shared)) {
		return nil, fmt.Errorf("the output starts at %+v: give it at least one value of Readout, and only finite ones", output)
	}
	if a.CustomOutput {
		a.Head = &headSize{Readout: len(output.Readout), Shared: len(output.Shared)}
	}
	if err := errors.Join(a.checkWidths(), a.checkEstimator(cfg.Estimator, cfg.Batch, cfg.Samples)); err != nil {
		return nil, err
	}
	params, err := a.initial(rand.New(rand.NewPCG(cfg.Seed, 0)), output, cfg.InitialDeviation)
	if err != nil {
		return nil, err
	}
	flat := params.flatten(a)
	_, err = a.probe(flat) // A mistake in a part that only sampling uses should not wait until after training.
	return flat, err
}

func (t trainer) job() (train.Job, error) {
	a, cfg := t.arch, t.cfg
	job := train.Job{Metric: "log-likelihood", Seed: cfg.Seed, Data: t.data.Flatten(), Snapshots: cfg.Snapshots, Fuse: true}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, defaultRate, cfg.Steps)
	if err != nil {
		return job, err
	}
	estimator := chooseEstimator(cfg.Estimator, cfg.Custom.Estimator)
	job.Optimize(optimizer, t.start, func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		batch := t.data.Unflatten(data).Training.Draw(cfg.Batch, rng)
		surrogate, estimate := a.bind(params).objective(estimator, batch, cfg.Samples, rng)
		return Gradient(surrogate, params...), AddScalar(estimate, -a.Scaler.LogVolume())
	})
	if t.data.Validation.Len() > 0 {
		job.Score = t.score
	}
	return job, nil
}

// score builds the mean log-likelihood of the validation cases.
func (t trainer) score(params, data []*Node, rng *ops.Rand) *Node {
	a, held, states := t.arch, t.data.Unflatten(data).Validation, validationSamples
	plan := visits{recognise: a.Recognition > 0, chunk: max(1, min(chunkSamples, blockValues*16/(t.data.Validation.Len()*a.widest())))}
	if t.cfg.Estimator == Exact {
		states = 1 << a.allUnits()
		plan.exact, plan.chunk = true, min(plan.chunk, states)
	}
	sums := a.bind(params).sumWeights(plan, held, Scalar(held.X.Graph(), held.X.DType(), states), rng)
	return AddScalar(ReduceAllMean(sums.logLikelihood), -a.Scaler.LogVolume())
}

// floorWarning speaks up when the likelihood is set by the default floor and not by the data.
func (m *Model) floorWarning() []string {
	if m.arch.Output == Bernoulli || m.arch.Head != nil {
		return nil
	}
	for j, raw := range unflatten(m.arch, m.run.Params).shared.Values {
		if raw < 2*math.Log(m.arch.Scaler.Floor[j]) {
			return []string{fmt.Sprintf("the variance of output %d fell to its floor: set Scaling.MinDeviation to the data's precision", j)}
		}
	}
	return nil
}
