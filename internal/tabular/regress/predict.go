package regress

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn/predict"
)

// maxPredicted bounds cases × components × outputs in a prediction, at about a gigabyte.
const maxPredicted = 1 << 25

// A Predictor turns the mixture that a model's graph gives into predictive distributions.
type Predictor struct {
	Components int
	Block      int
	Seed       uint64 // of components that are drawn
	Outputs    []predict.Output
	Warnings   []string // besides the model's
	// Mixture builds the log weights [cases, components], which need not be normalised, and the
	// outputs' distribution in each component.
	Mixture func(Feed) (logWeights *graph.Node, head Head)
}

// Predict returns the distribution of y for each row of x.
func (f *Fitted) Predict(ctx context.Context, x *mat.Dense, p Predictor) (predict.Prediction, error) {
	return f.Prediction(x, p.Warnings, func(cases Cases) ([]*predict.Mixture, error) { return f.Mixtures(ctx, cases, x, p) })
}

// Prediction codes x for mixtures, and adds the diagnostics to what that returns.
func (f *Fitted) Prediction(x *mat.Dense, warnings []string, mixtures func(Cases) ([]*predict.Mixture, error)) (out predict.Prediction, err error) {
	cases, err := f.X(x)
	if err == nil {
		out.Cases, err = mixtures(cases)
	}
	if err != nil {
		return predict.Prediction{}, err
	}
	out.Warnings, out.Beyond = append(f.PredictionWarnings(cases), warnings...), f.Coding.Beyond(x)
	return out, nil
}

// drawnAtOnce bounds the distributions that Draw holds.
const drawnAtOnce = 4096

// Draw samples on the host, from the distributions that predict gives for each block of rows under a seed of its own.
func Draw(x *mat.Dense, seed uint64, predict func(x *mat.Dense, seed uint64) (predict.Prediction, error)) (y *mat.Dense, err error) {
	if err := check.Shape("X", x, check.AnyWidth); err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 3))
	rows, columns := x.Dims()
	for from := 0; from < rows; from += drawnAtOnce {
		p, err := predict(x.Slice(from, min(from+drawnAtOnce, rows), 0, columns).(*mat.Dense), rng.Uint64())
		if err != nil && from > 0 {
			return nil, fmt.Errorf("in the rows counted from %d, %w", from, err)
		} else if err != nil {
			return nil, err
		} else if y == nil {
			y = mat.NewDense(rows, p.Cases[0].Outputs(), nil)
		}
		for i, c := range p.Cases {
			y.SetRow(from+i, c.Rand(rng))
		}
	}
	return y, nil
}

// Mixtures is Predict for cases that are coded already.
func (f *Fitted) Mixtures(ctx context.Context, cases Cases, x *mat.Dense, p Predictor) (out []*predict.Mixture, err error) {
	cases.Y, cases.Known = array.Array{}, array.Array{}
	outputs := f.Coding.Outputs()
	if size := p.Components * outputs; float64(cases.Len())*float64(size) > maxPredicted {
		return out, fmt.Errorf("%d cases × %d components × %d outputs are too many for one prediction: pass up to %d rows at a time",
			cases.Len(), p.Components, outputs, maxPredicted/size)
	}
	results, err := f.Run.Run(ctx, Query{Name: fmt.Sprint("predict", p.Components), Block: p.Block, Seed: p.Seed, Cases: cases}, func(in Feed) []*graph.Node {
		logWeights, head := p.Mixture(in)
		head.Frame = in.Frame
		return []*graph.Node{logWeights, head.each(part.centre), head.each(head.scale)}
	})
	if err != nil {
		return out, err
	}
	weights, locations, scales := results[0], results[1], results[2]
	for i := range cases.Len() {
		row := func(a array.Array) *mat.Dense { return mat.NewDense(p.Components, outputs, a.Matrix().RawRowView(i)) }
		c := predict.Components{Weights: weights.Matrix().RawRowView(i), Locations: f.Coding.y().Restore(row(locations)), Scales: row(scales), Outputs: p.Outputs}
		largest := floats.Max(c.Weights)
		for k, logWeight := range c.Weights {
			c.Weights[k] = math.Exp(logWeight - largest)
			if f.Coding.Skip {
				floats.Add(c.Locations.RawRowView(k), x.RawRowView(i))
			}
			floats.Mul(c.Scales.RawRowView(k), f.Coding.YScale)
		}
		mixture, err := predict.NewMixture(c)
		if err != nil {
			return nil, TooFar(i, "distribution")
		}
		out = append(out, mixture)
	}
	return out, nil
}

// EqualWeights returns the log weights of components that were drawn at random.
func EqualWeights(head Head) *graph.Node {
	return graph.Zeros(head.Location.Graph(), ops.Like(head.Location, ops.Dim(head.Location, 0), ops.Dim(head.Location, 1)))
}

// outside is how many deviations from the training mean an input must lie to draw a warning.
const outside = 20

// PredictionWarnings returns the model's and the cases', and speaks of cases for which it can only extrapolate.
func (f *Fitted) PredictionWarnings(cases Cases) []string {
	warnings := slices.Concat(f.History.Warnings, cases.Warnings)
	if first := slices.IndexFunc(cases.X.Values, func(z float64) bool { return math.Abs(z) > outside }); first >= 0 {
		warnings = append(warnings, fmt.Sprintf("row %d has an input, or a difference between inputs, over %d standard deviations from the training mean, "+
			"where the model knows little: check its units", first/cases.X.Dims[1], outside))
	}
	return warnings
}
