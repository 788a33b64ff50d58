package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn/predict"
)

// Predict returns p(y|x) for each row of x.
func (m *MDN) Predict(ctx context.Context, x *mat.Dense) (predict.Prediction, error) {
	if err := m.f.Ready(); err != nil {
		return predict.Prediction{}, err
	}
	return m.f.Predict(ctx, x, m.predictor(len(unflattenMDN(m.f.Run.Params).mix.B.Values)))
}

func (m *MDN) predictor(components int) regress.Predictor {
	return regress.Predictor{Components: components, Block: rowBlock, Outputs: regress.Families(m.f.Coding, 0), Mixture: func(in regress.Feed) (*Node, regress.Head) {
		p := m.mixture(in.Params, in.X)
		return p.logWeights, p.Head
	}}
}

// drawFrom samples a model's predictions on the host, which keeps each output to its support.
func drawFrom(ctx context.Context, m predict.Model, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return regress.Draw(x, seed, func(x *mat.Dense, _ uint64) (predict.Prediction, error) { return m.Predict(ctx, x) })
}

const (
	listedHidden  = 10  // units, whose every state is a component of a C-GRBM's prediction
	predictChains = 256 // that stand for the states of more
)

// Predict returns p(y|x) for each row of x: a Gaussian for each state of up to ten hidden units.
// With more, the states are the ends of 256 Gibbs chains, and a warning says so.
func (m *CGRBM) Predict(ctx context.Context, x *mat.Dense) (predict.Prediction, error) {
	if err := m.f.Ready(); err != nil {
		return predict.Prediction{}, err
	}
	hidden := len(unflattenRBM(m.f.Run.Params).hidden.B.Values)
	p := regress.Predictor{Components: predictChains, Block: annealBlock}
	if hidden <= listedHidden {
		p.Components = 1 << hidden
	} else {
		p.Warnings = append(p.Warnings, "the weights of the modes come from Gibbs chains, which may not have mixed: use up to ten hidden units for exact ones")
	}
	states := p.Components
	p.Mixture = func(in regress.Feed) (logWeights *Node, head regress.Head) {
		r, dims := m.given(in.Params, InsertAxes(in.X, 1)), []int{ops.Dim(in.X, 0), states, hidden}
		head = regress.Head{Coding: m.f.Coding, Variance: Square(r.deviation)}
		if r.bias = BroadcastToDims(r.bias, dims...); hidden > listedHidden {
			head.Location = r.visible(r.gibbs(mixingSteps, drawUnits(r.bias, in.Rand), in.Rand))
			return regress.EqualWeights(head), head
		}
		h := BroadcastToDims(InsertAxes(everyState(r.w), 0), dims...)
		head.Location = r.visible(h)
		// p(h|x) ∝ exp(c(x)·h + ½‖Wh‖²)
		return Add(ReduceSum(Mul(r.bias, h), -1), MulScalar(ReduceSum(Square(ops.TimesT(h, r.w)), -1), 0.5)), head
	}
	return m.f.Predict(ctx, x, p)
}

// Predict returns p(y|x) for each row of x.
func (m *Gaussian) Predict(ctx context.Context, x *mat.Dense) (predict.Prediction, error) {
	if m.chain != nil {
		return predict.Chained(ctx, m, x, m.f.Coding.Outputs())
	} else if m.f.Coding.Framed() {
		return m.f.Prediction(x, nil, m.framedMixtures)
	}
	standard, err := m.f.X(x)
	if err != nil {
		return predict.Prediction{}, err
	}
	p := unflattenLinear(m.f.Run.Params)
	noise, err := m.f.newSpread(p.covariance.Matrix())
	if err != nil {
		return predict.Prediction{}, err
	}
	return m.f.predictGaussians(x, standard, p.means(standard.X.Matrix()), func(int) (spread, error) { return noise, nil })
}

// maxCorrelated bounds the outputs of an MFA's prediction, which holds their whole covariance.
const maxCorrelated = 256

// Predict returns p(y|x) for each row of x. It takes up to 256 outputs.
func (m *MFA) Predict(_ context.Context, x *mat.Dense) (predict.Prediction, error) {
	standard, err := m.f.X(x)
	if err != nil {
		return predict.Prediction{}, err
	}
	if outputs := m.f.Coding.Outputs(); outputs > maxCorrelated {
		return predict.Prediction{}, fmt.Errorf("the MFA has %d outputs, and its prediction takes up to %d: use Sample", outputs, maxCorrelated)
	}
	subjects, known := unflattenSubjects(m.f.Run.Params), map[*mat.Dense]spread{}
	return m.f.predictGaussians(x, standard, array.Zeros(x.Dims()).Matrix(), func(i int) (_ spread, err error) {
		a := nearest(subjects, x.RawRowView(i))
		if _, done := known[a.loadings]; !done {
			var covariance mat.Dense
			covariance.Mul(a.loadings.T(), a.loadings)
			covariance.Add(&covariance, mat.NewDiagDense(len(a.noise), a.noise))
			known[a.loadings], err = m.f.newSpread(&covariance)
		}
		return known[a.loadings], err
	})
}

// A spread is a covariance as package predict takes it, in the data's units.
type spread struct {
	scales      *mat.Dense
	correlation *mat.Cholesky
}

func (f *header) newSpread(standard *mat.Dense) (spread, error) {
	d := f.Coding.Outputs()
	scales, correlation := make([]float64, d), mat.NewSymDense(d, nil)
	for i := range d {
		scales[i] = math.Sqrt(standard.At(i, i))
		for j := range i + 1 {
			correlation.SetSym(i, j, standard.At(i, j)/(scales[i]*scales[j]))
		}
	}
	floats.Mul(scales, f.Coding.YScale)
	s := spread{mat.NewDense(1, d, scales), new(mat.Cholesky)}
	if !s.correlation.Factorize(correlation) {
		return s, errors.New("the covariance of y is singular: raise Scaling.MinDeviation")
	}
	return s, nil
}

// predictGaussians gives each case one Gaussian, with its row of the standard means.
func (f *header) predictGaussians(x *mat.Dense, standard regress.Cases, means *mat.Dense, spreadOf func(i int) (spread, error)) (out predict.Prediction, err error) {
	if means, err = f.Coding.Restore(array.FromMatrix(means), x); err != nil {
		return out, err
	}
	out.Cases = make([]*predict.Mixture, standard.Len())
	for i := range out.Cases {
		s, err := spreadOf(i)
		if err == nil {
			out.Cases[i], err = predict.NewMixture(predict.Components{Weights: []float64{1},
				Locations: mat.NewDense(1, f.Coding.Outputs(), means.RawRowView(i)), Scales: s.scales, Correlation: s.correlation})
		}
		if err != nil {
			return predict.Prediction{}, err
		}
	}
	out.Warnings = f.PredictionWarnings(standard)
	return out, nil
}
