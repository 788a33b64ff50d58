package regress

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// maxPredicted bounds cases × components × outputs in a prediction, at about a gigabyte.
const maxPredicted = 1 << 25

// A Predictor turns the mixture that a model's graph gives into predictive distributions.
type Predictor struct {
	Components int
	Block      int
	Outputs    []predict.Output
	Warnings   []string // besides the model's
	// Mixture builds the log weights [cases, components], which need not be normalised, and the
	// outputs' distribution in each component.
	Mixture func(Feed) (logWeights *graph.Node, head Head)
}

// Families returns the family of each of the table's outputs.
func Families(s Coding, degrees float64) (outputs []predict.Output) {
	for j := 0; j < s.Outputs(); j++ {
		output := predict.Output{Degrees: degrees}
		if i := slices.IndexFunc(s.Discrete, func(d Discrete) bool { return d.From == j }); i >= 0 {
			d := s.Discrete[i]
			if output, j = (predict.Output{Kind: d.Kind}), d.To-1; d.Kind == learn.CategoryColumn {
				output.Levels = d.To - d.From
			}
		}
		outputs = append(outputs, output)
	}
	return outputs
}

// Predict returns the distribution of y for each row of x.
func (f *Fitted) Predict(ctx context.Context, x *mat.Dense, p Predictor) (out predict.Prediction, err error) {
	cases, err := f.X(x)
	if err != nil {
		return out, err
	}
	outputs := f.Coding.Outputs()
	if size := p.Components * outputs; float64(cases.Len())*float64(size) > maxPredicted {
		return out, fmt.Errorf("%d cases × %d components × %d outputs are too many for one prediction: pass up to %d rows at a time",
			cases.Len(), p.Components, outputs, maxPredicted/size)
	}
	results, err := f.Run.Run(ctx, Query{Name: "predict", Block: p.Block, Cases: cases}, func(in Feed) []*graph.Node {
		logWeights, head := p.Mixture(in)
		return []*graph.Node{logWeights, head.each(part.centre), head.each(part.scale)}
	})
	if err != nil {
		return out, err
	}
	weights, locations, scales := results[0], results[1], results[2]
	out.Warnings = append(f.PredictionWarnings(cases), p.Warnings...)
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
			return predict.Prediction{}, TooFar(i, "distribution")
		}
		out.Cases = append(out.Cases, mixture)
	}
	return out, nil
}

// scale is a real output's σ, or that of a count's logistic.
func (p part) scale() *graph.Node {
	if p.Kind == learn.CountColumn {
		_, scale := p.logistic()
		return scale
	}
	return graph.Sqrt(p.variance)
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
