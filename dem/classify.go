package dem

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// Training says how a classifier learns its features.
type Training int

const (
	// Hybrid trains the generative model by its plan, then every layer on eq. 7.
	Hybrid Training = iota
	// Discriminative trains every layer on log p(y|v) alone, from random weights.
	Discriminative
	// RandomWeights keeps the random layers, and trains only the label terms.
	RandomWeights
)

// ClassifierConfig describes a classifier and its training. The zero value works.
type ClassifierConfig struct {
	// Model gives the layers, the batch, the sampler and the seed. For Hybrid it is also the
	// generative training that comes first, which is shared with Fit's on the same X.
	Model    Config `json:"-"`
	Training Training

	Alphas []float64 // the values of α in eq. 7 to choose from; the paper's 0.25 if nil

	// For the updates with the labels, at each α.
	Steps     int             // the most; 1,000 if zero
	Stopping  learn.Stopping  // Either way, the step with the best validation accuracy is kept.
	Optimizer learn.Optimizer // Adam's default rate is 0.003
}

const classifierRate = 0.003

// FitClassifier trains the joint energy of eq. 6, in which every layer's activations predict the
// label. Its objective, eq. 7, is (1 − α) log p(y|v) + α log p(y, v).
//
// Rows labelled −1 serve log p(v) only. Validation cases choose α and the step to stop at; if there
// are none, 15% of the labelled rows are held out.
func FitClassifier(ctx context.Context, cfg ClassifierConfig, data learn.Labelled) (*Classifier, error) {
	if cfg.Training != Hybrid { // A control has no generative stage, so its only steps are those with the labels.
		cfg.Model.Plan, cfg.Model.Stages = "", nil
	}
	if cfg.Model.Start == nil { // Its features are to describe the data, and not what a mixture leaves of it.
		cfg.Model.Base = cmp.Or(cfg.Model.Base, Quadratic)
	}
	f, err := newFitter(ctx, cfg.Model, data.X)
	if err != nil {
		return nil, err
	}
	if f.Base.mixed() {
		return nil, errors.New("a classifier's features must describe the data, and not what a Mixture leaves of it: train its model with the Base dem.Quadratic")
	}
	if err := cfg.fill(f.full); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(f.Seed, 1<<32))
	data, classes, err := withValidation(data, f.Seed)
	if err != nil {
		return nil, err
	}
	validation, err := f.units.Standardize("ValidationX", data.ValidationX)
	if err != nil {
		return nil, err
	}
	start, err := f.beforeLabels(ctx, cfg.Training, classes, rng)
	if err != nil {
		return nil, err
	}
	x, y := tabular.Labelled(f.all.Matrix(), data.Labels)
	set := dataset[array.Array]{cases: f.all,
		labelled:   &examples[array.Array]{array.FromMatrix(x), tabular.OneHot(y, classes)},
		validation: &examples[array.Array]{validation, tabular.OneHot(data.ValidationLabels, classes)}}
	if f.mixture != nil {
		set.guide = new(f.mixture.Arrays())
	}

	seed, best := rng.Uint64(), new(Classifier)
	for _, alpha := range cfg.Alphas {
		model, err := f.trainLabels(ctx, cfg, start, alpha, set, seed)
		if err != nil {
			return nil, err
		}
		accuracy, err := (&Classifier{model: model}).Accuracy(ctx, data.ValidationX, data.ValidationLabels)
		if err != nil {
			return nil, err
		}
		if best.model == nil || accuracy.Value > best.trials[best.chosen].Accuracy.Value {
			best.model, best.chosen = model, len(best.trials)
		}
		best.trials = append(best.trials, Trial{Alpha: alpha, Accuracy: learn.Estimate{Value: accuracy.Value, StdErr: accuracy.StdErr}})
	}
	if best.model, err = f.finish(ctx, best.model, len(start.snapshots)); err != nil {
		return nil, err
	}
	best.model.history.Warnings = start.Warnings()
	if cfg.Training == Hybrid {
		if best.model, err = f.balanced(ctx, best.model); err != nil {
			return nil, err
		}
	}
	best.settings, err = json.Marshal(cfg)
	return best, err
}

// beforeLabels returns the generative model, or a control's random one, with label terms of zero.
func (f *fitter) beforeLabels(ctx context.Context, training Training, classes int, rng *rand.Rand) (*Model, error) {
	labelled := f.full
	labelled.Classes = classes
	if err := Likelihood.suits(labelled); err != nil {
		return nil, err
	}
	if training == Hybrid {
		m, err := f.fit(ctx)
		if err != nil {
			return nil, err
		}
		return m.with(m.arch.withClasses(m.params, classes)), nil
	}
	m := f.grow(f.start(), f.full.depth(), rng)
	m.warn(ctx, f.warnings)
	if e, ok := m.arch.energy().(scrambler); ok {
		m.params.own = e.scramble(m.params.own, f.deviation, rng)
	}
	return m.with(m.arch.withClasses(m.params, classes)), nil
}

func (c *ClassifierConfig) fill(a architecture) error {
	switch {
	case len(a.energy().widths()) == 0:
		return fmt.Errorf("the classifier reads every layer's activations, and %w", errNoFeatures)
	case c.Training < Hybrid || c.Training > RandomWeights:
		return fmt.Errorf("unknown Training %d: use dem.Hybrid, dem.Discriminative or dem.RandomWeights", c.Training)
	case slices.ContainsFunc(c.Alphas, func(alpha float64) bool { return !(alpha >= 0 && alpha <= 1) }):
		return fmt.Errorf("the Alphas are %v: keep each in [0, 1]", c.Alphas)
	case c.Training != Hybrid && c.Model.Start != nil:
		return errors.New("the controls begin from random weights, so they take no Start: to tune a trained model on labels alone, use Hybrid with α = 0")
	case c.Training != Hybrid:
		c.Alphas = []float64{0}
	case len(c.Alphas) == 0:
		c.Alphas = []float64{0.25}
	}
	if c.Optimizer.Method != learn.SGD && c.Optimizer.Rate == 0 {
		c.Optimizer.Rate = classifierRate
	}
	_, err := optimizer(c.Optimizer, 1)
	return errors.Join(err, check.Setting("Steps", &c.Steps, 1000), check.Stopping(&c.Stopping, learn.StopEarly))
}

// withValidation checks the labels, and hides some to validate with if it must. Their rows stay in X.
func withValidation(d learn.Labelled, seed uint64) (learn.Labelled, int, error) {
	classes, err := tabular.Classes("Labels", d.X, d.Labels)
	if err != nil {
		return d, 0, err
	}
	if d.ValidationX == nil && len(d.ValidationLabels) == 0 {
		var known []int
		for i, label := range d.Labels {
			if label >= 0 {
				known = append(known, i)
			}
		}
		_, held := tabular.HoldOut(len(known), seed)
		for k, place := range held {
			held[k] = known[place]
		}
		d.ValidationX, d.Labels = learn.Rows(d.X, held...), slices.Clone(d.Labels)
		for _, i := range held {
			d.ValidationLabels, d.Labels[i] = append(d.ValidationLabels, d.Labels[i]), -1
		}
	}
	if err := check.Matrix("ValidationX", d.ValidationX, d.X.RawMatrix().Cols); err != nil {
		return d, 0, err
	}
	return d, classes, tabular.CheckLabels("ValidationLabels", d.ValidationX, d.ValidationLabels, classes)
}

// trainLabels runs the labelled stage, and keeps the step that does best on the validation cases.
func (f *fitter) trainLabels(ctx context.Context, cfg ClassifierConfig, m *Model, alpha float64, data dataset[array.Array], seed uint64) (*Model, error) {
	a, name, layers := m.arch, "labels", []int(nil)
	if cfg.Training != RandomWeights {
		name = fmt.Sprintf("%s+labels(α=%g)", stageName(1, a.depth()), alpha)
		for l := range a.depth() {
			layers = append(layers, l+1)
		}
	}
	t, err := f.trainer(a, layers, hybrid(a, f.Batch, alpha), cfg.Optimizer, cfg.Steps)
	if err != nil {
		return nil, err
	}
	job, err := t.job(ctx, m.kept, data)
	if err != nil {
		return nil, err
	}
	if cfg.Stopping == learn.StopEarly {
		job.StopEarly(stepsPerScore)
	}
	job.Seed, job.Snapshots = seed, min(f.Snapshots, cfg.Steps)
	job.Score = func(flat, flatData []*g.Node, _ *ops.Rand) *g.Node {
		validation := unflattenDataset(data, flatData).validation
		return accuracy(a.logits(validation.cases, unflattenKept(a, (*list[*g.Node])(&flat)).params), validation.labels)
	}
	return m.run(ctx, name, job)
}

// accuracy is the share of cases whose one-hot label has the highest logit. A tie shares the credit.
func accuracy(logits, labels *g.Node) *g.Node {
	best := ops.Indicator(g.GreaterOrEqual(logits, g.ReduceAndKeep(logits, g.ReduceMax, 1)), logits)
	return g.ReduceAllMean(g.Div(g.ReduceSum(g.Mul(best, labels), 1), g.ReduceSum(best, 1)))
}
