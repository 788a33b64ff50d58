package dem

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/learn"
)

// A fitter holds checked settings, and the data as the net sees it.
type fitter struct {
	Config
	settings *record
	full     architecture
	plan     []planStep

	units     tabular.Scaler
	all       array.Array  // every case
	data      array.Array  // those to train on
	heldOut   *array.Array // those to validate on, if there are any
	mean      []float64    // of data
	deviation float64      // the root of its columns' mean variance
	warnings  []string     // about the data

	gaussian mixture.Gaussian // of data, if any cases are held out or blurred
	mixture  mixture.Mixture  // the base or the guide; nil if there is neither
	strata   *strata          // nil with no base
}

func newFitter(ctx context.Context, cfg Config, data *mat.Dense) (f *fitter, err error) {
	if err := check.Matrix("data", data, check.AnyWidth); err != nil {
		return nil, err
	}
	columns, outliers, warnings, err := tabular.ForDensity(data)
	if err != nil {
		return nil, err
	}
	n, dim := data.Dims()
	cfg.Start = cfg.Start.unbalanced()
	f = &fitter{Config: cfg, warnings: append(outliers, warnings...)}
	if f.full, err = cfg.architecture(dim); err != nil {
		return nil, err
	}
	have := 0
	if cfg.Start != nil {
		have = cfg.Start.arch.depth()
	}
	if f.plan, err = parsePlan(cfg.Plan, have, f.full); err != nil {
		return nil, err
	}
	if f.units, err = f.scale(columns, f.full); err != nil {
		return nil, err
	}
	if err := cmp.Or(f.fill(f.full, n), f.split(data)); err != nil {
		return nil, err
	}
	if f.units.Scale == nil && farFromStandard(columns) { // The user chose these units.
		learn.Report(ctx, learn.Progress{Task: "DEM", Note: "The data is far from zero mean and unit variance, so HMC will mix slowly " +
			"and the default rates will not suit: whiten it, or set Scaling to dem.Standardized."})
	}
	told := f.Config
	told.Base, told.Components = cfg.Base, cfg.Components // They follow Objective and Start.
	f.settings, err = told.record(f.full)
	return f, err
}

// split scales the data, holds out cases if it must, and measures the others.
func (f *fitter) split(data *mat.Dense) (err error) {
	if f.all, err = f.units.Standardize("data", data); err != nil {
		return err
	}
	f.data = f.all
	rows := func(a array.Array, which []int) array.Array {
		return array.FromMatrix(learn.Rows(a.Matrix(), which...))
	}
	if f.Validation != nil {
		if err := check.Matrix("Validation", f.Validation, f.full.Dim); err != nil {
			return err
		}
		f.heldOut = new(array.Array)
		*f.heldOut, err = f.units.Standardize("Validation", f.Validation)
	} else if n := f.all.Dims[0]; f.Stopping == learn.StopEarly && n >= tabular.FewCases {
		training, held := tabular.HoldOut(n, f.Seed)
		f.data, f.heldOut = rows(f.all, training), new(rows(f.all, held))
	}
	mean, variances := tabular.Moments(f.data.Matrix())
	f.mean, f.deviation = mean, math.Sqrt(stat.Mean(variances, nil))
	return err
}

// maxMixture bounds the numbers in the covariances of a mixture whose size is chosen.
const maxMixture = 1 << 20

// fitMixture fits the base or the guide, if the model is to have one.
func (f *fitter) fitMixture(ctx context.Context) (err error) {
	dim := f.full.Dim
	if f.heldOut != nil || f.Regularization.InputNoise > 0 {
		f.gaussian = mixture.FitOne(f.data.Matrix())
	}
	most := max(1, min(f.Batch/2, f.chains()/2, maxMixture/min(dim*dim, mixture.MaxFull*mixture.MaxFull)))
	switch {
	case f.Start != nil && f.Base.mixed():
		f.mixture = mixture.FromArrays(f.Start.params.base.mixture)
	case f.Base.mixed() || f.Components != 1:
		f.mixture, err = mixture.Fit(ctx, mixture.Settings{Most: cmp.Or(f.Components, most), Exact: f.Components > 0, Seed: f.Seed, Spherical: f.Base == Spherical}, f.data.Matrix())
	}
	if err != nil || !f.Base.mixed() {
		return err
	}
	f.full.Components, f.mixture = len(f.mixture), f.mixture.Rounded()
	f.full.Diagonal = f.mixture[0].Root.RawMatrix().Rows < dim
	f.strata, err = newStrata(ctx, f.mixture, f.data, rand.New(rand.NewPCG(f.Seed, 2<<32)))
	return err
}

// dataset returns what the generative stages train on.
func (f *fitter) dataset() dataset[array.Array] {
	d := dataset[array.Array]{cases: f.data, heldOut: f.heldOut, blur: max(0, f.Regularization.InputNoise)}
	if f.strata != nil {
		if d.cases, d.chains = f.strata.cases, f.strata.allotment(f.chains()); f.Batch != f.chains() {
			d.rows = f.strata.allotment(f.Batch)
		}
		return d
	}
	one := mixture.Mixture{{Gaussian: f.gaussian}}
	if d.blur > 0 {
		d.root = new(one.Arrays().Roots)
	}
	if f.mixture != nil {
		d.guide = new(f.mixture.Arrays())
	} else if d.heldOut != nil {
		d.guide = new(one.Arrays())
	}
	return d
}

// noise returns the standard deviation that DenoisingScoreMatching adds to each column, as the net sees it.
func (f *fitter) noise() array.Array {
	noise := array.Full(cmp.Or(f.Noise, f.deviation/10), 1, f.full.Dim)
	if f.Noise != 0 && f.units.Scale != nil {
		floats.Div(noise.Values, f.units.Scale)
	}
	return noise
}
