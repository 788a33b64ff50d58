package sfnn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// M for the held-out score that picks the stopping step. Variational's network needs fewer.
const validationSamples, variationalSamples = 200, 10

// Fit trains a net on the cases. The same settings and data give the same model.
func Fit(ctx context.Context, cfg Config, data learn.Pairs) (*Model, error) {
	t, err := newTrainer(ctx, cfg, data)
	if err != nil {
		return nil, err
	}
	result, err := t.run(ctx, regress.Task(t.arch.kind(), data))
	if err != nil {
		return nil, err
	}
	return &Model{arch: t.arch, run: regress.NewEvaluator(result.Params.Arrays), snapshots: result.Snapshots,
		history: train.NewHistory(result, t.warnings(data, result))}, nil
}

// A trainer is checked settings and data, with the net at its start.
type trainer struct {
	cfg   Config
	arch  *architecture
	plan  regress.Plan
	start []array.Array
	masks array.Array // has no values if there are none
}

func newTrainer(ctx context.Context, cfg Config, data learn.Pairs) (t trainer, err error) {
	if t.cfg, err = cfg.forTable(data).withDefaults(); err != nil {
		return t, err
	}
	if t.arch, err = newArchitecture(t.cfg, data); err != nil {
		return t, err
	}
	if t.masks, err = checkMasks(cfg.Masks, t.arch.Scaler.Outputs()); err != nil {
		return t, err
	}
	if err := t.checkTraining(data); err != nil {
		return t, err
	}
	training := regress.Training{Steps: cfg.Steps, Batch: cfg.Batch, Optimizer: cfg.Optimizer, Seed: cfg.Seed, Validation: cfg.Validation}
	if t.plan, err = t.arch.Scaler.NewPlan(ctx, training, data); err != nil {
		return t, err
	}
	if cfg.Validation.Len() > 0 {
		if err := t.checkTraining(cfg.Validation); err != nil {
			return t, fmt.Errorf("in Validation, %w", err)
		}
	}
	t.cfg.Batch = t.plan.Batch
	t.start, err = t.arch.start(t.cfg, t.plan.Training)
	return t, err
}

func newArchitecture(cfg Config, data learn.Pairs) (a *architecture, err error) {
	a = &architecture{Hidden: cfg.Hidden, Stochastic: cfg.Stochastic, Activation: cfg.Activation, Output: cfg.Output, Degrees: cfg.Degrees,
		SigmoidMean: cfg.SigmoidMean, VaryingNoise: cfg.VaryingNoise, Enumerated: cfg.Estimator == Exact, Temperature: cfg.Temperature}
	if cfg.Estimator.recognises() {
		a.Recognition, a.Variational, a.Masked = cfg.Recognition, cfg.Estimator == Variational, cfg.Masks != nil
	}
	if a.Scaler, err = regress.NewScaler(data, regress.Settings{Scaling: cfg.Scaling, Skip: cfg.Skip, Discrete: cfg.hasLinearNoise(), Whiten: cfg.whitens()}); err != nil {
		return nil, err
	}
	if err := a.adopt(cfg.Custom); err != nil {
		return nil, err
	}
	if !a.distribution().Standardized() {
		a.Scaler.KeepY(cfg.Scaling.MinDeviation)
	}
	if cfg.Binarise {
		scaleForDraws(&a.Scaler)
	}
	return a, nil
}

// whitens reports whether the columns of x may be mixed. A custom layer sees each one as it is.
func (c Config) whitens() bool { return c.Steps == 0 && !c.Binarise && c.Custom.Layers == nil }

// checkTraining is checkOutputs, and also refuses to learn from a y that the mean cannot come near.
func (t trainer) checkTraining(data learn.Pairs) error {
	a := t.arch
	cases, err := a.Scaler.Cases(data, nil)
	if err != nil {
		return err
	}
	if t.cfg.Binarise {
		return checkProbabilities(data)
	}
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
	if a.CustomOutput || a.isTabular() {
		a.Head = &headSize{Readout: len(output.Readout), Shared: len(output.Shared)}
	}
	if err := errors.Join(a.checkWidths(), a.checkEstimator(cfg.Estimator, cfg.Batch, cfg.Samples)); err != nil {
		return nil, err
	}
	params, err := a.initial(rand.New(rand.NewPCG(cfg.Seed, 0)), output, cfg.InitialDeviation)
	if err != nil {
		return nil, err
	}
	if cfg.Steps == 0 && cfg.InitialDeviation == 0 && a.VaryingNoise {
		a.separateStates(params)
	}
	flat := params.flatten(a)
	_, err = a.probe(flat) // A mistake in a part that only sampling uses should not wait until after training.
	return flat, err
}

// run trains the net, in centred coordinates if the settings ask for them.
func (t trainer) run(ctx context.Context, task string) (*train.Result, error) {
	if !t.cfg.Centred {
		return train.Run(ctx, t.job(task))
	}
	centred := *t.arch
	centred.centred = true
	t.arch, t.start = &centred, centred.toCentred(t.start)
	result, err := train.Run(ctx, t.job(task))
	if err != nil {
		return nil, err
	}
	result.Params.Arrays = centred.fromCentred(result.Params.Arrays)
	for i, s := range result.Snapshots {
		result.Snapshots[i].Arrays = centred.fromCentred(s.Arrays)
	}
	return result, nil
}

func (t trainer) job(task string) train.Job {
	job, estimator := t.plan.Job(task), chooseEstimator(t.cfg.Estimator, t.cfg.Custom.Estimator)
	job.Snapshots = t.cfg.Snapshots
	if t.arch.Masked {
		job.Data = append(job.Data, t.masks)
	}
	job.Optimize(t.plan.Optimizer, t.start, func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		batch := t.plan.Draw(data, rng)
		if t.cfg.Binarise {
			batch = t.arch.binarise(batch, rng)
		}
		var masks *Node
		if t.arch.Masked {
			masks = rng.Batch(t.cfg.Batch, data[len(data)-1])[0]
		}
		surrogate, estimate := t.arch.bind(params).objective(estimator, batch, masks, t.cfg.Samples, rng)
		return t.plan.Gradient(surrogate, params), t.plan.InDataUnits(estimate, data, batch)
	})
	if t.plan.Validation.Len() > 0 {
		job.Score = t.score
	}
	return job
}

// score builds the mean log-likelihood of the validation cases.
func (t trainer) score(params, data []*Node, rng *ops.Rand) *Node {
	a, held, states := t.arch, t.plan.Unflatten(data).Validation, validationSamples
	plan := visits{recognise: a.Recognition > 0, chunk: max(1, min(chunkSamples, blockValues*16/(t.plan.Validation.Len()*a.widest())))}
	if a.Enumerated {
		states = 1 << a.allUnits()
		plan.exact, plan.chunk = true, min(plan.chunk, states)
	}
	if a.Variational {
		states, plan.chunk = variationalSamples, min(plan.chunk, variationalSamples)
	}
	if t.cfg.Binarise {
		held = a.binarise(held, rng)
	}
	sums := a.bind(params).sumWeights(plan, held, Scalar(held.X.Graph(), held.X.DType(), states), rng)
	return t.plan.InDataUnits(ReduceAllMean(sums.logLikelihood), data, held)
}

// warnings returns the doubts about the data and about the run.
func (t trainer) warnings(data learn.Pairs, result *train.Result) []string {
	a, s := t.arch, t.arch.Scaler
	hasFloor := a.Output != Bernoulli && !a.CustomOutput
	warnings := s.Doubts(data, t.plan.Training, t.cfg.Scaling.Shared || t.cfg.Binarise, hasFloor) // Binarise pools the scale too.
	if hasFloor && !a.VaryingNoise {
		warnings = append(warnings, s.FloorWarning(unflatten(a, result.Params.Arrays).shared.Values, warnings)...)
	}
	return append(warnings, t.plan.Review(result, !a.CustomOutput || a.distribution().Standardized())...)
}
