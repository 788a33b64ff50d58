package sfnn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// M for the held-out score that picks the stopping step. Variational's network needs fewer.
const validationSamples, variationalSamples = 200, 10

// Fit trains a net on the cases. The same settings and data give the same model.
func Fit(ctx context.Context, cfg Config, data learn.Pairs) (*Model, error) {
	if err := check.Shape("Y", data.Y, check.AnyWidth); err != nil {
		return nil, errors.Join(check.Shape("X", data.X, check.AnyWidth), err)
	}
	several := regress.CountOutputs(data) > 1
	if err := check.Switch("Chain", &cfg.Chain, several && data.Y.RawMatrix().Cols <= tableOutputs && cfg.canChain()); err != nil {
		return nil, err
	} else if several && cfg.Chain == true && cfg.canChain() {
		return fitChain(ctx, cfg, data)
	}
	t, err := newTrainer(cfg, data)
	if err != nil {
		return nil, err
	}
	m := &Model{arch: t.arch, fit: regress.Fitted{Coding: t.arch.Coding}, settings: t.cfg.record()}
	how := regress.Trainer{Start: t.start, Run: t.run}
	if p := m.predictor(); !t.arch.CustomOutput {
		how.Marginals, how.Components = m.fit.MarginalsOf(p), p.Components
	}
	result, err := t.plan.Train(ctx, &m.fit, how)
	if err != nil {
		return nil, err
	}
	m.arch.Coding, m.snapshots = m.fit.Coding, result.Snapshots
	t.review(m, result)
	return m, nil
}

// A trainer is checked settings and data, with the net at its start.
type trainer struct {
	cfg   Config // with its defaults
	arch  *architecture
	plan  regress.Plan
	start []array.Array
	masks []array.Array // Config.Masks, if there are any
}

func newTrainer(cfg Config, data learn.Pairs) (t *trainer, err error) {
	t = new(trainer)
	if t.cfg, err = cfg.withDefaults(data.Y.RawMatrix().Cols); err != nil {
		return nil, err
	}
	if t.arch, err = newArchitecture(&t.cfg, data); err != nil {
		return nil, err
	}
	if t.masks, err = checkMasks(cfg.Masks, t.arch.Coding.Outputs()); err != nil {
		return nil, err
	}
	if err := t.checkTraining(data); err != nil {
		return nil, err
	}
	if t.plan, err = regress.NewPlan(t.arch.Coding, t.cfg.settings(), data); err != nil {
		return nil, err
	}
	if cfg.Validation.Len() > 0 {
		if err := t.checkTraining(cfg.Validation); err != nil {
			return nil, fmt.Errorf("in Validation, %w", err)
		}
	}
	t.start, err = t.arch.start(t.cfg, t.plan.Training)
	return t, err
}

func newArchitecture(cfg *Config, data learn.Pairs) (a *architecture, err error) {
	a = &architecture{Hidden: cfg.Hidden, Stochastic: cfg.Stochastic, Activation: cfg.Activation, Output: cfg.Output, Degrees: cfg.Degrees,
		SigmoidMean: cfg.SigmoidMean, VaryingNoise: cfg.VaryingNoise == true, Enumerated: cfg.Estimator == Exact, Temperature: cfg.Temperature}
	if cfg.Estimator.recognises() {
		a.Recognition, a.Variational, a.Masked = cfg.Recognition, cfg.Estimator == Variational, cfg.Masks != nil
	}
	mixable := !cfg.Binarise && cfg.Custom.Layers[0] == nil // A custom first layer sees each column of x as it is.
	if !mixable && cfg.Scaling.Robust == nil {
		cfg.Scaling.Robust = false
	}
	if a.Coding, err = regress.NewCoding(data, &cfg.Scaling, regress.Options{Skip: cfg.Skip, Discrete: cfg.hasLinearNoise(), Whiten: mixable, Supports: cfg.hasLinearNoise()}); err != nil {
		return nil, err
	}
	if err := a.adopt(cfg.Custom); err != nil {
		return nil, err
	}
	if !a.distribution().Standardized() {
		a.Coding.KeepY(cfg.Scaling.MinDeviation)
	}
	if cfg.Binarise {
		scaleForDraws(&a.Coding)
	}
	return a, nil
}

// checkTraining is checkOutputs, and also refuses to learn from a y that the mean cannot come near.
func (t trainer) checkTraining(data learn.Pairs) error {
	a := t.arch
	cases, err := a.Coding.Cases(data, nil)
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
	if a.CustomOutput || a.hasColumnFamilies() {
		a.Head = &headSize{Readout: len(output.Readout), Shared: len(output.Shared)}
	}
	if err := errors.Join(a.checkWidths(), a.checkEstimator(cfg.Estimator, cfg.Batch, cfg.Samples)); err != nil {
		return nil, err
	}
	params, err := a.initial(rand.New(rand.NewPCG(cfg.Seed, 0)), output, cfg.InitialDeviation)
	if err != nil {
		return nil, err
	}
	if cfg.InitialDeviation == 0 && a.VaryingNoise {
		a.separateStates(params)
	}
	flat := flatten(a, params)
	_, err = a.probe(flat) // A mistake in a part that only sampling uses should not wait until after training.
	return flat, err
}

// run trains the net, in centred coordinates if the settings ask for them.
func (t trainer) run(ctx context.Context, plan regress.Plan, start []array.Array) (*train.Result, error) {
	if t.plan, t.start = plan, start; !t.cfg.Centred {
		return train.Run(ctx, t.job())
	}
	centred := *t.arch
	centred.centred = true
	t.arch, t.start = &centred, centred.toCentred(t.start)
	result, err := train.Run(ctx, t.job())
	if err != nil {
		return nil, err
	}
	result.Params.Arrays = centred.fromCentred(result.Params.Arrays)
	for i, s := range result.Snapshots {
		result.Snapshots[i].Arrays = centred.fromCentred(s.Arrays)
	}
	return result, nil
}

func (t trainer) job() train.Job {
	job := t.plan.Job(t.arch.kind(), t.start, t.update, t.score, t.masks...)
	job.Snapshots = t.cfg.Snapshots
	return job
}

func (t trainer) update(params []*Node, batch regress.Batch, allMasks []*Node, rng *ops.Rand) (surrogate, estimate *Node) {
	if t.cfg.Binarise {
		batch = t.arch.binarise(batch, rng)
	}
	var masks *Node
	if t.arch.Masked {
		masks = rng.Batch(t.cfg.Batch, allMasks...)[0]
	}
	n, estimator := t.arch.bind(params), chooseEstimator(t.cfg.Estimator, t.cfg.Custom.Estimator)
	if units := n.allUnits(); units == 0 || units > summedUnits || !t.cfg.hasLinearNoise() || t.cfg.ShapePrior <= 0 {
		return n.objective(estimator, batch, masks, t.cfg.Samples, rng)
	}
	logPrior, head := n.mixture(batch.X, rng)
	if head.Frame = batch.Frame; t.cfg.Estimator == Exact { // It can share the pass over every state.
		estimate = ReduceAllMean(ops.LogSumExp(Add(logPrior, sumUnits(regress.Seen(head.LogProb(InsertAxes(batch.Y, 1)), batch.Known))), -1))
		surrogate = estimate
	} else {
		surrogate, estimate = n.objective(estimator, batch, masks, t.cfg.Samples, rng)
	}
	return t.plan.WithShapePrior(surrogate, func() regress.Shape { return head.Shape(logPrior) }), estimate
}

// score builds the mean log-likelihood of the held-out cases.
func (t trainer) score(params []*Node, held regress.Batch, _ []*Node, rng *ops.Rand) (_, estimate *Node) {
	a, states := t.arch, validationSamples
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
	return nil, ReduceAllMean(a.bind(params).sumWeights(plan, held, Scalar(held.X.Graph(), held.X.DType(), states), rng).logLikelihood)
}

// review gives the model its warnings about the data and about the run.
func (t trainer) review(m *Model, result *train.Result) {
	a, scaling := t.arch, t.cfg.Scaling
	hasFloor := a.Output != Bernoulli && !a.CustomOutput
	scaling.Shared = scaling.Shared || t.cfg.Binarise // Binarise pools the scale too.
	m.fit.Warn(t.plan.Review(result, scaling, !a.CustomOutput || a.distribution().Standardized(), hasFloor)...)
	if hasFloor && !a.VaryingNoise {
		m.fit.WarnOfFloor(unflatten(a, result.Params.Arrays).shared.Values)
	}
}
