package baseline

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/regress"
	"github.com/manymodes/manymodes/learn"
)

// ridge keeps the regression solvable when columns of x repeat one another.
const ridge = 1e-9

// GaussianConfig holds the settings of [FitGaussian].
type GaussianConfig struct {
	Scaling learn.Scaling
}

// Gaussian is one Gaussian over (x, y), conditioned on x: a linear mean and a full covariance.
type Gaussian struct{ f fitted }

// linear is N(y; x·slope, covariance), in standard units.
type linear struct{ slope, covariance array.Array }

func (p linear) flatten() []array.Array { return []array.Array{p.slope, p.covariance} }

func unflattenLinear(in regress.Cursor[array.Array]) linear { return linear{in.Next(), in.Next()} }

// FitGaussian finds the maximum-likelihood Gaussian in closed form.
func FitGaussian(_ context.Context, cfg GaussianConfig, data learn.Pairs) (*Gaussian, error) {
	m, began := &Gaussian{}, time.Now()
	standard, err := m.f.start(data, learn.Pairs{}, cfg.Scaling, false)
	if err != nil {
		return nil, err
	}
	x, y, n := standard.Training.X.Matrix(), standard.Training.Y.Matrix(), float64(data.Len())
	var xx, xy, slope, covariance mat.Dense
	xx.Mul(x.T(), x)
	for i := range m.f.Scaler.Inputs() {
		xx.Set(i, i, xx.At(i, i)+ridge*n)
	}
	xy.Mul(x.T(), y)
	if err := slope.Solve(&xx, &xy); err != nil {
		return nil, errors.New("the columns of x repeat one another too closely: drop some")
	}
	p := linear{slope: array.FromMatrix(&slope).AsDouble()}
	residuals := p.residuals(x, y)
	covariance.Mul(residuals.T(), residuals)
	covariance.Scale(1/n, &covariance)
	for j, floor := range m.f.Scaler.Floor {
		covariance.Set(j, j, covariance.At(j, j)+floor*floor)
	}
	p.covariance = array.FromMatrix(&covariance).AsDouble()
	m.f.run = regress.NewEvaluator(p.flatten())
	m.f.History.Seconds = time.Since(began).Seconds()
	return m, nil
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
func (m *Gaussian) LogLikelihood(_ context.Context, data learn.Pairs) (learn.Estimate, error) {
	standard, err := m.f.standardCases(data, nil)
	if err != nil {
		return learn.Estimate{}, err
	}
	p := unflattenLinear(m.f.run.Params)
	noise, err := p.noise(0)
	if err != nil {
		return learn.Estimate{}, err
	}
	residuals, cases := p.residuals(standard.X.Matrix(), standard.Y.Matrix()), make([]float64, data.Len())
	for i := range cases {
		cases[i] = noise.LogProb(residuals.RawRowView(i))
	}
	return m.f.Scaler.LogLikelihood(cases, nil, m.f.History.Warnings...)
}

// Sample draws one y for each row of x.
func (m *Gaussian) Sample(_ context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	standard, err := m.f.standardX(x)
	if err != nil {
		return nil, err
	}
	p := unflattenLinear(m.f.run.Params)
	noise, err := p.noise(seed)
	if err != nil {
		return nil, err
	}
	y := mat.NewDense(standard.Dims[0], m.f.Scaler.Outputs(), nil)
	for i := range standard.Dims[0] {
		noise.Rand(y.RawRowView(i))
	}
	y.Add(y, p.means(standard.Matrix()))
	return m.f.Scaler.Restore(array.FromMatrix(y), x), nil
}

// Seconds returns the time that fitting took.
func (m *Gaussian) Seconds() float64 { return m.f.History.Seconds }

// LogProb is LogLikelihood, for [learn.LogProber].
func (m *Gaussian) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data)
}

// String describes the model, with any warnings.
func (m *Gaussian) String() string { return m.f.describe("linear Gaussian") }
