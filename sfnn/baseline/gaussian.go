package baseline

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/internal/array"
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

// FitGaussian finds the maximum-likelihood Gaussian in closed form.
func FitGaussian(_ context.Context, cfg GaussianConfig, data learn.Pairs) (*Gaussian, error) {
	m, began := &Gaussian{}, time.Now()
	standard, err := m.f.start(data, learn.Pairs{}, cfg.Scaling, false)
	if err != nil {
		return nil, err
	}
	x, y, n := standard[0].Matrix(), standard[1].Matrix(), float64(data.Len())
	var xx, xy, slope, covariance mat.Dense
	xx.Mul(x.T(), x)
	for i := range m.f.Scaler.Inputs() {
		xx.Set(i, i, xx.At(i, i)+ridge*n)
	}
	xy.Mul(x.T(), y)
	if err := slope.Solve(&xx, &xy); err != nil {
		return nil, errors.New("the columns of x repeat one another too closely: drop some")
	}
	m.f.params = []array.Array{array.FromMatrix(&slope).AsDouble()}
	residuals := m.residuals(x, y)
	covariance.Mul(residuals.T(), residuals)
	covariance.Scale(1/n, &covariance)
	for j, floor := range m.f.Scaler.Floor {
		covariance.Set(j, j, covariance.At(j, j)+floor*floor)
	}
	m.f.params = append(m.f.params, array.FromMatrix(&covariance).AsDouble())
	m.f.History.Seconds = time.Since(began).Seconds()
	return m, nil
}

func (m *Gaussian) means(x *mat.Dense) *mat.Dense {
	var means mat.Dense
	means.Mul(x, m.f.params[0].Matrix())
	return &means
}

func (m *Gaussian) residuals(x, y *mat.Dense) *mat.Dense {
	r := m.means(x)
	r.Sub(y, r)
	return r
}

func (m *Gaussian) noise(seed uint64) (*distmv.Normal, error) {
	d := m.f.Scaler.Outputs()
	normal, ok := distmv.NewNormal(make([]float64, d), mat.NewSymDense(d, m.f.params[1].Values), rand.NewPCG(seed, 0))
	if !ok {
		return nil, errors.New("the covariance of y is singular: raise Scaling.MinDeviation")
	}
	return normal, nil
}

// LogLikelihood returns the mean of log p(y|x) over the cases.
func (m *Gaussian) LogLikelihood(_ context.Context, data learn.Pairs) (learn.Estimate, error) {
	x, y, err := m.f.standardPairs(data)
	if err != nil {
		return learn.Estimate{}, err
	}
	noise, err := m.noise(0)
	if err != nil {
		return learn.Estimate{}, err
	}
	residuals, cases := m.residuals(x.Matrix(), y.Matrix()), make([]float64, data.Len())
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
	noise, err := m.noise(seed)
	if err != nil {
		return nil, err
	}
	y := mat.NewDense(standard.Dims[0], m.f.Scaler.Outputs(), nil)
	for i := range standard.Dims[0] {
		noise.Rand(y.RawRowView(i))
	}
	y.Add(y, m.means(standard.Matrix()))
	return m.f.Scaler.Restore(array.FromMatrix(y), x), nil
}

// Seconds returns the time that fitting took.
func (m *Gaussian) Seconds() float64 { return m.f.History.Seconds }
