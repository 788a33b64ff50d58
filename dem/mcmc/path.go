package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A base is a density exp(−F₀) that can be drawn from, and whose partition function is known.
type base interface {
	logZ() float64
	draw(n int, rng *rand.Rand) *mat.Dense

	params() []array.Array
	density(params []*Node) Density
}

// A path leads from a base to a target. AIS, SMC and parallel tempering all follow one.
type path struct {
	transition
	base        base
	charted     bool     // whether chains move in the charts of the base, a mixture
	metric      frame    // under which they move otherwise
	logStep     float64  // to start with
	diagnostics []string // of the target and the base
}

// An origin says where a path starts: at the base, or if that is nil at what a search of the target finds.
type origin struct {
	base  *Gaussian
	near  *mat.Dense
	mass  Mass
	seed  uint64
	error float64 // wanted in log Z, which sets how far the search goes
}

// blockRows is the size of a block of particles.
func blockRows(dim int) int { return rowsFor(16384, dim, 128, 512) }

func newPath(ctx context.Context, m transition, o origin) (p path, err error) {
	p, centre := path{transition: m, logStep: whitenedLogStep(m.Dim)}, make([]float64, m.Dim)
	if o.near != nil {
		if err := check.Matrix("Near", o.near, m.Dim); err != nil {
			return p, err
		}
		centre, _ = tabular.Moments(o.near)
	}
	if err := o.mass.check(); err != nil {
		return p, err
	}
	if o.base != nil {
		f, err := o.base.factor(m.Dim)
		if err != nil {
			return p, err
		}
		p.base, p.metric, centre = f, f.frame(), f.mean
		switch o.mass {
		case DiagonalMass:
			diagonal, _ := o.base.Diagonal().factor(m.Dim) // The diagonal of a valid covariance is one.
			p.metric = diagonal.frame()
		case UnitMass:
			p.metric, p.logStep = frame{}, f.unitLogStep()
		}
	}
	tails, err := m.tailWarnings(ctx, centre, blockRows(m.Dim))
	if p.diagnostics = slices.Concat(tails, m.warnings()); err != nil || o.base != nil {
		return p, err
	}
	s := newSearcher(ctx, m, o)
	defer s.close()
	if p.base, err = s.search(ctx, o.near); err != nil {
		if len(tails) > 0 && ctx.Err() == nil {
			err = errors.New(strings.Join(tails, "; "))
		}
		return p, err
	}
	_, radial := m.kernel.(Radial)
	if p.charted = o.mass != UnitMass && !radial; o.mass == UnitMass {
		p.logStep = s.logStep
	}
	p.diagnostics = append(p.diagnostics, s.warnings...)
	return p, nil
}

// temperedStep is the kernel's step under the density at β, which is a scalar or [chains].
func (p path) temperedStep(f fixed[*Node], beta *Node, c chains[*Node], tune *Node, rng *ops.Rand) (chains[*Node], Info) {
	if !p.charted {
		b := p.bridge(f, beta)
		state, info := p.step(b.density(), b.temper(pointOf(c.points)), c, unflattenMetric(f.metric), tune, rng)
		info.component = ZerosLike(c.energy)
		return p.chainsOf(b.untemper(state.Point), state), info
	}
	local, from := mixtureOf(f.base).enter(p.density(f.target), pointOf(c.points), beta, rng)
	state, info := p.step(Density{at: local.at}, from, c, Metric{}, tune, rng)
	info.component = local.components()
	return p.chainsOf(local.untemper(state.Point), state), info
}

func (p path) data(schedule array.Array) fixed[array.Array] {
	return fixed[array.Array]{schedule: schedule, metric: p.metric.flatten(), base: p.base.params(), target: p.params}
}

func (p path) bridge(f fixed[*Node], beta *Node) bridge {
	return bridge{base: p.base.density(f.base), target: p.density(f.target), beta: beta}
}

// maxLoneMass is the share of the mass that may lie in modes which only one chain of the search found.
const maxLoneMass = 0.02

// warningsAfter adds the diagnostics that a sample of the target raises.
func (p path) warningsAfter(s sample) []string {
	diagnostics := slices.Concat(p.diagnostics, roundingWarnings(s.energies))
	if strata, stratified := p.base.(*shells); stratified {
		return append(diagnostics, strata.edgeWarnings(stacked(s.points), anneal.Weights(s.logWeights, 1))...)
	}
	m, fitted := p.base.(*mixture)
	if !fitted || !slices.ContainsFunc(m.components, func(c component) bool { return c.lone }) {
		return diagnostics
	}
	draws := s.draw(512, rand.New(rand.NewPCG(0, 0)))
	shares, _ := responsibilities(m.components, rowsOf(draws))
	var lone float64
	for k, c := range m.components {
		if c.lone {
			lone += stat.Mean(shares[k], nil)
		}
	}
	if lone > maxLoneMass {
		diagnostics = append(diagnostics, fmt.Sprintf("%.0f%% of the mass lies in modes that only one chain of the search found, "+
			"so others may have been missed: set Near to points in the modes that you know of", 100*lone))
	}
	return diagnostics
}
