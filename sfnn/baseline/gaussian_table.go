package baseline

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// This file is the Gaussian of one output whose cases have a frame: Bayesian linear regression on its latent variable.
// With several outputs it is each link of a chain, which without supports is again one Gaussian with a full covariance.

const (
	mostScorings = 200
	mostVariance = 100 // in standard units; a flat output between bounds would have no end to it
)

// needsChain reports whether several outputs each need a frame of their own.
func needsChain(scaling learn.Scaling, data learn.Pairs) bool {
	if data.X == nil || data.Y == nil || scaling.Shared || regress.CountOutputs(data) < 2 {
		return false
	} else if data.Columns == nil {
		return scaling.Robust == true
	}
	return scaling.Robust == true || (scaling.Robust == nil && !floats.HasNaN(array.FromMatrix(data.Y).Values)) ||
		slices.ContainsFunc(data.Columns.Y, func(c learn.Column) bool { return !c.Support.IsZero() || c.Kind == learn.CountColumn })
}

func fitGaussianChain(ctx context.Context, cfg GaussianConfig, data learn.Pairs) (m *Gaussian, err error) {
	m = new(Gaussian)
	if m.chain, err = regress.NewChain(data); err != nil {
		return nil, err
	}
	if err := m.chain.Fit(ctx, data, func(ctx context.Context, _ int, cases learn.Pairs) (regress.Link, error) {
		return FitGaussian(ctx, cfg, cases)
	}); err != nil {
		return nil, err
	}
	links := regress.LinksOf[*Gaussian](m.chain)
	m.f.Coding, m.f.Run, m.f.Settings, m.f.History.Warnings = m.chain.Coding, regress.NewEvaluator(nil), links[0].f.Settings, m.chain.Warnings()
	for _, link := range links {
		m.f.History.Seconds += link.Seconds()
	}
	m.f.Links, err = m.chain.Files()
	return m, err
}

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Gaussian) UnmarshalBinary(file []byte) error {
	var read Gaussian
	err := read.fitted.UnmarshalBinary(file)
	if err == nil && read.f.Links != nil {
		read.chain, err = regress.LoadChain(read.f.Coding, read.f.Links, func(file []byte) (regress.Link, regress.Coding, error) {
			link := new(Gaussian)
			err := link.UnmarshalBinary(file)
			return link, link.f.Coding, err
		})
	} else if err == nil && read.f.Coding.Framed() != (len(read.f.Run.Params) > denseArrays) {
		err = regress.ErrInconsistent
	}
	if err == nil {
		*m = read
	}
	return err
}

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *Gaussian) Export(path string) error {
	if m.chain == nil {
		return m.fitted.Export(path)
	}
	return regress.ExportedChain(m.chain, m.family().kind, (*Gaussian).exported).Write(path)
}

// PredictNext returns a chain's distribution of one output, given x and the columns of y before it. earlier is nil for the first.
func (m *Gaussian) PredictNext(ctx context.Context, x, earlier *mat.Dense) (predict.Prediction, error) {
	if m.chain == nil {
		return predict.Prediction{}, errors.Join(m.f.Ready(), errors.New("the model is no chain: use Predict"))
	}
	return m.chain.PredictNext(ctx, x, earlier)
}

// fitFramed learns from all the cases. Where they come in groups or in time, it first measures on the held-out ones how much
// less it knows of new groups or later times.
func (m *Gaussian) fitFramed(ctx context.Context, data learn.Pairs, all regress.Cases) error {
	s := m.f.Coding
	if s.Range != nil && data.Len() >= tabular.FewCases && (len(data.Groups) == data.Len() || len(data.Times) == data.Len()) {
		d, err := regress.HoldOut(s, data, 0)
		if err == nil {
			err = m.infer(ctx, s, d.Training)
		}
		if err == nil && d.Validation.Len() > 0 {
			err = m.f.Calibrate(ctx, d, d.Validation.Len(), 1, func(_ context.Context, cases regress.Cases, _ learn.Pairs) ([][]predict.Marginal, error) {
				mixtures, err := m.framedMixtures(cases)
				return regress.EachOutput(mixtures), err
			})
		}
		if err != nil {
			return err
		}
	}
	return m.infer(ctx, s, all)
}

func withOnes(x array.Array) *mat.Dense {
	var design mat.Dense
	design.Augment(x.Matrix(), array.Full(1, x.Dims[0], 1).Matrix())
	return &design
}

// infer finds the most probable weights by Fisher's scoring. A robust coding gives the features that tell a Gaussian prior, and the
// others another, and their precisions follow MacKay's evidence. The noise's variance allows for the weights that were fitted.
func (m *Gaussian) infer(ctx context.Context, s regress.Coding, c regress.Cases) error {
	c = c.Rows(c.Complete())
	if c.Len() == 0 {
		return errors.New("y is missing in all the cases that training may use")
	}
	x, robust := withOnes(c.X), s.Range != nil
	n, d := x.Dims()
	var gram mat.SymDense
	gram.SymOuterK(1, x.T())
	weights, means, scores := mat.NewVecDense(d, nil), mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	variance, floor, precisions, fitted := 1.0, s.Floor[0]*s.Floor[0], map[bool]float64{true: 1, false: 1}, 0.0
	precisionOf := func(j int) float64 {
		if j == d-1 || !robust {
			return ridge * float64(n) / variance
		}
		return precisions[s.Telling(j)]
	}
	posterior := mat.NewSymDense(d, nil)
	for round, change := 0, math.Inf(1); round < mostScorings && change > 1e-4 && ctx.Err() == nil; round++ {
		information := c.Information(x, &gram, variance)
		for i := range n {
			score, _ := c.GaussianScores(s, i, means.AtVec(i), variance)
			scores.SetVec(i, score)
		}
		var slope, step mat.VecDense
		slope.MulVec(x.T(), scores)
		for j := range d {
			information.SetSym(j, j, information.At(j, j)+precisionOf(j))
			slope.SetVec(j, slope.AtVec(j)-precisionOf(j)*weights.AtVec(j))
		}
		var root mat.Cholesky
		if !root.Factorize(information) {
			return errors.New("the columns of x repeat one another too closely: drop some")
		}
		_ = root.InverseTo(posterior) // It can report only a poor condition, and still inverts.
		step.MulVec(posterior, &slope)
		weights.AddVec(weights, &step)
		means.MulVec(x, weights)

		fitted = 1
		for _, telling := range []bool{true, false} {
			var own, squares float64
			for j := range d - 1 {
				if s.Telling(j) == telling {
					own, squares = own+max(0, 1-precisionOf(j)*posterior.At(j, j)), squares+weights.AtVec(j)*weights.AtVec(j)
				}
			}
			fitted, precisions[telling] = fitted+own, min(max((own+1e-3)/(squares+1e-9), 0.1), 1e6)
		}
		var spread, shares float64 // In the variance's fixed point, each case counts by the noise's share of its own.
		for i := range n {
			_, score := c.GaussianScores(s, i, means.AtVec(i), variance)
			share := variance / (variance + c.ExtraVariance(i))
			spread, shares = spread+share*score, shares+share*share
		}
		free := shares
		if robust {
			free *= max(1, float64(n)-fitted) / float64(n)
		}
		factor := max((spread+shares)/free, 1e-6)
		next := min(max(variance*factor, floor), mostVariance)
		change, variance = max(mat.Dot(&step, &slope), math.Abs(math.Log(next/variance))), next
	}
	if degrees := max(float64(n)-fitted, 3); robust { // The variance of the Student-t that an unknown noise gives.
		variance *= degrees / (degrees - 2)
	} else {
		posterior.Zero()
	}
	all := weights.RawVector().Data
	m.f.Run = regress.NewEvaluator(linear{array.FromMatrix(mat.NewDense(d-1, 1, all[:d-1])).AsDouble(), array.Full(variance, 1, 1).AsDouble(),
		array.Vector(all[d-1:]).AsDouble(), array.FromMatrix(posterior).AsDouble()}.flatten())
	m.f.WarnOfFloor([]float64{math.Log(variance - floor + 1e-300)})
	return ctx.Err()
}

// framedMixtures adds to the noise the doubt about the weights, xᵀΣx, and that of the frame.
func (m *Gaussian) framedMixtures(c regress.Cases) (mixtures []*predict.Mixture, err error) {
	s, p, x := m.f.Coding, unflattenLinear(m.f.Run.Params), withOnes(c.X)
	var pulled mat.Dense
	pulled.Mul(x, p.posterior.Matrix())
	means, outputs := p.means(c.X.Matrix()), regress.Families(s, 0)
	for i := range c.Len() {
		variance := c.Widen(i, p.covariance.Values[0]+floats.Dot(pulled.RawRowView(i), x.RawRowView(i)))
		mixture, err := predict.NewMixture(predict.Components{Weights: []float64{1}, Outputs: outputs,
			Locations: array.Full(s.YMean[0]+s.YScale[0]*(means.At(i, 0)+p.intercept.Values[0]), 1, 1).Matrix(), Scales: array.Full(s.YScale[0]*math.Sqrt(variance), 1, 1).Matrix()})
		if err != nil {
			return nil, regress.TooFar(i, "distribution")
		}
		mixtures = append(mixtures, mixture)
	}
	return mixtures, nil
}

func (m *Gaussian) framedLogLikelihood(c regress.Cases, y *mat.Dense) (learn.Estimate, error) {
	mixtures, err := m.framedMixtures(c)
	if err != nil {
		return learn.Estimate{}, err
	}
	standard := m.f.Coding.LogVolumes(c)
	for _, i := range c.Complete() {
		standard[i] += mixtures[i].LogProb(y.RawRowView(i))
	}
	return m.f.LogLikelihood(standard, c)
}
