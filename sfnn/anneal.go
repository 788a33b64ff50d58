package sfnn

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// This file is annealed importance sampling (Neal, 2001) over the hidden states. A run passes through
//
//	π_β(h) ∝ q(h) · w(h)^β,    w(h) = p(y, h|x) / q(h),
//
// from the proposal q at β = 0 to the posterior at β = 1, or back. States are [cases, runs, units].

// A path is those distributions for some cases.
type path struct {
	net    network
	stem   *Node
	target target
	code   *Node // of the recognition network; nil if q is the prior

	// What a first-order guess misses of the effect of flipping each unit, on log q and on log w.
	bendQ, bendW *Node
}

// A point is the state of each run, with what a move needs to know of it.
type point struct {
	h            *Node
	logQ, logW   *Node // [cases, runs, 1]
	flipQ, flipW *Node // guesses of how each would change if one unit were flipped
}

func (p point) flatten() []*Node { return []*Node{p.h, p.logQ, p.logW, p.flipQ, p.flipW} }

func unflattenPoint(in flat.List[*Node]) point {
	return point{in.Next(), in.Next(), in.Next(), in.Next(), in.Next()}
}

func (n network) newPath(cases regress.Batch, recognise bool) path {
	p := path{net: n, stem: n.stem(cases.X), target: n.target(cases)}
	if recognise {
		p.code = n.encode(cases.X, p.stem, cases.Y, cases.Known)
	}
	return p
}

// withBends readies the path for moves.
func (p path) withBends(rng *ops.Rand) path {
	// Try every flip once, at a state that no run depends on. With one stochastic layer under a linear
	// Gaussian output, log w is quadratic in h, and the guesses are then exact everywhere.
	one, units := p.at(p.draw(1, rng)), p.net.allUnits()
	square := ops.Like(one.h, 1, units, units)
	each := ops.Indicator(Equal(Iota(one.h.Graph(), square, 1), Iota(one.h.Graph(), square, 2)), one.h)
	_, logQ, logW := p.forward(p.net.fixedTo(Abs(Sub(one.h, each))))
	p.bendQ = Sub(Sub(InsertAxes(logQ, 1), one.logQ), one.flipQ)
	p.bendW = Sub(Sub(InsertAxes(logW, 1), one.logW), one.flipW)
	return p
}

// forward is a pass in which choose sees q's logits. It also returns log q and log w of what was chosen, as [cases, runs].
func (p path) forward(choose chooser) (through pass, logQ, logW *Node) {
	if p.code == nil {
		through = p.net.forwardFrom(p.stem, choose)
		return through, through.logPrior(), p.net.logLikelihood(p.target, through) // w = p(y|h, x)
	}
	q := p.net.proposal(p.code)
	through = p.net.forwardFrom(p.stem, q.steer(choose))
	logQ = q.logProbability()
	return through, logQ, Add(p.net.logLikelihood(p.target, through), Sub(through.logPrior(), logQ))
}

func (p path) draw(runs int, rng *ops.Rand) *Node {
	through, _, _ := p.forward(fromPrior(rng, runs))
	return Concatenate(through.states, -1)
}

// at guesses the effect of every flip from one backward pass, since the net is smooth in h.
func (p path) at(h *Node) point {
	h = Add(h, ZerosLike(h)) // The same values, in a node that does not stop gradients as a draw does.
	_, logQ, logW := p.forward(p.net.fixedTo(h))
	guess := func(density, bend *Node) *Node {
		return plus(Mul(Gradient(ReduceAllSum(density), h)[0], OneMinus(MulScalar(h, 2))), bend)
	}
	return point{h, InsertAxes(logQ, -1), InsertAxes(logW, -1), guess(logQ, p.bendQ), guess(logW, p.bendW)}
}

// flipChances is Gibbs's probability of flipping each unit under π_β, as guessed, times a share.
// The limits keep every flip possible both ways, however wrong the guess.
func (p point) flipChances(beta, share *Node) *Node {
	return Mul(Sigmoid(ClipScalar(Add(p.flipQ, Mul(beta, p.flipW)), -30, 10)), share)
}

// move leaves π_β unchanged. It offers a Gibbs update to a random share of the units at once, and
// Metropolis and Hastings's test corrects for their dependence and for the guesses.
func (p path) move(from point, beta *Node, rng *ops.Rand) point {
	runs, units := from.logW.Shape(), float64(ops.Dim(from.h, -1))
	share := Exp(MulScalar(rng.Uniform(runs), -math.Log(2*math.Sqrt(units))))
	there := from.flipChances(beta, share)
	flips := rng.Bernoulli(there)
	to := p.at(Abs(Sub(from.h, flips)))

	ofFlips := func(chances *Node) *Node { return Add(Mul(flips, chances), Mul(OneMinus(flips), OneMinus(chances))) }
	hastings := sumUnits(Log(Div(ofFlips(to.flipChances(beta, share)), ofFlips(there))))
	gain := Add(Sub(to.logQ, from.logQ), Mul(beta, Sub(to.logW, from.logW)))
	accepted := LessThan(Log(rng.Uniform(runs)), Add(gain, InsertAxes(hastings, -1)))
	next := to.flatten()
	for i, old := range from.flatten() {
		next[i] = Where(BroadcastToDims(accepted, old.Shape().Dimensions...), next[i], old)
	}
	return unflattenPoint(next)
}

// anneal takes |steps| steps from h: up from β = 0 if steps is positive, and otherwise down from 1.
// The mean of exp(logWeights) estimates p(y|x) on the way up, and its reciprocal on the way down.
func (p path) anneal(h, steps *Node, rng *ops.Rand) (last, logWeights *Node) {
	start := p.at(h)
	end, logWeights := anneal.Run(anneal.Path[[]*Node]{
		Beta: func(step *Node) *Node {
			done := Div(step, Abs(steps))
			done = Where(GreaterThan(steps, ZerosLike(steps)), done, OneMinus(done))
			if p.code == nil { // From the prior, a little of a sharp likelihood already changes much.
				return Mul(done, Square(done))
			}
			return done
		},
		LogRatio: func(here []*Node, from, to *Node) *Node { return Mul(Sub(to, from), unflattenPoint(here).logW) },
		Move:     func(here []*Node, beta *Node) []*Node { return p.move(unflattenPoint(here), beta, rng).flatten() },
	}, Abs(steps), start.flatten(), ZerosLike(start.logW))
	return unflattenPoint(end).h, Squeeze(logWeights, -1)
}
