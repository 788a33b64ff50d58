package dem

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/tabular/doubt"
	"github.com/manymodes/manymodes/internal/tabular/moments"
	"github.com/manymodes/manymodes/learn"
)

// A fitter holds checked settings, and the data as the net sees it.
type fitter struct {
	Config
	full architecture
	plan []planStep

	units     units
	all       array.Array // every case
	data      array.Array // those to train on
	heldOut   array.Array // those to validate on, if there are any
	mean      []float64   // of data
	deviation float64     // the root of its columns' mean variance
	warnings  []string    // about the data

	strata *strata // nil unless the model is to have a contrast term
}

func newFitter(ctx context.Context, cfg Config, data *mat.Dense) (f *fitter, err error) {
	if err := check.Matrix("data", data, check.AnyWidth); err != nil {
		return nil, err
	}
	table := doubt.Measure(data)
	if err := table.HasDensity(); err != nil {
		return nil, err
	}
	f = &fitter{Config: cfg}
	if f.full, err = cfg.architecture(len(table.Mean)); err != nil {
		return nil, err
	}
	have := 0
	if cfg.Start != nil {
		have = cfg.Start.arch.depth()
	}
	if f.plan, err = parsePlan(cfg.Plan, have, f.full); err != nil {
		return nil, err
	}
	automatic := false
	for i, step := range f.plan {
		f.plan[i].automatic = cfg.Steps == 0 && cfg.Stages[step.name].Steps == 0
		automatic = automatic || f.plan[i].automatic
	}
	if f.units, err = cfg.units(table, f.full, automatic); err != nil {
		return nil, err
	}
	if err := f.split(data, automatic); err != nil {
		return nil, err
	}
	f.measure()
	if err := f.fill(f.deviation); err != nil {
		return nil, err
	}
	if f.strata, err = f.newStrata(cfg); err != nil {
		return nil, err
	}
	f.warnings = slices.Concat(table.Wild(), table.Discrete(), table.Dependent())
	if !f.units.scaled() && farFromStandard(table) {
		const far = "the data is far from zero mean and unit variance, so HMC will mix slowly and the default rates will not suit: " +
			"whiten it, or set Scaling to dem.Standardized"
		if cfg.Scaling == AutoScaling && !f.full.isCustom() {
			f.warnings = append(f.warnings, far)
		} else { // The user chose these units.
			learn.Report(ctx, learn.Progress{Task: "DEM", Note: "T" + far[1:] + "."})
		}
	}
	return f, nil
}

// split scales the data, and holds out cases if it must.
func (f *fitter) split(data *mat.Dense, automatic bool) (err error) {
	if f.all, err = f.units.onDevice("data", data); err != nil {
		return err
	}
	f.data = f.all
	rng := rand.New(rand.NewPCG(f.Seed, 1<<33))
	rows := func(a array.Array, which []int) array.Array {
		return array.FromMatrix(learn.Rows(a.Matrix(), which...))
	}
	switch n, _ := data.Dims(); {
	case f.Validation != nil:
		if err := check.Matrix("Validation", f.Validation, f.full.Dim); err != nil {
			return err
		}
		if f.heldOut, err = f.units.onDevice("Validation", f.Validation); err == nil && f.heldOut.Dims[0] > maxHeldOut {
			f.heldOut = rows(f.heldOut, rng.Perm(f.heldOut.Dims[0])[:maxHeldOut])
		}
	case automatic && n >= minToHoldOut:
		order, count := rng.Perm(n), min(maxHeldOut, int(heldOutShare*float64(n)))
		f.heldOut, f.data = rows(f.all, order[:count]), rows(f.all, order[count:])
	}
	return err
}

func (f *fitter) measure() {
	cases := f.data.Matrix()
	n, dim := cases.Dims()
	f.mean = make([]float64, dim)
	for i := range n { // Checkpoints of format 1 are named by a mean that is rounded in this way.
		floats.Add(f.mean, cases.RawRowView(i))
	}
	floats.Scale(1/float64(n), f.mean)
	f.deviation = math.Sqrt(floats.Sum(moments.About(cases, f.mean)) / float64(dim))
}
