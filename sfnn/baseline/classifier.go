package baseline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// ClassifierConfig holds the settings of [FitClassifier]. Fields that sfnn.Config also has mean
// the same.
type ClassifierConfig struct {
	Hidden  []int // layers of leaky rectified units; none for a linear classifier
	Scaling learn.Scaling

	Steps     int             // default 1,000
	Batch     int             // default 100
	Optimizer learn.Optimizer // the default rate is 0.001; WeightDecay regularises
	Seed      uint64
}

// A Classifier is a softmax over standardised inputs, with or without hidden layers.
type Classifier struct{ fitted[ClassifierConfig] }

func (ClassifierConfig) family() family {
	return family{"baseline.classifier", "classifier", denseArrays, denseArrays, func(f *header, out regress.Named) {
		out.AddMLP(classifierLayers(f.Run.Params))
		out["leak"] = array.Vector([]float64{f.Leak})
	}}
}

// leak is a unit's slope below zero. Without one, all the units of a layer can die while the classes still look alike, and
// the classifier then gives every row one answer for good.
const leak = 0.1

// classifierLayers returns the hidden layers, and last the softmax's.
func classifierLayers[T any](in flat.List[T]) regress.MLP[T] { return regress.NextMLP(&in, 0) }

// FitClassifier trains on the labelled rows. With validation cases it keeps the step that gives
// their labels the highest probability.
func FitClassifier(ctx context.Context, cfg ClassifierConfig, data learn.Labelled) (*Classifier, error) {
	cases, validation, classes, err := labelPairs(data)
	if err = errors.Join(err, check.Setting("Steps", &cfg.Steps, 1000), check.Setting("Batch", &cfg.Batch, 100)); err != nil {
		return nil, err
	}
	m := &Classifier{}
	m.f.Leak = leak
	if m.f.Coding, err = regress.NewCoding(cases, &cfg.Scaling, regress.Options{}); err != nil {
		return nil, err
	}
	standard, err := regress.NewData(m.f.Coding, cases, validation)
	if err != nil {
		return nil, err
	}
	standard.Training.Y = array.FromMatrix(cases.Y) // Class numbers are not standardised.
	if standard.Validation.Len() > 0 {
		standard.Validation.Y = array.FromMatrix(validation.Y)
	}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, 0.001, cfg.Steps)
	if err = errors.Join(err, regress.CheckWidths(m.f.Coding.Inputs(), cfg.Hidden, classes)); err != nil {
		return nil, err
	}
	var start regress.MLP[array.Array]
	rng, below := rand.New(rand.NewPCG(cfg.Seed, 0)), m.f.Coding.Inputs()
	for _, width := range cfg.Hidden {
		start, below = append(start, regress.Activations[learn.ReLU].NewHidden(rng, len(start), below, width)), width
	}
	start = append(start, regress.NewDense(rng, below, classes, float64(min(1, len(start))), 0)) // Under weights of zero, hidden units would get no signal.

	job := train.Job{Task: "classifier", Metric: "log p(class)", Seed: cfg.Seed, Data: standard.Flatten(), Fuse: true}
	job.Optimize(optimizer, regress.Flatten(start...), func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		training, _ := standard.Unflatten(data)
		objective := m.meanLogProbability(params, training.Draw(cfg.Batch, rng))
		return Gradient(objective, params...), objective
	})
	if standard.Validation.Len() > 0 {
		job.Score = func(params, data []*Node, _ *ops.Rand) *Node {
			_, held := standard.Unflatten(data)
			return m.meanLogProbability(params, held)
		}
	}
	result, err := train.Run(ctx, job)
	if err != nil {
		return nil, err
	}
	m.f.Keep(result)
	cfg.Optimizer = optimizer.Optimizer
	return m, m.finish(cfg)
}

// labelPairs checks the data, and returns its labelled rows with the class numbers as a column Y.
func labelPairs(data learn.Labelled) (cases, validation learn.Pairs, classes int, err error) {
	if err = check.Matrix("X", data.X, check.AnyWidth); err != nil {
		return
	}
	if classes, err = tabular.Classes("Labels", data.X, data.Labels); err != nil {
		return
	}
	cases = withColumn(tabular.Labelled(data.X, data.Labels))
	if data.ValidationX == nil && len(data.ValidationLabels) == 0 {
		return
	}
	if err = check.Matrix("ValidationX", data.ValidationX, data.X.RawMatrix().Cols); err != nil {
		return
	}
	if err = tabular.CheckLabels("ValidationLabels", data.ValidationX, data.ValidationLabels, classes); err != nil {
		return
	}
	return cases, withColumn(data.ValidationX, data.ValidationLabels), classes, nil
}

func withColumn(x *mat.Dense, classes []int) learn.Pairs {
	y := mat.NewDense(len(classes), 1, nil)
	for i, class := range classes {
		y.Set(i, 0, float64(class))
	}
	return learn.Pairs{X: x, Y: y}
}

func (m *Classifier) classLogits(params []*Node, x *Node) *Node {
	layers := classifierLayers(params)
	units := regress.Activation{Apply: func(a *Node) *Node { return Max(a, MulScalar(a, m.f.Leak)) }}
	return regress.Affine(units.Forward(layers[:len(layers)-1], x), layers[len(layers)-1])
}

// meanLogProbability takes cases whose Y is their class.
func (m *Classifier) meanLogProbability(params []*Node, cases regress.Batch) *Node {
	logits := m.classLogits(params, cases.X)
	oneHot := ops.Indicator(Equal(Iota(logits.Graph(), logits.Shape(), 1), cases.Y), logits)
	return ops.LogSoftmaxLikelihood(logits, oneHot)
}

// Probabilities returns p(class|x), with a row for each case and a column for each class.
func (m *Classifier) Probabilities(ctx context.Context, x *mat.Dense) (*mat.Dense, error) {
	standard, err := m.f.X(x)
	if err != nil {
		return nil, err
	}
	query := regress.Query{Name: "probabilities", Block: rowBlock, Cases: standard}
	probabilities, err := m.f.Run.RunOne(ctx, query, func(in regress.Feed) *Node { return ops.Normalize(m.classLogits(in.Params, in.X), 1) })
	if err != nil {
		return nil, err
	}
	return probabilities.Matrix(), nil
}

// Accuracy returns the share of cases whose most probable class is their label. Its Cases are 1 or 0.
func (m *Classifier) Accuracy(ctx context.Context, x *mat.Dense, truth []int) (learn.Estimate, error) {
	probabilities, err := m.Probabilities(ctx, x)
	if err != nil {
		return learn.Estimate{}, err
	}
	return tabular.Accuracy(probabilities, truth)
}

// String describes the classifier.
func (m *Classifier) String() string {
	if m.f.Run == nil {
		return "an empty classifier"
	}
	layers := classifierLayers(m.f.Run.Params)
	return fmt.Sprintf("classifier with %d hidden layers: from %d columns of x to %d classes, after %d steps",
		len(layers)-1, m.f.Coding.Inputs(), len(layers[len(layers)-1].B.Values), m.f.History.Step)
}
