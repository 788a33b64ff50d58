package sfnn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

const (
	maxExactUnits = 20
	cheapUnits    = 10      // Their states are about as many as the default samples.
	maxSamples    = 1 << 23 // Counts are exact in float32 up to here.
	fewEffective  = 2
)

// Inference says how to sum over the hidden states. The zero value sums exactly over a net with up
// to ten stochastic units, which costs no more, or one that the Exact estimator trained. Otherwise it is the
// paper's eq. 3, with 1,000 samples.
type Inference struct {
	Samples int // if set, the net is sampled however small it is
	Seed    uint64
	// Temperatures, if set, anneals each sample to the posterior by so many moves over h. That finds
	// states that no number of plain samples would. Samples is then by default 8.
	Temperatures int

	// Exact visits every state once, in place of sampling. It takes up to 20 stochastic units.
	Exact bool
	// FromPrior samples from p(h|x) even if the model has a recognition network.
	FromPrior bool
	// Known, if given, has the shape of Y, with 1 for each value that is seen and 0 for each that
	// is missing. Missing values are integrated out. Samples then come from p(h|x), unless the
	// model was trained with [Config.Masks]. A chain draws each missing output 256 times if a seen one depends on it.
	Known *mat.Dense
}

// A Posterior describes p(h|x, y). Each field has a row or an entry for each case.
type Posterior struct {
	// Units is the probability that each stochastic unit is on, the lowest layer's first. These are
	// the paper's features. It is nil for a net that has none.
	Units *mat.Dense
	// Mean is the posterior mean of the output's mean: y without its noise, and with its missing values filled in.
	Mean *mat.Dense
	// EffectiveSamples is (Σw)²/Σw²: how many of the states carry the weight.
	EffectiveSamples []float64
}

// LogLikelihood returns the mean of log p(y|x) over the cases, in nats and the data's own units.
//
// The standard error is over the cases, and so includes the sampling's noise. Eq. 3 is unbiased for
// p, so its logarithm errs low; a warning says when few samples carry the weight.
func (m *Model) LogLikelihood(ctx context.Context, data learn.Pairs, how Inference) (learn.Estimate, error) {
	if m.isChain() {
		return m.chainLogLikelihood(ctx, data, how)
	}
	cases, err := m.standardCases(data, how.Known)
	if err != nil {
		return learn.Estimate{}, err
	}
	sums, err := m.infer(ctx, cases, how, false)
	if err != nil {
		return learn.Estimate{}, err
	}
	var warnings []string
	if !m.arch.isExact(how) && fewCarryTheWeight(sums.effective) {
		warnings = append(warnings, "fewer than two samples carry the weight in most cases, so this is a lower bound that more samples may raise")
	}
	estimate, err := m.fit.LogLikelihood(sums.logLikelihood.Values, cases, warnings...)
	m.fit.WarnOfOverfitting(&estimate, cases)
	return estimate, err
}

// isExact reports whether every state is visited.
func (a *architecture) isExact(how Inference) bool {
	return how.Exact || a.allUnits() == 0 || ((a.Enumerated || a.allUnits() <= cheapUnits) && how.Samples == 0 && how.Temperatures == 0)
}

// recognises reports whether samples come from the recognition network.
func (a *architecture) recognises(cases regress.Cases, how Inference) bool {
	return a.Recognition > 0 && !how.FromPrior && (cases.Known.Values == nil || a.Masked)
}

// fewCarryTheWeight reports whether most cases have fewer than two effective samples.
func fewCarryTheWeight(effective array.Array) bool {
	counts := slices.Sorted(slices.Values(effective.Values))
	return counts[len(counts)/2] < fewEffective
}

// LogProb is LogLikelihood with the default Inference, for [learn.LogProber].
func (m *Model) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data, Inference{})
}

// Posterior infers the hidden units from x and y, by the importance weights of eq. 7. With
// Temperatures it averages the annealed samples, equally.
func (m *Model) Posterior(ctx context.Context, data learn.Pairs, how Inference) (Posterior, error) {
	if m.isChain() {
		return m.chainPosterior(ctx, data, how)
	}
	cases, err := m.standardCases(data, how.Known)
	if err != nil {
		return Posterior{}, err
	}
	sums, err := m.infer(ctx, cases, how, true)
	if err != nil {
		return Posterior{}, err
	}
	if !array.Finite(sums.logLikelihood, sums.effective, sums.states, sums.mean) {
		return Posterior{}, errors.New("a case lies too far from the training data for its posterior to be computed: check its units")
	}
	p := Posterior{EffectiveSamples: sums.effective.Values}
	if m.arch.allUnits() > 0 {
		p.Units = sums.states.Matrix()
	}
	p.Mean, err = m.arch.Coding.Restore(sums.mean, data.X)
	return p, err
}

func (m *Model) infer(ctx context.Context, cases regress.Cases, how Inference, posterior bool) (sums weighted[array.Array], err error) {
	if how.Temperatures != 0 {
		runs, err := m.anneal(ctx, cases, how, array.Array{})
		if err != nil {
			return sums, err
		}
		return runs.summarise(), nil
	}
	a, masked := m.arch, cases.Known.Values != nil
	plan := visits{chunk: chunkSamples, exact: a.isExact(how), posterior: posterior}
	plan.recognise = !plan.exact && a.recognises(cases, how)
	count, err := a.statesToVisit(plan.exact, how.Samples)
	if err != nil {
		return sums, err
	}
	if plan.exact {
		plan.chunk = min(plan.chunk, count)
	}
	width := a.widest()
	if masked {
		width = max(width, a.Coding.Outputs()/4)
	}
	query := regress.Query{Name: fmt.Sprint("weights", plan), Block: blockValues / (plan.chunk * width), Seed: how.Seed, Number: float64(count), Cases: cases}
	results, err := m.fit.Run.Run(ctx, query, func(in regress.Feed) []*Node {
		return flattenWeighted(plan, a.bind(in.Params).sumWeights(plan, in.Batch, in.Number, in.Rand))
	})
	if err != nil {
		return sums, err
	}
	return unflattenWeighted(plan, results), nil
}

// standardCases checks the cases, and returns them in standard units.
func (m *Model) standardCases(data learn.Pairs, known *mat.Dense) (cases regress.Cases, err error) {
	if err := m.ready(); err != nil {
		return cases, err
	}
	if cases, err = m.arch.Coding.Cases(data, known); err != nil {
		return cases, err
	}
	return cases, m.arch.checkOutputs(cases)
}

func (a *architecture) statesToVisit(exact bool, samples int) (int, error) {
	switch err := check.Setting("Samples", &samples, 1000); {
	case err != nil:
		return 0, err
	case exact && a.allUnits() > maxExactUnits:
		return 0, fmt.Errorf("the net has %d stochastic units, and enumeration takes up to %d: sample, or use fewer", a.allUnits(), maxExactUnits)
	case exact:
		return 1 << a.allUnits(), nil
	case samples > maxSamples:
		return 0, fmt.Errorf("%d samples are too many for one call: use up to %d", samples, maxSamples)
	}
	return samples, nil
}
