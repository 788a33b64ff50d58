package sfnn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

const (
	annealedRuns        = 8
	bracketTemperatures = 1000
	annealValues        = 1 << 25 // in the largest tensor of a block of cases
)

// A Bracket has the mean of log p(y|x) between two estimates, up to their sampling noise.
type Bracket struct{ Lower, Upper learn.Estimate }

// Gap returns Upper less Lower, case by case.
func (b Bracket) Gap() learn.Estimate { return b.Upper.Minus(b.Lower) }

// String gives both ends.
func (b Bracket) String() string { return fmt.Sprintf("from %v to %v", b.Lower, b.Upper) }

// Bracket anneals from the proposal to the posterior, which errs low, and back, which errs high
// (Grosse, Ghahramani and Adams's bidirectional Monte Carlo). Temperatures is by default 1,000.
//
// Lower is always a lower bound in expectation. Upper is an upper bound if the way back starts from
// the posterior. It starts from a forward run, chosen by its weight, so it cannot count a mode that
// every forward run missed. [Model.BracketSamples] has no such limit, and tests the annealing.
func (m *Model) Bracket(ctx context.Context, data learn.Pairs, how Inference) (Bracket, error) {
	if m.isChain() {
		return sumOfBrackets(eachLink(m.chain, data, how.Known, func(j int, link *Model, cases learn.Pairs) (Bracket, error) {
			return link.Bracket(ctx, cases, how.ofLink(j))
		}))
	}
	cases, err := m.standardCases(data, how.Known)
	if err != nil {
		return Bracket{}, err
	}
	return m.bracket(ctx, cases, how, array.Array{})
}

// BracketSamples draws one y from the model for each row of x, and brackets the likelihood of those.
// The h behind each y is an exact sample of its posterior, so both ends are bounds in expectation.
func (m *Model) BracketSamples(ctx context.Context, x *mat.Dense, how Inference) (Bracket, error) {
	if err := errors.Join(m.ready(), check.Shape("X", x, check.AnyWidth)); err != nil {
		return Bracket{}, err
	}
	if m.isChain() {
		y, err := m.Sample(ctx, x, ^how.Seed)
		if err != nil {
			return Bracket{}, err
		}
		return sumOfBrackets(eachLink(m.chain, learn.Pairs{X: x, Y: y}, how.Known, func(j int, link *Model, cases learn.Pairs) (Bracket, error) {
			return link.BracketSamples(ctx, cases.X, how.ofLink(j))
		}))
	}
	a := m.arch
	inputs, err := a.Coding.X(x)
	if err = errors.Join(err, a.checkAnnealing(how)); err != nil {
		return Bracket{}, err
	}
	query := regress.Query{Name: "sample with units", Block: sampleBlock, Seed: ^how.Seed, Cases: inputs}
	standard, units, err := m.fit.Run.RunTwo(ctx, query, func(in regress.Feed) (y, units *Node) {
		n := a.bind(in.Params)
		p := n.forward(in.X, fromPrior(in.Rand, 1))
		return Squeeze(n.draw(p.top, in.Rand), 1), Squeeze(Concatenate(p.states, -1), 1)
	})
	if err != nil {
		return Bracket{}, err
	}
	y, err := a.Coding.Restore(standard, x)
	if err == nil && a.Coding.Framed() { // The same seed gives the same units, and the host draws the rest.
		var given predict.Prediction
		given, err = m.fit.Predict(ctx, x, m.oneState(query.Seed))
		rng := rand.New(rand.NewPCG(query.Seed, 0))
		for i, c := range given.Cases {
			y.SetRow(i, c.Rand(rng))
		}
	}
	if err != nil {
		return Bracket{}, err
	}
	cases, err := m.standardCases(learn.Pairs{X: x, Y: y}, how.Known)
	if err != nil {
		return Bracket{}, err
	}
	return m.bracket(ctx, cases, how, units)
}

// bracket starts the way back from each case's row of posterior, if that has values.
func (m *Model) bracket(ctx context.Context, cases regress.Cases, how Inference, posterior array.Array) (b Bracket, err error) {
	how.Temperatures = cmp.Or(how.Temperatures, bracketTemperatures)
	up, err := m.anneal(ctx, cases, how, array.Array{})
	if err != nil {
		return b, err
	}
	lower := up.summarise()
	if b.Lower, err = m.fit.LogLikelihood(lower.logLikelihood.Values, cases); err != nil {
		return b, err
	}
	var warnings []string
	if posterior.Values == nil {
		if posterior = up.resample(how.Seed); fewCarryTheWeight(lower.effective) {
			warnings = append(warnings, "the way back starts from one of a few unequal runs, so this bounds only the modes that those found")
		}
	}
	how.Seed++
	down, err := m.anneal(ctx, cases, how, posterior)
	if err != nil {
		return b, err
	}
	upper := down.summarise().logLikelihood.Values
	floats.Scale(-1, upper)
	b.Upper, err = m.fit.LogLikelihood(upper, cases, warnings...)
	return b, err
}

// annealed is the end of each case's runs.
type annealed struct {
	logWeights array.Array // [cases, runs]
	states     array.Array // [cases, runs, units]
	mean       array.Array // of μ(h, x) over the runs
}

func (a *architecture) checkAnnealing(how Inference) error {
	switch {
	case a.allUnits() == 0:
		return errors.New("the net has no stochastic unit to anneal: its LogLikelihood is exact with no Temperatures")
	case how.Exact:
		return errors.New("an exact sum needs no annealing: turn Exact off, or call LogLikelihood with no Temperatures")
	case how.Temperatures < 0 || how.Temperatures > maxSamples:
		return fmt.Errorf("the number of Temperatures is %d: use from 1 to %d", how.Temperatures, maxSamples)
	}
	return nil
}

// anneal runs up to the posterior or, given a row of units for each case, down from those.
func (m *Model) anneal(ctx context.Context, cases regress.Cases, how Inference, from array.Array) (annealed, error) {
	a, runs := m.arch, how.Samples
	if err := errors.Join(a.checkAnnealing(how), check.Setting("Samples", &runs, annealedRuns)); err != nil {
		return annealed{}, err
	}
	states, width := max(runs, a.allUnits()), max(a.widest(), a.head().Readout, a.allUnits())
	if err := checkMemory(1, states, width); err != nil {
		return annealed{}, err
	}
	recognise := a.recognises(cases, how)
	query := regress.Query{Name: fmt.Sprint("anneal", runs, recognise), Block: annealValues / (states * width),
		Seed: how.Seed, Number: -float64(how.Temperatures), Cases: cases, Units: from}
	if from.Values == nil { // One graph serves both ways.
		query.Number, query.Units = -query.Number, array.Zeros(cases.Len(), a.allUnits())
	}
	results, err := m.fit.Run.Run(ctx, query, func(in regress.Feed) []*Node {
		n := a.bind(in.Params)
		p := n.newPath(in.Batch, recognise).withBends(in.Rand)
		h := p.draw(runs, in.Rand)
		h = Where(GreaterThan(in.Number, ZerosLike(in.Number)), h, BroadcastToShape(InsertAxes(in.Units, 1), h.Shape()))
		h, logWeights := p.anneal(h, in.Number, in.Rand)
		means := n.mean(n.forwardFrom(p.stem, n.fixedTo(h)).top)
		return []*Node{logWeights, h, DivScalar(ReduceSum(means, 1), float64(ops.Dim(means, 1)))}
	})
	if err != nil {
		return annealed{}, err
	}
	return annealed{results[0], results[1], results[2]}, nil
}

func (r annealed) state(i, run int) []float64 {
	runs, units := r.states.Dims[1], r.states.Dims[2]
	return r.states.Values[(i*runs+run)*units:][:units]
}

// summarise counts the runs equally in the posterior's means. Each is near a sample of the posterior,
// and in many dimensions their weights would leave only one.
func (r annealed) summarise() weighted[array.Array] {
	cases, runs, units := r.states.Dims[0], r.states.Dims[1], r.states.Dims[2]
	sums := weighted[array.Array]{array.Zeros(cases), array.Zeros(cases), array.Zeros(cases, units), r.mean}
	for i := range cases {
		summary := anneal.Summarise(r.logWeights.Matrix().RawRowView(i))
		sums.logLikelihood.Values[i], sums.effective.Values[i] = summary.LogMean, summary.Effective
		for run := range runs {
			floats.AddScaled(sums.states.Matrix().RawRowView(i), 1/float64(runs), r.state(i, run))
		}
	}
	return sums
}

// resample returns the last state of one run for each case, chosen by weight. The weights must be finite.
func (r annealed) resample(seed uint64) array.Array {
	chosen, rng := array.Zeros(r.states.Dims[0], r.states.Dims[2]), rand.New(rand.NewPCG(seed, 2))
	for i := range chosen.Dims[0] {
		chosen.Matrix().SetRow(i, r.state(i, anneal.Resample(r.logWeights.Matrix().RawRowView(i), 1, rng)[0]))
	}
	return chosen
}
