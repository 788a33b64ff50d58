package baseline

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// ridge keeps the regression solvable when columns of x repeat one another.
const ridge = 1e-9

// GaussianConfig holds the settings of [FitGaussian].
type GaussianConfig struct {
	Scaling learn.Scaling
}

// Gaussian is one Gaussian over (x, y), conditioned on x: a linear mean and a full covariance. Given a table's columns it
// is Bayesian, and keeps each output to its support.
type Gaussian struct {
	fitted[GaussianConfig]
	chain *regress.Chain // nil unless several outputs need one
}

const gaussianKind = "baseline.gaussian"

func (GaussianConfig) family() family {
	return family{gaussianKind, "linear Gaussian", denseArrays, denseArrays, func(f *header, out regress.Named) {
		p := unflattenLinear(f.Run.Params)
		if out["slope"], out["covariance"] = p.slope, p.covariance; f.Coding.Framed() {
			out["intercept"], out["posterior"] = p.intercept, p.posterior
		}
	}}
}

// linear is N(y; x·slope, covariance), in standard units. With a frame it also has an intercept, and the covariance of the
// posterior over the slope and the intercept.
type linear struct{ slope, covariance, intercept, posterior array.Array }

func (p linear) flatten() []array.Array {
	return slices.DeleteFunc([]array.Array{p.slope, p.covariance, p.intercept, p.posterior}, func(a array.Array) bool { return a.Values == nil })
}

func unflattenLinear(in flat.List[array.Array]) linear {
	framed := len(in) > denseArrays
	return linear{in.Next(), in.Next(), in.NextIf(framed), in.NextIf(framed)}
}

// FitGaussian finds the maximum-likelihood Gaussian: in closed form or, if outputs are missing, by EM.
func FitGaussian(ctx context.Context, cfg GaussianConfig, data learn.Pairs) (*Gaussian, error) {
	if needsChain(cfg.Scaling, data) {
		return fitGaussianChain(ctx, cfg, data)
	}
	m, began := &Gaussian{}, time.Now()
	standard, err := m.f.start("Gaussian", data, &cfg.Scaling, regress.Options{Supports: data.Y != nil && data.Y.RawMatrix().Cols == 1})
	if err != nil {
		return nil, err
	}
	if m.f.Coding.Framed() {
		err = m.fitFramed(ctx, m.f.Coding.Kept(data), standard.Training)
	} else {
		err = m.fitPlain(ctx, standard.Training)
	}
	if err != nil {
		return nil, err
	}
	m.f.History.Seconds = time.Since(began).Seconds()
	return m, m.finish(cfg)
}

func (m *Gaussian) fitPlain(ctx context.Context, cases regress.Cases) (err error) {
	var slope, covariance *mat.Dense
	if len(cases.Complete()) < cases.Len() {
		slope, covariance, err = m.fitByEM(ctx, cases)
	} else {
		slope, covariance, err = leastSquares(cases.X.Matrix(), cases.Y.Matrix())
	}
	if err != nil {
		return err
	}
	raw := make([]float64, m.f.Coding.Outputs())
	for j := range raw {
		raw[j] = math.Log(covariance.At(j, j))
	}
	m.f.WarnOfFloor(raw)
	p := linear{slope: array.FromMatrix(slope).AsDouble(), covariance: array.FromMatrix(withFloor(covariance, m.f.Coding.Floor)).AsDouble()}
	m.f.Run = regress.NewEvaluator(p.flatten())
	return nil
}

// leastSquares returns the slope of y on x, and the covariance of what that leaves.
func leastSquares(x, y *mat.Dense) (slope, covariance *mat.Dense, err error) {
	n, inputs := x.Dims()
	var xx, xy mat.Dense
	xx.Mul(x.T(), x)
	for i := range inputs {
		xx.Set(i, i, xx.At(i, i)+ridge*float64(n))
	}
	xy.Mul(x.T(), y)
	slope, covariance = new(mat.Dense), new(mat.Dense)
	if err := slope.Solve(&xx, &xy); err != nil {
		return nil, nil, errors.New("the columns of x repeat one another too closely: drop some")
	}
	residuals := linear{slope: array.FromMatrix(slope)}.residuals(x, y)
	covariance.Mul(residuals.T(), residuals)
	covariance.Scale(1/float64(n), covariance)
	return slope, covariance, nil
}

func withFloor(covariance *mat.Dense, floor []float64) *mat.Dense {
	covariance = mat.DenseCopyOf(covariance)
	for j, least := range floor {
		covariance.Set(j, j, covariance.At(j, j)+least*least)
	}
	return covariance
}

func (p linear) means(x *mat.Dense) *mat.Dense {
	var means mat.Dense
	means.Mul(x, p.slope.Matrix())
	return &means
}

func (p linear) residuals(x, y *mat.Dense) *mat.Dense {
	r := p.means(x)
	r.Sub(y, r)
	return r
}

func (p linear) noise(seed uint64) (*distmv.Normal, error) {
	d := p.covariance.Dims[0]
	normal, ok := distmv.NewNormal(make([]float64, d), mat.NewSymDense(d, p.covariance.Values), rand.NewPCG(seed, 0))
	if !ok {
		return nil, errors.New("the covariance of y is singular: raise Scaling.MinDeviation")
	}
	return normal, nil
}

// LogLikelihood returns the mean of log p(y|x) over the cases.
func (m *Gaussian) LogLikelihood(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	if m.chain != nil {
		return m.chain.LogLikelihood(ctx, data, nil, 0, func(j int, cases learn.Pairs) (learn.Estimate, error) {
			return regress.LinksOf[*Gaussian](m.chain)[j].LogLikelihood(ctx, cases)
		})
	}
	standard, err := m.f.Cases(data, nil)
	if err != nil {
		return learn.Estimate{}, err
	} else if m.f.Coding.Framed() {
		return m.framedLogLikelihood(standard, data.Y)
	}
	p := unflattenLinear(m.f.Run.Params)
	noise, err := p.noise(0)
	if err != nil {
		return learn.Estimate{}, err
	}
	residuals, cases := p.residuals(standard.X.Matrix(), standard.Y.Matrix()), make([]float64, data.Len())
	for i := range cases {
		cases[i] = seenLogProb(noise, residuals.RawRowView(i), standard.SeenOutputs(i))
	}
	return m.f.LogLikelihood(cases, standard)
}

// seenLogProb integrates out all but the given outputs.
func seenLogProb(noise *distmv.Normal, residual []float64, outputs []int) float64 {
	switch len(outputs) {
	case len(residual):
		return noise.LogProb(residual)
	case 0:
		return 0
	}
	seen := make([]float64, len(outputs))
	for k, j := range outputs {
		seen[k] = residual[j]
	}
	marginal, _ := noise.MarginalNormal(outputs, nil) // Part of a positive definite matrix is one too.
	return marginal.LogProb(seen)
}

// Sample draws one y for each row of x.
func (m *Gaussian) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	if m.chain != nil {
		return m.chain.Sample(ctx, x, seed)
	} else if m.f.Coding.Framed() {
		return drawFrom(ctx, m, x, seed)
	}
	standard, err := m.f.X(x)
	if err != nil {
		return nil, err
	}
	p := unflattenLinear(m.f.Run.Params)
	noise, err := p.noise(seed)
	if err != nil {
		return nil, err
	}
	y := mat.NewDense(standard.Len(), m.f.Coding.Outputs(), nil)
	for i := range standard.Len() {
		noise.Rand(y.RawRowView(i))
	}
	y.Add(y, p.means(standard.X.Matrix()))
	return m.f.Coding.Restore(array.FromMatrix(y), x)
}

// LogProb is LogLikelihood, for [learn.LogProber].
func (m *Gaussian) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data)
}
