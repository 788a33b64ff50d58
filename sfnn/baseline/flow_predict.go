package baseline

import (
	"context"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// Predict returns p(y|x) for each row of x. With several outputs it is that of [predict.Chained].
func (m *Flow) Predict(ctx context.Context, x *mat.Dense) (predict.Prediction, error) {
	if m.f.Coding.Outputs() > 1 {
		return predict.Chained(ctx, m, x, m.f.Coding.Outputs())
	}
	return m.PredictNext(ctx, x, nil)
}

// PredictNext returns the distribution of one output, given x and the columns of y before it. earlier is nil for the first.
func (m *Flow) PredictNext(ctx context.Context, x, earlier *mat.Dense) (predict.Prediction, error) {
	if err := m.f.Ready(); err != nil {
		return predict.Prediction{}, err
	}
	done, err := regress.Earlier(m.f.Coding, x, earlier)
	if err != nil {
		return predict.Prediction{}, err
	}
	return m.f.Prediction(x, nil, func(regress.Cases) ([]*predict.Mixture, error) {
		y, known := mat.NewDense(x.RawMatrix().Rows, m.f.Coding.Outputs(), nil), mat.NewDense(x.RawMatrix().Rows, m.f.Coding.Outputs(), nil)
		if earlier != nil {
			y.Copy(earlier)
			known.Copy(array.Full(1, x.RawMatrix().Rows, done).Matrix())
		}
		cases, err := m.f.Cases(learn.Pairs{X: x, Y: y}, known)
		if err != nil {
			return nil, err
		}
		transforms, err := m.transforms(ctx, cases)
		if err != nil {
			return nil, err
		}
		return m.mixtures(done, transforms[done])
	})
}

// transforms returns, for each output, a row of its location, scale and splines for each case.
func (m *Flow) transforms(ctx context.Context, cases regress.Cases) ([]array.Array, error) {
	return m.f.Run.Run(ctx, regress.Query{Name: "predict", Block: rowBlock, Cases: cases}, func(in regress.Feed) (all []*Node) {
		m.walk(in.Params, in.Batch, func(j int, t transform) (y, known *Node) {
			row := []*Node{t.location, t.scale}
			for _, s := range t.splines {
				row = append(row, s.from, s.to, s.slopes)
			}
			all = append(all, Concatenate(row, -1))
			return outputOf(in.Batch, j)
		})
		return all
	})
}

func (m *Flow) mixtures(j int, transforms array.Array) (mixtures []*predict.Mixture, err error) {
	s, knots := m.f.Coding, m.f.Bins+1
	outputs := regress.Families(s, 0)[j : j+1]
	for i := range transforms.Dims[0] {
		row := flat.List[float64](transforms.Matrix().RawRowView(i))
		c := predict.Components{Weights: []float64{1}, Outputs: outputs,
			Locations: array.Full(s.YMean[j]+s.YScale[j]*row.Next(), 1, 1).Matrix(), Scales: array.Full(s.YScale[j]*row.Next(), 1, 1).Matrix()}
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

// conditionals gives each output's distribution given the true values of those before it.
func (m *Flow) conditionals(ctx context.Context, cases regress.Cases, _ learn.Pairs) (all [][]predict.Marginal, err error) {
	transforms, err := m.transforms(ctx, cases)
	for j := 0; j < len(transforms) && err == nil; j++ {
		var mixtures []*predict.Mixture
		mixtures, err = m.mixtures(j, transforms[j])
		all = append(all, regress.EachOutput(mixtures)...)
	}
	return all, err
}

// sampleFramed draws the outputs in turn on the host, which keeps each to its support.
func (m *Flow) sampleFramed(ctx context.Context, x *mat.Dense, seed uint64) (y *mat.Dense, err error) {
	for j := range m.f.Coding.Outputs() {
		from := 0
		own, err := regress.Draw(x, regress.LinkSeed(seed, j), func(block *mat.Dense, _ uint64) (predict.Prediction, error) {
			var earlier *mat.Dense
			if rows := block.RawMatrix().Rows; y != nil {
				earlier, from = y.Slice(from, from+rows, 0, j).(*mat.Dense), from+rows
			}
			return m.PredictNext(ctx, block, earlier)
		})
		if err != nil {
			return nil, err
		}
		y = regress.Beside(y, own)
	}
	return y, nil
}
