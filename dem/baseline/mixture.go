package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
)

// GaussianMixture is a mixture of Gaussians with whole covariances, or past 256 dimensions with diagonal ones.
type GaussianMixture struct {
	Weights []float64
	Means   *mat.Dense // a row for each component
	// Roots has each component's upper triangular R, whose covariance is RᵀR, or one row of its standard deviations.
	Roots []*mat.Dense

	Warnings []string // reasons to doubt the fit, which its likelihoods carry too
}

// GaussianMixtureConfig holds the settings of [FitGaussianMixture]. The zero value works.
type GaussianMixtureConfig struct {
	Components int // if zero, held-out rows choose up to 100; each needs at least six rows
	Seed       uint64
}

// FitGaussianMixture fits by EM, as a DEM fits its base. It splits one Gaussian again and again, and shrinks each
// component's correlations by as much as its rows call for.
func FitGaussianMixture(ctx context.Context, cfg GaussianMixtureConfig, data *mat.Dense) (*GaussianMixture, error) {
	settings := mixture.Settings{Most: cfg.Components, Exact: cfg.Components != 0, Seed: cfg.Seed}
	if err := errors.Join(check.Matrix("data", data, check.AnyWidth), check.Setting("Components", &settings.Most, 100)); err != nil {
		return nil, err
	}
	units, outliers, warnings, err := tabular.ForDensity(data)
	if err != nil {
		return nil, err
	}
	cases, err := units.Standardize("data", data)
	if err != nil {
		return nil, err
	}
	fitted, err := mixture.Fit(ctx, settings, cases.Matrix())
	if err != nil {
		return nil, err
	}
	m := &GaussianMixture{Means: units.Restore(fitted.Arrays().Means.Matrix()), Warnings: append(outliers, warnings...)}
	for _, c := range fitted {
		c.Root.Apply(func(_, j int, x float64) float64 { return x * units.Scale[j] }, c.Root)
		m.Weights, m.Roots = append(m.Weights, math.Exp(c.LogWeight)), append(m.Roots, c.Root)
	}
	if len(fitted) < cfg.Components {
		m.Warnings = append(m.Warnings, fmt.Sprintf("the rows support only %d of the %d components", len(fitted), cfg.Components))
	}
	for _, warning := range m.Warnings {
		learn.Report(ctx, learn.Progress{Task: m.String(), Note: fmt.Sprintf("%v: %s.", m, warning)})
	}
	return m, nil
}

// String gives the number of components.
func (m *GaussianMixture) String() string {
	return fmt.Sprintf("mixture of %d Gaussians", len(m.Weights))
}

func (m *GaussianMixture) check() error {
	if err := check.Matrix("Means", m.Means, check.AnyWidth); err != nil {
		return err
	}
	components, dim := m.Means.Dims()
	if len(m.Weights) != components || len(m.Roots) != components || !(floats.Min(m.Weights) > 0) {
		return errors.New("the mixture needs a positive weight and a root for each row of Means")
	}
	for k, root := range m.Roots {
		if err := check.Matrix("Roots", root, dim); err != nil {
			return err
		}
		if rows := root.RawMatrix().Rows; rows != dim && rows != 1 || rows != m.Roots[0].RawMatrix().Rows || !(m.gaussian(k).LogVolume() > math.Inf(-1)) {
			return fmt.Errorf("root %d must be triangular, or one row as the others are, with a positive diagonal", k)
		}
	}
	return nil
}

func (m *GaussianMixture) gaussian(k int) mixture.Gaussian {
	return mixture.Gaussian{Mean: m.Means.RawRowView(k), Root: m.Roots[k]}
}

// LogLikelihood returns the mean log density of the rows of data.
func (m *GaussianMixture) LogLikelihood(ctx context.Context, data *mat.Dense) (learn.Estimate, error) {
	if err := m.check(); err != nil {
		return learn.Estimate{}, err
	}
	origin := m.Means.RawRowView(0) // The device's float32 could not hold a large mean.
	if err := check.Matrix("data", data, len(origin)); err != nil {
		return learn.Estimate{}, err
	}
	var centred mat.Dense
	centred.Apply(func(_, j int, x float64) float64 { return x - origin[j] }, data)
	components := make(mixture.Mixture, len(m.Weights))
	for k, weight := range m.Weights {
		components[k] = mixture.Component{Gaussian: m.gaussian(k), LogWeight: math.Log(weight / floats.Sum(m.Weights))}
		components[k].Mean = floats.SubTo(make([]float64, len(origin)), components[k].Mean, origin)
	}
	_, logDensities, err := components.Assign(ctx, &centred)
	if err != nil {
		return learn.Estimate{}, err
	}
	e := learn.Mean(logDensities)
	e.Warnings = slices.Clone(m.Warnings)
	return e, nil
}

// Sample draws n rows.
func (m *GaussianMixture) Sample(n int, seed uint64) (*mat.Dense, error) {
	if err := m.check(); err != nil {
		return nil, err
	} else if n < 1 {
		return nil, fmt.Errorf("cannot draw %d samples: ask for at least one", n)
	}
	rng, dim, logWeights := rand.New(rand.NewPCG(seed, 0)), m.Means.RawMatrix().Cols, make([]float64, len(m.Weights))
	for k, weight := range m.Weights {
		logWeights[k] = math.Log(weight)
	}
	samples := mat.NewDense(n, dim, nil)
	for i, k := range anneal.Resample(logWeights, n, rng) {
		samples.SetRow(i, m.gaussian(k).At(array.Normal(rng, 1, dim).Values))
	}
	return samples, nil
}
