package dem

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/labels"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/stage"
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
	Model    Config
	Training Training

	Alphas    []float64       // the values of α in eq. 7 to choose from; the paper's 0.25 if nil
	Steps     int             // updates with the labels, for each α; 1,000 if zero
	Optimizer learn.Optimizer // for those updates; Adam's default rate is 0.003
}

const classifierRate = 0.003

// FitClassifier trains the joint energy of eq. 6, in which every layer's activations predict the
// label. Its objective, eq. 7, is (1 − α) log p(y|v) + α log p(y, v).
//
// Rows labelled −1 serve log p(v) only. Validation cases choose α and the step to stop at; if there
// are none, a fifth of the labelled rows is held out.
func FitClassifier(ctx context.Context, cfg ClassifierConfig, data learn.Labelled) (classifier *Classifier, err error) {
	defer device.Catch(&err)
	f := device.Must(newFitter(ctx, cfg.Model, data.X))
	if err := cfg.fill(f.full); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(f.Seed, 1<<32))
	data, classes, err := withValidation(data, rng)
	if err != nil {
		return nil, err
	}
	var model *Model
	if cfg.Training == Hybrid {
		model = device.Must(Fit(ctx, cfg.Model, data.X))
	} else {
		model = f.grow(f.start(), f.full.Depth(), rng)
		model.kept = model.net.Scramble(model.kept, f.deviation, rng)
	}
	net, params := model.net.WithClasses(model.params(), classes)
	model = model.with(net, slices.Concat(params, model.kept[len(model.kept)-2:]))

	x, y := labels.Known(data.X, data.Labels)
	arrays := []array.Array{f.data, array.FromMatrix(x), labels.OneHot(y, classes),
		array.FromMatrix(data.ValidationX), labels.OneHot(data.ValidationLabels, classes)}
	seed, best := rng.Uint64(), new(Classifier)
	for _, alpha := range cfg.Alphas {
		c := &Classifier{model: f.trainLabels(ctx, cfg, model, alpha, arrays, seed)}
		accuracy := device.Must(c.Accuracy(ctx, data.ValidationX, data.ValidationLabels))
		if best.model == nil || accuracy.Value > best.trials[best.chosen].Accuracy.Value {
			best.model, best.chosen = c.model, len(best.trials)
		}
		best.trials = append(best.trials, Trial{Alpha: alpha, Accuracy: learn.Estimate{Value: accuracy.Value, StdErr: accuracy.StdErr}})
	}
	return best, nil
}

func (c *ClassifierConfig) fill(net energy.Net) error {
	switch {
	case net.Family == energy.Custom:
		return errors.New("a custom energy has no layers to classify from: choose a Family")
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
	if c.Optimizer.Method == learn.Adam && c.Optimizer.Rate == 0 {
		c.Optimizer.Rate = classifierRate
	}
	_, err := optimizer(c.Optimizer, 1)
	return errors.Join(err, check.Setting("Steps", &c.Steps, 1000))
}

// withValidation checks the labels, and hides some to validate with if it must. Their rows stay in X.
func withValidation(d learn.Labelled, rng *rand.Rand) (learn.Labelled, int, error) {
	classes, err := labels.Classes("Labels", d.X, d.Labels)
	if err != nil {
		return d, 0, err
	}
	if d.ValidationX == nil && len(d.ValidationLabels) == 0 {
		order := slices.DeleteFunc(rng.Perm(len(d.Labels)), func(i int) bool { return d.Labels[i] < 0 })
		held := order[:(len(order)+4)/5]
		d.ValidationX, d.Labels = learn.Rows(d.X, held...), slices.Clone(d.Labels)
		for _, i := range held {
			d.ValidationLabels, d.Labels[i] = append(d.ValidationLabels, d.Labels[i]), -1
		}
	}
	if err := check.Matrix("ValidationX", d.ValidationX, d.X.RawMatrix().Cols); err != nil {
		return d, 0, err
	}
	return d, classes, labels.Check("ValidationLabels", d.ValidationX, d.ValidationLabels, classes)
}

// trainLabels runs the labelled stage, and keeps the step that does best on the validation cases.
func (f *fitter) trainLabels(ctx context.Context, cfg ClassifierConfig, m *Model, alpha float64, data []array.Array, seed uint64) *Model {
	s := stage.Stage{Net: m.net, Optimizer: device.Must(optimizer(cfg.Optimizer, cfg.Steps)), Objective: stage.Hybrid(m.net, f.Batch, alpha)}
	name, layers := "labels", []int(nil)
	if cfg.Training != RandomWeights {
		name = stageName(1, m.net.Depth())
		layers = device.Must(parseStage(name))
		name += fmt.Sprintf("+labels(α=%g)", alpha)
	}
	s.Free = m.net.Free(layers)
	if alpha > 0 {
		s.Kernel, s.FastRate = f.kernel(), f.fastRate(s.Optimizer.Optimizer)
	}
	job := s.Job(m.kept, data...)
	job.Metric, job.Seed, job.Snapshots = "log p(y|v)", seed, min(f.Snapshots, cfg.Steps)
	job.Score = func(kept, data []*graph.Node, _ *ops.Rand) *graph.Node {
		return stage.Accuracy(m.net, kept[:len(kept)-2], data[3], data[4])
	}
	return m.run(ctx, name, job)
}
