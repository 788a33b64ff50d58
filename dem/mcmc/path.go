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

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
)

// A base is a density exp(−F₀) that can be drawn from, and whose partition function is known.
type base interface {
	logZ() float64
	draw(n int, rng *rand.Rand) *mat.Dense
	energies(points *mat.Dense) []float64

	params() []array.Array
	density(params []*Node) Density
}

// A searched base was fitted to the target, and can be fitted better.
type searched interface {
	base
	// adapted returns the base for samples of the target, whose weights add up to their effective number.
	adapted(points *mat.Dense, weights []float64) base
}

// A path leads from a base to a target. AIS, SMC and parallel tempering all follow one.
type path struct {
	transition
	base        base
	metric      frame
	logStep     float64  // to start with
	diagnostics []string // of the target and the base
}

// newPath starts from the Gaussian, or if that is nil from what a search of the target finds.
func newPath(ctx context.Context, m transition, gaussian *Gaussian, near *mat.Dense, mass Mass, seed uint64) (p path, err error) {
	p, centre := path{transition: m}, make([]float64, m.Dim)
	if near != nil {
		if err := check.Matrix("Near", near, m.Dim); err != nil {
			return p, err
		}
		centre, _ = tabular.Moments(near)
	}
	if err := mass.check(); err != nil {
		return p, err
	}
	if gaussian != nil {
		f, err := gaussian.factor(m.Dim)
		if err != nil {
			return p, err
		}
		p.base, p.metric, p.logStep, centre = f, f.frame(), whitenedLogStep(m.Dim), f.mean
		switch mass {
		case DiagonalMass:
			diagonal, _ := gaussian.Diagonal().factor(m.Dim) // The diagonal of a valid covariance is one.
			p.metric = diagonal.frame()
		case UnitMass:
			p.metric, p.logStep = frame{}, f.unitLogStep()
		}
	}
	s := newSearcher(m, mass, seed)
	tails, err := m.tailWarnings(ctx, centre, s.chains)
	if err != nil {
		return p, err
	}
	if gaussian == nil {
		if p.base, err = s.search(ctx, near); err != nil {
			if len(tails) > 0 && ctx.Err() == nil {
				err = errors.New(strings.Join(tails, "; "))
			}
			return p, err
		}
		p.metric, p.logStep = s.metric, s.logStep
	}
	p.diagnostics = slices.Concat(tails, s.warnings, m.warnings())
	return p, nil
}

func (p path) data(schedule array.Array) fixed[array.Array] {
	return fixed[array.Array]{schedule: schedule, metric: p.metric.flatten(), base: p.base.params(), target: p.params}
}

func (p path) bridge(f fixed[*Node], beta *Node) bridge {
	return bridge{base: p.base.density(f.base), target: p.density(f.target), beta: beta}
}

// maxLoneMass is the share of the mass that may lie in modes which only one search found.
const maxLoneMass = 0.02

// warningsAfter adds the diagnostics that weighted samples of the target raise.
func (p path) warningsAfter(samples points[array.Array], logWeights []float64) []string {
	diagnostics := slices.Concat(p.diagnostics, roundingWarnings(samples.energy.Values))
	if s, stratified := p.base.(*shells); stratified {
		return append(diagnostics, s.edgeWarnings(samples.position.Matrix(), anneal.Weights(logWeights, 1))...)
	}
	found, listed := p.base.(*mixture)
	if !listed || !slices.ContainsFunc(found.components, func(c component) bool { return c.lone }) {
		return diagnostics
	}
	var lone float64
	for k, mass := range found.masses(samples.position.Matrix(), anneal.Weights(logWeights, 1)) {
		if found.components[k].lone {
			lone += mass
		}
	}
	if lone > maxLoneMass {
		diagnostics = append(diagnostics, fmt.Sprintf("%.0f%% of the mass lies in modes that only one of two independent searches found, "+
			"so others may have been missed: set Near to points in the modes that you know of", 100*lone))
	}
	return diagnostics
}
