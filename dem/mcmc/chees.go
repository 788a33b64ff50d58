package mcmc

import (
	"cmp"
	"errors"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

const (
	defaultMaxLeapfrogs = 256
	// In few dimensions, acceptance stays high right up to the step of 2 at which the leapfrog blows
	// up on a standard Gaussian. This keeps the jittered step below that.
	maxWhitenedStep = 1.1
)

// ChEES is HMC that learns the length of its trajectories (Hoffman, Radul and Sountsov, 2021). It
// does the job of NUTS, but all chains take the same number of steps, so none waits for another.
//
// The length climbs the "change in the estimator of the expected square": the mean of
// (‖u′ − ū′‖² − ‖u − ū‖²)² over moves u → u′ in whitened coordinates. It needs a dozen chains or more.
type ChEES struct {
	MaxLeapfrogs int // 256 if zero
	Rescalings   int // Metropolis moves v → s·v before each trajectory: see [HMC]

	// LocalSteps divides each chain's step by the root mean square of its gradient, and corrects for
	// that in the Metropolis test. It suits densities of many dimensions whose width differs greatly
	// from place to place, as a SPoT's does with contrast. The acceptance that is reported, and by
	// which the step size adapts, leaves the correction out.
	LocalSteps bool
}

// The values that ChEES carries.
const (
	logLength   = "log length"   // of the longest trajectory, in time
	slopeSquare = "slope square" // a running mean, by which the criterion's slope is scaled
	stepsTaken  = "steps"
)

// Init starts with trajectories of a quarter of a standard Gaussian's period, on average.
func (ChEES) Init(start State) State {
	start.Own = map[string]*Node{logLength: scalarLike(start.Energy, math.Log(math.Pi)),
		slopeSquare: scalarLike(start.Energy, 0), stepsTaken: scalarLike(start.Energy, 0)}
	return start
}

// Step follows a trajectory for a random share of the learned length.
func (c ChEES) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	if state.Metric.root != nil {
		state.LogStep = MinScalar(state.LogStep, math.Log(maxWhitenedStep))
	}
	from := density.rescale(state.Point, c.Rescalings, rng)
	limit, meanStep := float64(cmp.Or(c.MaxLeapfrogs, defaultMaxLeapfrogs)), ReduceAllMean(state.StepSize())
	share := Reshape(rng.Uniform(ops.Like(from.Energy, 1)))
	steps := ClipScalar(Ceil(Div(Mul(share, Exp(state.Own[logLength])), meanStep)), 1, limit)

	step, start := jitteredStep(state, rng), rng.Normal(from.Position.Shape())
	var local localStep
	if c.LocalSteps {
		local = drawLocalStep(from, state.Metric, rng)
		step = Mul(state.StepSize(), local.factor())
	}
	to, end := density.leapfrog(from, start, step, state.Metric, MinusOne(steps))
	var info Info
	gain := hamiltonianGain(from, to, start, end)
	state.Point, info = Metropolis(from, to, gain, rng)
	if c.LocalSteps {
		state.Point, _ = Metropolis(from, to, Add(gain, local.gain(to, state.Metric)), rng)
	}

	if state.Tune != nil {
		slope := cheesSlope(state.Metric.whiten(from.Position), state.Metric.whiten(to.Position),
			Mul(end, Mul(step, steps)), state.Tune, Mul(state.Tune, info.Acceptance))
		state.Own = climb(state.Own, slope, Log(meanStep), limit)
	}
	return state, info
}

// A localStep is a random factor on each chain's step: log factor ~ N(−log rms ∇F, width²).
type localStep struct {
	logFactor, noise *Node // [chains]
	width            float64
}

func drawLocalStep(from Point, metric Metric, rng *ops.Rand) localStep {
	// In few dimensions the gradient's size is itself noisy, which a wider draw forgives.
	l := localStep{noise: rng.Normal(from.Energy.Shape()), width: math.Sqrt(0.1 + 2/float64(ops.Dim(from.Position, 1)))}
	l.logFactor = Sub(MulScalar(l.noise, l.width), logSteepness(from, metric))
	return l
}

func (l localStep) factor() *Node { return InsertAxes(Exp(l.logFactor), -1) }

// gain is minus the log of the Hastings ratio: how much less likely the same factor is from the proposal.
func (l localStep) gain(to Point, metric Metric) *Node {
	back := DivScalar(Add(l.logFactor, logSteepness(to, metric)), l.width)
	return MulScalar(Sub(Square(back), Square(l.noise)), 0.5)
}

func logSteepness(p Point, metric Metric) *Node {
	return MulScalar(Log(AddScalar(ReduceMean(Square(metric.Slope(p.Gradient)), 1), 1e-12)), 0.5)
}

// cheesSlope is the criterion's derivative by the log length, up to a constant factor. velocity is
// the end point's own derivative by it. Proposals count by their probability of acceptance.
func cheesSlope(from, to, velocity, fromWeights, toWeights *Node) *Node {
	counts := GreaterThan(toWeights, ZerosLike(toWeights))
	centre := func(x, weights *Node) *Node {
		weights = InsertAxes(Div(weights, AddScalar(ReduceAllSum(weights), 1e-20)), -1)
		return Sub(x, ReduceAndKeep(Mul(x, weights), ReduceSum, 0))
	}
	from, to = centre(from, fromWeights), centre(Where(counts, to, ZerosLike(to)), toWeights)
	before, after := ReduceSum(Square(from), 1), ReduceSum(Square(to), 1)
	// Each chain's term is relative to its own size, or under heavy tails one chain would decide.
	slopes := Div(Mul(Sub(after, before), ReduceSum(Mul(to, velocity), 1)), AddScalar(Square(Add(before, after)), 1e-20))
	return ReduceAllSum(Where(LogicalAnd(counts, IsFinite(slopes)), Mul(slopes, toWeights), ZerosLike(slopes)))
}

// climb takes a step of RMSProp on the log length, at a falling rate.
func climb(own map[string]*Node, slope, logStep *Node, limit float64) map[string]*Node {
	steps := OnePlus(own[stepsTaken])
	fresh := MaxScalar(Reciprocal(steps), 0.05)
	square := Add(Mul(own[slopeSquare], OneMinus(fresh)), Mul(Square(slope), fresh))
	rate := MaxScalar(MulScalar(Rsqrt(AddScalar(steps, 10)), 0.6), 0.02)
	length := Add(own[logLength], Mul(rate, Div(slope, AddScalar(Sqrt(square), 1e-20))))
	return map[string]*Node{logLength: Clip(length, logStep, AddScalar(logStep, math.Log(limit))), slopeSquare: square, stepsTaken: steps}
}

// Rejection returns 0.25, near the best rate for HMC in many dimensions.
func (ChEES) Rejection() float64 { return 0.25 }

func (c ChEES) check() error {
	return errors.Join(check.Setting("MaxLeapfrogs", &c.MaxLeapfrogs, defaultMaxLeapfrogs), check.Setting("Rescalings", &c.Rescalings, 0))
}
