package mcmc

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// MALA is the Metropolis-adjusted Langevin algorithm. It proposes v − ½ε²∇F(v) + εξ, which is one
// leapfrog step from a fresh momentum ξ.
type MALA struct{}

// Init returns start.
func (MALA) Init(start State) State { return start }

// Step proposes a Langevin move, and keeps it by Metropolis's rule.
func (MALA) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	from, start := state.Point, rng.Normal(state.Position.Shape())
	to, end := density.Leapfrog(from, start, state.StepSize(), state.Metric, 1)

	var info Info
	state.Point, info = Metropolis(from, to, hamiltonianGain(from, to, start, end), rng)
	return state, info
}

// Rejection returns the rate that is best in many dimensions (Roberts and Rosenthal, 1998).
func (MALA) Rejection() float64 { return 0.426 }

// ULA is the unadjusted Langevin algorithm: [MALA] with no Metropolis test. Its step size is not
// adapted, and its samples are biased by a term of order ε², so its results carry a warning.
type ULA struct{}

// Init returns start.
func (ULA) Init(start State) State { return start }

// Step makes a Langevin move, unless it ends where the energy is not finite.
func (ULA) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	to, _ := density.Leapfrog(state.Point, rng.Normal(state.Position.Shape()), state.StepSize(), state.Metric, 1)
	sound := IsFinite(Add(to.Energy, ReduceSum(Add(to.Position, to.Gradient), 1)))
	state.Point = choose(sound, to, state.Point)
	return state, Info{Divergent: OneMinus(ops.Indicator(sound, to.Energy))}
}

func (ULA) warning() string {
	return "unadjusted Langevin has no Metropolis test, so the result is biased: halve the step size to see by how much, or use MALA"
}
