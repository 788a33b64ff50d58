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
	Scaler
	Run        *Evaluator
	Components int
	Block      int
	Outputs    []predict.Output
	Warnings   []string
	// Mixture builds the log weights [cases, components], which need not be normalised, and the
	// outputs' distribution in each component.
	Mixture func(Feed) (logWeights *graph.Node, head Head)
}

// Families returns the family of each of the table's outputs.
func (s Scaler) Families(degrees float64) (outputs []predict.Output) {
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

// mixtures are the components of each case: weights [cases, components], the rest with an axis of outputs too.
type mixtures[T any] struct{ weights, locations, scales T }

func (m mixtures[T]) flatten() []T { return []T{m.weights, m.locations, m.scales} }

func unflattenMixtures[T any](in Cursor[T]) mixtures[T] {
	return mixtures[T]{in.Next(), in.Next(), in.Next()}
}

// Predict returns the distribution of y for each row of x.
func (p Predictor) Predict(ctx context.Context, x *mat.Dense) (out predict.Prediction, err error) {
	cases, err := p.X(x)
	if err != nil {
		return out, err
	}
	outputs := p.Scaler.Outputs()
	if size := p.Components * outputs; float64(cases.Len())*float64(size) > maxPredicted {
		return out, fmt.Errorf("%d cases × %d components × %d outputs are too many for one prediction: pass up to %d rows at a time",
			cases.Len(), p.Components, outputs, maxPredicted/size)
	}
	results, err := p.Run.Run(ctx, Query{Name: "predict", Block: p.Block, Cases: cases}, func(in Feed) []*graph.Node {
		logWeights, head := p.Mixture(in)
		return mixtures[*graph.Node]{logWeights, head.each(part.centre), head.each(part.scale)}.flatten()
	})
	if err != nil {
		return out, err
	}
	all := unflattenMixtures(results)
	out.Warnings = slices.Concat(p.Warnings, cases.Warnings, OutsideWarning(cases))
	for i := range cases.Len() {
		row := func(a array.Array) *mat.Dense { return mat.NewDense(p.Components, outputs, a.Matrix().RawRowView(i)) }
		c := predict.Components{Weights: all.weights.Matrix().RawRowView(i), Locations: row(all.locations), Scales: row(all.scales), Outputs: p.Outputs}
		largest := floats.Max(c.Weights)
		for k, logWeight := range c.Weights {
			c.Weights[k] = math.Exp(logWeight - largest)
			p.restoreRow(c.Locations.RawRowView(k), x.RawRowView(i))
			floats.Mul(c.Scales.RawRowView(k), p.YScale)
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

// OutsideWarning speaks of cases for which a model can only extrapolate.
func OutsideWarning(cases Cases) []string {
	first := slices.IndexFunc(cases.X.Values, func(z float64) bool { return math.Abs(z) > outside })
	if first < 0 {
		return nil
	}
	return []string{fmt.Sprintf("row %d has an input, or a difference between inputs, over %d deviations from the training mean, where the model knows little: check its units", first/cases.X.Dims[1], outside)}
}
