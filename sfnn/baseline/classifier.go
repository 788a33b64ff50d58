package baseline

import (
	"context"
	"errors"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/labels"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// ClassifierConfig holds the settings of [FitClassifier]. Fields that sfnn.Config also has mean
// the same.
type ClassifierConfig struct {
	Hidden  []int // layers of rectified units; none for a linear classifier
	Scaling learn.Scaling

	Steps     int             // default 1,000
	Batch     int             // default 100
	Optimizer learn.Optimizer // the default rate is 0.001; WeightDecay regularises
	Seed      uint64
}

// A Classifier is a softmax over standardised inputs, with or without hidden layers.
type Classifier struct{ f fitted }

// FitClassifier trains on the labelled rows. With validation cases it keeps the step that gives
// their labels the highest probability.
func FitClassifier(ctx context.Context, cfg ClassifierConfig, data learn.Labelled) (*Classifier, error) {
	cases, validation, classes, err := labelPairs(data)
	if err = errors.Join(err, check.Setting("Steps", &cfg.Steps, 1000), check.Setting("Batch", &cfg.Batch, 100)); err != nil {
		return nil, err
	}
	m := &Classifier{}
	standard, err := m.f.start(cases, validation, cfg.Scaling, false)
	if err != nil {
		return nil, err
	}
	for i, y := range []*mat.Dense{cases.Y, validation.Y}[:len(standard)/2] {
		standard[2*i+1] = array.FromMatrix(y) // Class numbers are not standardised.
	}
	optimizer, err := train.NewOptimizer(cfg.Optimizer, 0.001, cfg.Steps)
	if err = errors.Join(err, regress.CheckWidths(m.f.Scaler.Inputs(), cfg.Hidden, classes)); err != nil {
		return nil, err
	}
	var start []array.Array
	rng, below := rand.New(rand.NewPCG(cfg.Seed, 0)), m.f.Scaler.Inputs()
	for _, width := range cfg.Hidden {
		start, below = append(start, regress.Layer(rng, below, width, 1, 0)...), width
	}
	start = append(start, array.Zeros(below, classes), array.Zeros(classes))

	job := train.Job{Task: "classifier", Metric: "log p(class)", Seed: cfg.Seed, Data: standard, Fuse: true}
	job.Optimize(optimizer, start, func(params, data []*Node, _ *Node, rng *ops.Rand) ([]*Node, *Node) {
		batch := rng.Batch(cfg.Batch, data[0], data[1])
		objective := meanLogProbability(params, batch[0], batch[1])
		return Gradient(objective, params...), objective
	})
	if len(standard) > 2 {
		job.Score = func(params, data []*Node, _ *ops.Rand) *Node { return meanLogProbability(params, data[2], data[3]) }
	}
	m.f.History.Warnings = nil // They would be about the labels' variance.
	if err := m.f.train(ctx, job); err != nil {
		return nil, err
	}
	return m, nil
}

// labelPairs checks the data, and returns its labelled rows with the class numbers as a column Y.
func labelPairs(data learn.Labelled) (cases, validation learn.Pairs, classes int, err error) {
	if err = check.Matrix("X", data.X, check.AnyWidth); err != nil {
		return
	}
	if classes, err = labels.Classes("Labels", data.X, data.Labels); err != nil {
		return
	}
	cases = withColumn(labels.Known(data.X, data.Labels))
	if data.ValidationX == nil && len(data.ValidationLabels) == 0 {
		return
	}
	if err = check.Matrix("ValidationX", data.ValidationX, data.X.RawMatrix().Cols); err != nil {
		return
	}
	if err = labels.Check("ValidationLabels", data.ValidationX, data.ValidationLabels, classes); err != nil {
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

func classLogits(params []*Node, x *Node) *Node {
	for ; len(params) > 2; params = params[2:] {
		x = MaxScalar(ops.Affine(x, params[0], params[1]), 0)
	}
	return ops.Affine(x, params[0], params[1])
}

func meanLogProbability(params []*Node, x, classes *Node) *Node {
	logits := classLogits(params, x)
	right := ops.Indicator(Equal(Iota(x.Graph(), logits.Shape(), 1), classes), logits)
	return ReduceAllMean(Sub(ReduceSum(Mul(right, logits), -1), ops.LogSumExp(logits, -1)))
}

// Probabilities returns p(class|x), with a row for each case and a column for each class.
func (m *Classifier) Probabilities(ctx context.Context, x *mat.Dense) (*mat.Dense, error) {
	standard, err := m.f.standardX(x)
	if err != nil {
		return nil, err
	}
	out, err := m.f.mapRows(ctx, "probabilities", func(params, in []*Node) []*Node {
		return []*Node{ops.Normalize(classLogits(params, in[0]), 1)}
	}, nil, standard)
	if err != nil {
		return nil, err
	}
	return out[0].Matrix(), nil
}

// Accuracy returns the share of cases whose most probable class is their label. Its Cases are 1 or 0.
func (m *Classifier) Accuracy(ctx context.Context, x *mat.Dense, truth []int) (learn.Estimate, error) {
	probabilities, err := m.Probabilities(ctx, x)
	if err != nil {
		return learn.Estimate{}, err
	}
	return labels.Accuracy(probabilities, truth)
}

// Seconds returns the time that training took.
func (m *Classifier) Seconds() float64 { return m.f.History.Seconds }
