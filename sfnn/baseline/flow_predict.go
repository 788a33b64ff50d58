package baseline

import (
	"context"
	"fmt"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn/predict"
)

// Predict returns p(y|x) for each row of x. With one output it is exact. With several, all real, it is
// a mixture of Gaussians fitted to 1,024 draws, and a warning says so.
func (m *Flow) Predict(ctx context.Context, x *mat.Dense) (out predict.Prediction, err error) {
	cases, err := m.f.X(x)
	if err != nil {
		return out, err
	}
	out.Warnings = m.f.PredictionWarnings(cases)
	if m.f.Coding.Outputs() == 1 {
		out.Cases, err = m.predictOne(ctx, cases)
		return out, err
	}
	if len(m.f.Coding.Discrete) > 0 {
		return predict.Prediction{}, fmt.Errorf("the flow has a count among its %d outputs, so it has no prediction: use Sample", m.f.Coding.Outputs())
	}
	return regress.PredictFromDraws(ctx, m, x, "a flow over several outputs", out.Warnings)
}

func (m *Flow) predictOne(ctx context.Context, cases regress.Cases) (mixtures []*predict.Mixture, err error) {
	all, err := m.f.Run.RunOne(ctx, regress.Query{Name: "predict", Block: rowBlock, Cases: cases}, func(in regress.Feed) *Node {
		var row []*Node
		m.walk(in.Params, in.X, func(_ int, t transform) (y, known *Node) {
			row = []*Node{t.location, t.scale}
			for _, s := range t.splines {
				row = append(row, s.from, s.to, s.slopes)
			}
			return t.location, nil
		})
		return Concatenate(row, -1)
	})
	if err != nil {
		return nil, err
	}
	s, knots := m.f.Coding, m.f.Bins+1
	for i := range cases.Len() {
		row := flat.List[float64](all.Matrix().RawRowView(i))
		c := predict.Components{Weights: []float64{1}, Outputs: regress.Families(s, 0),
			Locations: array.Full(s.YMean[0]+s.YScale[0]*row.Next(), 1, 1).Matrix(), Scales: array.Full(s.YScale[0]*row.Next(), 1, 1).Matrix()}
		for len(row) > 0 {
			c.Flow = append(c.Flow, predict.Spline{From: row.Take(knots), To: row.Take(knots), Slopes: row.Take(knots)})
		}
		mixture, err := predict.NewMixture(c)
		if err != nil {
			return nil, regress.TooFar(i, "distribution")
		}
		mixtures = append(mixtures, mixture)
	}
	return mixtures, nil
}
