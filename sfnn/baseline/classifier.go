package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

const (
	classifierKind = "baseline.classifier"
	maxClasses     = 10000
)

// ClassifierConfig holds the settings of [FitClassifier]. Fields that sfnn.Config also has mean
// the same.
type ClassifierConfig struct {
	Hidden  []int // layers of rectified units; none for a linear classifier
	Scaling learn.Scaling

	Steps      int             // default 1,000
	Batch      int             // default 100
	Optimizer  learn.Optimizer // the default rate is 0.001; WeightDecay regularises
	Seed       uint64
	Validation learn.Pairs
}

// A Classifier is a softmax over standardised inputs, with or without hidden layers.
type Classifier struct{ f fitted }

// FitClassifier trains on cases whose Y is one column of class numbers, counted from 0.
func FitClassifier(ctx context.Context, cfg ClassifierConfig, data learn.Pairs) (*Classifier, error) {
	m := &Classifier{}
	standard, err := m.f.start(data, cfg.Validation, cfg.Scaling, false)
	if err = errors.Join(err, check.Setting("Steps", &cfg.Steps, 1000), check.Setting("Batch", &cfg.Batch, 100)); err != nil {
		return nil, err
	}
	classes := 2
	for i, y := range []*mat.Dense{data.Y, cfg.Validation.Y}[:len(standard)/2] {
		if err := checkLabels(y); err != nil {
			return nil, err
		}
		standard[2*i+1], classes = array.FromMatrix(y), max(classes, int(mat.Max(y))+1)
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

	job := train.Job{Task: regress.Task("classifier", data), Metric: "log p(class)", Seed: cfg.Seed, Data: standard, Fuse: true}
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

func checkLabels(y *mat.Dense) error {
	if _, columns := y.Dims(); columns != 1 {
		return fmt.Errorf("a classifier's Y is one column of class numbers, and this has %d columns", columns)
	}
	for i, v := range mat.Col(nil, 0, y) {
		if v < 0 || v >= maxClasses || v != math.Floor(v) {
			return fmt.Errorf("row %d has the class %v: use whole numbers from 0 to %d", i, v, maxClasses-1)
		}
	}
	return nil
}

func classLogits(params []*Node, x *Node) *Node {
	for ; len(params) > 2; params = params[2:] {
		x = MaxScalar(ops.Affine(x, params[0], params[1]), 0)
	}
	return ops.Affine(x, params[0], params[1])
}

func meanLogProbability(params []*Node, x, labels *Node) *Node {
	logits := classLogits(params, x)
	right := ops.Indicator(Equal(Iota(x.Graph(), logits.Shape(), 1), labels), logits)
	return ReduceAllMean(Sub(ReduceSum(Mul(right, logits), -1), ops.LogSumExp(logits, -1)))
}

// Predict returns the likeliest class of each row of x.
func (m *Classifier) Predict(ctx context.Context, x *mat.Dense) ([]int, error) {
	standard, err := m.f.standardX(x)
	if err != nil {
		return nil, err
	}
	out, err := m.f.mapRows(ctx, "logits", func(params, in []*Node) []*Node { return []*Node{classLogits(params, in[0])} }, nil, standard)
	if err != nil {
		return nil, err
	}
	classes := make([]int, standard.Dims[0])
	for i := range classes {
		classes[i] = floats.MaxIdx(out[0].Matrix().RawRowView(i))
	}
	return classes, nil
}

// Accuracy returns the share of cases classified rightly. Its Cases are 1 or 0.
func (m *Classifier) Accuracy(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	if err := check.Pairs(data, check.AnyWidth, check.AnyWidth); err != nil {
		return learn.Estimate{}, err
	}
	classes, err := m.Predict(ctx, data.X)
	if err = errors.Join(err, checkLabels(data.Y)); err != nil {
		return learn.Estimate{}, err
	}
	right := make([]float64, len(classes))
	for i, class := range classes {
		if float64(class) == data.Y.At(i, 0) {
			right[i] = 1
		}
	}
	return learn.Mean(right), nil
}

// Seconds returns the time that training took.
func (m *Classifier) Seconds() float64 { return m.f.History.Seconds }

// MarshalBinary returns the model as a file's contents.
func (m *Classifier) MarshalBinary() ([]byte, error) { return m.f.marshal(classifierKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Classifier) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, classifierKind, 2)
}
