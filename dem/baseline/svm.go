package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// An SVM is a linear classifier: the class of x is the highest of x·Weights + Biases.
type SVM struct {
	Weights *mat.Dense // a column for each class
	Biases  []float64
	Penalty float64 // the one that was chosen

	Warnings []string // reasons to doubt the fit, which its accuracies carry too
}

// SVMConfig holds the settings of [FitSVM]. The zero value works.
type SVMConfig struct {
	// Penalties are the values of λ to choose from by validation: 1, 0.1, 0.01 and 0.001 if nil.
	// With no validation cases there must be at most one, and the default is 0.01.
	Penalties []float64
}

const svmIterations = 200

// FitSVM trains one machine a class against the rest, on standardised features, by L-BFGS. Each
// minimises the mean squared hinge loss plus λ‖w‖²/2. Rows labelled −1 are left out.
func FitSVM(ctx context.Context, cfg SVMConfig, data learn.Labelled) (best *SVM, err error) {
	if err := check.Matrix("X", data.X, check.AnyWidth); err != nil {
		return nil, err
	}
	classes, err := tabular.Classes("Labels", data.X, data.Labels)
	if err != nil {
		return nil, err
	}
	penalties, err := cfg.penalties(data.ValidationX != nil)
	if err != nil {
		return nil, err
	}
	x, y := tabular.Labelled(data.X, data.Labels)
	scaler, err := tabular.NewScaler(x, x, false)
	if err != nil {
		return nil, err
	}
	warnings := tabular.NewTable(x, nil).Outliers()
	for _, warning := range warnings {
		learn.Report(ctx, learn.Progress{Task: "SVM", Note: "SVM: " + warning + "."})
	}
	standard, _ := scaler.Standardize("X", x) // No value is further than √rows.
	cases := device.Put(standard, tabular.OneHot(y, classes))
	defer device.Free(cases...)
	program := device.Compile(ctx, hingeGraph)
	defer program.Close()

	dim, bestAccuracy := len(scaler.Mean), -1.0
	w := make([]float64, (dim+1)*classes) // The last row is the biases. Each λ starts from the last one's answer.
	for _, penalty := range penalties {
		w, err = minimise(ctx, w, func(w []float64) (float64, []float64, error) {
			return hingeLoss(program, array.Array{Dims: []int{dim + 1, classes}, Values: w}, penalty, cases)
		})
		if err != nil {
			return nil, err
		}
		svm := &SVM{Weights: mat.NewDense(dim, classes, slices.Clone(w[:dim*classes])), Biases: slices.Clone(w[dim*classes:]), Penalty: penalty, Warnings: warnings}
		for j := range dim {
			floats.Scale(1/scaler.Scale[j], svm.Weights.RawRowView(j))
			floats.AddScaled(svm.Biases, -scaler.Mean[j], svm.Weights.RawRowView(j))
		}
		if data.ValidationX == nil {
			return svm, nil
		}
		accuracy, err := svm.Accuracy(ctx, data.ValidationX, data.ValidationLabels)
		if err != nil {
			return nil, err
		}
		if accuracy.Value > bestAccuracy {
			best, bestAccuracy = svm, accuracy.Value
		}
	}
	return best, nil
}

func (c SVMConfig) penalties(canChoose bool) ([]float64, error) {
	switch {
	case slices.ContainsFunc(c.Penalties, func(p float64) bool { return !(p > 0) || math.IsInf(p, 0) }):
		return nil, fmt.Errorf("the Penalties are %v: make each positive", c.Penalties)
	case len(c.Penalties) > 1 && !canChoose:
		return nil, errors.New("choosing among Penalties needs validation cases: set ValidationX, or give one penalty")
	case len(c.Penalties) > 0:
		return c.Penalties, nil
	case canChoose:
		return []float64{1, 0.1, 0.01, 0.001}, nil
	}
	return []float64{0.01}, nil
}

// hingeGraph builds the loss and its gradient. The labels are one-hot.
func hingeGraph(in []*Node) []*Node {
	list := flat.List[*Node](in)
	weightsOverBiases, penalty, cases, labels := list.Next(), list.Next(), list.Next(), list.Next()
	dim := ops.Dim(cases, 1)
	w, b := Slice(weightsOverBiases, AxisRange(0, dim)), Slice(weightsOverBiases, AxisRange(dim))
	signs := AddScalar(MulScalar(labels, 2), -1)
	slack := MaxScalar(OneMinus(Mul(signs, Add(ops.Times(cases, w), b))), 0)
	loss := Add(ReduceAllMean(ReduceSum(Square(slack), 1)), Mul(penalty, MulScalar(ReduceAllSum(Square(w)), 0.5)))
	return []*Node{loss, Gradient(loss, weightsOverBiases)[0]}
}

// hingeLoss runs a compiled hingeGraph on cases and labels that are already on the device.
func hingeLoss(program *device.Program, w array.Array, penalty float64, cases []device.Tensor) (loss float64, gradient []float64, err error) {
	sent := device.Put(w, array.Full(penalty))
	defer device.Free(sent...)
	results, err := program.Fetch(slices.Concat(sent, cases)...)
	if err != nil {
		return 0, nil, err
	}
	list := flat.List[array.Array](results)
	return list.Next().Values[0], list.Next().Values, nil
}

// minimise runs L-BFGS on a function that returns its value and gradient together.
func minimise(ctx context.Context, start []float64, f func([]float64) (float64, []float64, error)) ([]float64, error) {
	var at, gradient []float64
	var value float64
	var failure error
	evaluate := func(w []float64) {
		if failure == nil && !slices.Equal(w, at) {
			at = slices.Clone(w)
			value, gradient, failure = f(w)
		}
	}
	problem := optimize.Problem{
		Func:   func(w []float64) float64 { evaluate(w); return value },
		Grad:   func(into, w []float64) { evaluate(w); copy(into, gradient) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, errors.Join(failure, ctx.Err()) },
	}
	// A line search that fails has reached float32's precision, and the result holds the best point.
	result, err := optimize.Minimize(problem, start, &optimize.Settings{MajorIterations: svmIterations, GradientThreshold: 1e-4}, new(optimize.LBFGS))
	if stopped := errors.Join(failure, ctx.Err()); stopped != nil || result == nil {
		return nil, errors.Join(stopped, err)
	}
	return result.X, nil
}

// Scores returns x·Weights + Biases, with a row for each case and a column for each class.
func (s *SVM) Scores(x *mat.Dense) (*mat.Dense, error) {
	if err := check.Shape("Weights", s.Weights, len(s.Biases)); err != nil {
		return nil, err
	}
	if err := check.Matrix("x", x, s.Weights.RawMatrix().Rows); err != nil {
		return nil, err
	}
	var scores mat.Dense
	scores.Mul(x, s.Weights)
	for i := range scores.RawMatrix().Rows {
		floats.Add(scores.RawRowView(i), s.Biases)
	}
	return &scores, nil
}

// Accuracy returns the share of cases whose highest score is their label's.
func (s *SVM) Accuracy(_ context.Context, x *mat.Dense, truth []int) (learn.Estimate, error) {
	scores, err := s.Scores(x)
	if err != nil {
		return learn.Estimate{}, err
	}
	accuracy, err := tabular.Accuracy(scores, truth)
	accuracy.Warnings = append(accuracy.Warnings, s.Warnings...)
	return accuracy, err
}

// String describes the model in a line.
func (s *SVM) String() string {
	return fmt.Sprintf("linear SVM of %d classes, λ = %g", len(s.Biases), s.Penalty)
}
