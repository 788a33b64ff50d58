package dem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/shell"
	"github.com/manymodes/manymodes/learn"
)

// strata is the data of a model with a Contrast, whose net trains on p(v | contrast). The cases are
// parted by contrast into one stratum for each chain. An update draws a case from each, and holds that
// stratum's chain at the case's contrast. So no chain has to travel between contrasts.
type strata struct {
	term     contrastTerm
	cases    array.Array // by rising contrast
	logRadii []float64   // their ℓ
	sampler  shellSampler

	inherited int // the number of the Start model's snapshots, which stay as they are
}

const untrainedShare = 1e-3 // of the cases, at each end, that lie beyond the knots

// newStrata returns nil if the model is to have no contrast term.
func (f *fitter) newStrata() (*strata, error) {
	if f.Contrast == nil {
		return nil, nil
	}
	term := contrastTerm{Axis: slices.Clone(f.Contrast.Axis)}
	hmc, plain := f.Kernel.(mcmc.Hamiltonian)
	if !plain || hmc.Rescalings != 0 {
		return nil, errors.New("with a Contrast each chain keeps to one contrast: leave Kernel and Rescalings zero, and set Leapfrogs")
	} else if err := f.checkContrast(term.Axis); err != nil {
		return nil, err
	}
	logRadii := term.logRadii(f.data.Matrix())
	order, skipped := make([]int, len(logRadii)), int(untrainedShare*float64(len(logRadii)))
	floats.Argsort(logRadii, order)
	switch term.Lowest, term.Highest = logRadii[skipped], logRadii[len(logRadii)-1-skipped]; {
	case logRadii[0] <= math.Log(leastSquare)/2:
		return nil, errors.New("some cases have no contrast at all, where a density can grow without limit: dequantise them, or drop them")
	case term.spacing() < 1e-4:
		return nil, errors.New("all the cases have the same contrast, so it has no density: leave Contrast nil")
	}
	s := &strata{term: term, cases: array.FromMatrix(learn.Rows(f.data.Matrix(), order...)), logRadii: logRadii,
		sampler: shellSampler{term.Axis, cmp.Or(hmc.Leapfrogs, 20), cmp.Or(f.Rejection, shellRejection)}}
	if f.Start != nil {
		s.inherited = len(f.Start.snapshots)
	}
	return s, nil
}

// checkContrast refuses the settings that training by contrast would have to ignore.
func (f *fitter) checkContrast(axis []float64) error {
	length := floats.Norm(axis, 2)
	switch {
	case axis != nil && (len(axis) != f.full.Dim || !(length > 0) || math.IsInf(length, 0)):
		return fmt.Errorf("the Contrast's Axis must be nil, or %d finite numbers that are not all zero", f.full.Dim)
	case f.full.Dim-min(1, len(axis)) < 2:
		return errors.New("a Contrast needs two or more dimensions besides its Axis")
	case f.Objective != Likelihood:
		return errors.New("a Contrast is learned from the chains, so it needs the Objective dem.Likelihood")
	case f.Batch != f.chains():
		return fmt.Errorf("with a Contrast each chain is paired with one case, but Batch is %d and Chains is %d: set Batch alone", f.Batch, f.Chains)
	case f.Stopping != learn.AllSteps || f.Validation != nil || f.Regularization.InputNoise > 0:
		return errors.New("a model with a Contrast takes all its Steps on the data as it is: leave Stopping, Validation and InputNoise zero")
	case f.units.Scale != nil:
		return errors.New("a Contrast is for whitened data, which is not standardised again: leave Scaling zero")
	}
	return nil
}

// drawStrata returns one case from each of n equal parts of the sorted cases.
func drawStrata(sorted *g.Node, n int, rng *ops.Rand) *g.Node {
	total, column := float64(ops.Dim(sorted, 0)), ops.Like(sorted, n, 1)
	place := g.MulScalar(g.Add(g.Iota(sorted.Graph(), column, 0), rng.Uniform(column)), total/float64(n))
	return g.StopGradient(g.Gather(sorted, g.ConvertDType(g.MinScalar(place, total-1), dtypes.Int32)))
}

// updateOnShells takes the place of update.
func (t trainer) updateOnShells(s state[*g.Node], sorted, step *g.Node, rng *ops.Rand) (state[*g.Node], *g.Node) {
	n, axis := ops.Dim(s.chains, 0), shell.NewAxis(s.chains, t.shells.axis)
	cases, draws := drawStrata(sorted, n, rng), rng.Uniform(ops.Like(sorted, n))
	from := g.Where(g.LessThan(draws, scalarLike(draws, t.restarts)), cases, s.chains)
	now, steps := t.shells.move(t.pushedDensity(s), from, axis.Radius(cases), s.kernel[logSteps], rng)
	s.chains, s.kernel = g.StopGradient(now.Position), map[string]*g.Node{logSteps: steps}
	value, metric := contrastive(t.arch, s.params, s.chains, cases)
	return t.climb(s, value, metric, step)
}

// A shellSampler is HMC at given distances from an axis. Each chain adapts a step size of its own.
type shellSampler struct {
	axis      []float64
	leapfrogs int
	rejection float64
}

const (
	shellRejection, shellLogStep = 0.3, -3
	logSteps                     = "log steps" // their name in a state's kernel
)

// move puts each chain at its radius, and takes one transition there. The radii and the steps are [chains, 1].
func (s shellSampler) move(density mcmc.Density, chains, radius, logSteps *g.Node, rng *ops.Rand) (now mcmc.Point, nextLogSteps *g.Node) {
	axis := shell.NewAxis(chains, s.axis)
	release := func(u *g.Node, at mcmc.Point) mcmc.Point {
		energy, gradient := axis.Release(u, radius, at.Energy, at.Gradient)
		return mcmc.Point{Position: u, Energy: energy, Gradient: gradient}
	}
	onShell := func(u *g.Node) mcmc.Point { return density.At(axis.At(u, radius)) }
	free := mcmc.NewDensity(func(u *g.Node, _ []*g.Node) *g.Node { return release(u, onShell(u)).Energy },
		func(u *g.Node, _ []*g.Node) *g.Node { return release(u, onShell(u)).Gradient }, nil)

	here := onShell(chains)
	from, start := release(axis.At(chains, axis.Radius(rng.Normal(chains.Shape()))), here), rng.Normal(chains.Shape())
	jittered := g.Mul(g.Exp(logSteps), g.MulScalar(g.Sqrt(rng.Uniform(radius.Shape())), 1.5))
	to, end := free.Leapfrog(from, start, jittered, mcmc.Metric{}, s.leapfrogs)
	gain := g.Add(g.Sub(to.Energy, from.Energy), g.Sub(halfSquare(end), halfSquare(start)))
	now, info := mcmc.Metropolis(here, onShell(to.Position), gain, rng)
	surplus := g.AddScalar(g.InsertAxes(info.Acceptance, -1), s.rejection-1)
	return now, g.ClipScalar(g.Add(logSteps, g.MulScalar(surplus, 0.1)), -40, 2)
}
