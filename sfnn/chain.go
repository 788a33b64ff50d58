package sfnn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// fitChain gives each output a net, which also sees the outputs before it. Given y the nets are independent, so each
// is trained, stopped and scored alone. The chain's stochastic units are theirs in turn.
func fitChain(ctx context.Context, cfg Config, data learn.Pairs) (*Model, error) {
	c, err := regress.NewChain(data)
	if err != nil {
		return nil, err
	}
	if cfg.Validation.X != nil || cfg.Validation.Y != nil {
		if _, err := c.Coding.Cases(cfg.Validation, nil); err != nil {
			return nil, fmt.Errorf("in Validation, %w", err)
		}
	}
	of := func(j int, shared Config) Config {
		shared.Chain, shared.Validation = false, c.Cases(j, cfg.Validation)
		return shared
	}
	t, err := newTrainer(of(0, cfg), c.Cases(0, data)) // Its defaults serve every link, so that one Config describes them all.
	if err != nil {
		return nil, err
	}
	if err := c.Fit(ctx, data, func(ctx context.Context, j int, cases learn.Pairs) (regress.Link, error) {
		return Fit(ctx, of(j, t.cfg), cases)
	}); err != nil {
		return nil, err
	}
	t.cfg.Chain = true
	return chained(c, t.cfg.record()), nil
}

// chained returns the model of a chain that has its links. Its curves are their sums, with each held at its last value once it has stopped.
func chained(c *regress.Chain, settings *record) *Model {
	h := train.History{Warnings: c.Warnings()}
	for _, link := range regress.LinksOf[*Model](c) {
		if h.Step, h.Seconds = max(h.Step, link.Step()), h.Seconds+link.Seconds(); h.Curves == nil {
			h.Curves = link.Curves()
			continue
		}
		for k, own := range link.Curves()[:min(len(h.Curves), len(link.fit.History.Curves))] {
			sum := h.Curves[k]
			if len(own.Values) > len(sum.Values) {
				own, sum = sum, own
			}
			for i := 0; i < len(sum.Values) && len(own.Values) > 0; i++ {
				sum.Values[i] += own.Values[min(i, len(own.Values)-1)]
			}
			h.Curves[k] = sum
		}
	}
	return &Model{chain: c, settings: settings, fit: regress.Fitted{Coding: c.Coding, History: h, Run: regress.NewEvaluator(nil)}}
}

func (m *Model) isChain() bool { return m != nil && m.chain != nil }

// Links returns the net of each output, whose inputs are x and the outputs before it. A model that is no chain is its own only link.
func (m *Model) Links() []*Model {
	if m.isChain() {
		return regress.LinksOf[*Model](m.chain)
	}
	return []*Model{m}
}

// PredictNext returns a chain's distribution of one output, given x and the columns of y before it. earlier is nil for the first.
func (m *Model) PredictNext(ctx context.Context, x, earlier *mat.Dense) (predict.Prediction, error) {
	if !m.isChain() {
		return predict.Prediction{}, errors.Join(m.ready(), errors.New("the model is no chain: use Predict"))
	}
	return m.chain.PredictNext(ctx, x, earlier)
}

func (m *Model) chainSnapshots() (models []*Model) {
	var each [][]*Model
	for _, link := range m.Links() {
		each = append(each, link.Snapshots())
	}
	for k := range slices.MaxFunc(each, func(a, b []*Model) int { return len(a) - len(b) }) {
		then := &regress.Chain{Coding: m.chain.Coding}
		for _, snapshots := range each {
			then.Links = append(then.Links, snapshots[min(k, len(snapshots)-1)])
		}
		models = append(models, chained(then, m.settings))
	}
	return models
}

// ofLink returns how link j is to infer. The chain itself deals with missing values.
func (how Inference) ofLink(j int) Inference {
	how.Seed, how.Known = regress.LinkSeed(how.Seed, j), nil
	return how
}

func (m *Model) chainLogLikelihood(ctx context.Context, data learn.Pairs, how Inference) (learn.Estimate, error) {
	return m.chain.LogLikelihood(ctx, data, how.Known, how.Seed, func(j int, cases learn.Pairs) (learn.Estimate, error) {
		return m.Links()[j].LogLikelihood(ctx, cases, how.ofLink(j))
	})
}

// chainPosterior averages the links' posteriors over draws of the missing outputs, by their importance weights.
func (m *Model) chainPosterior(ctx context.Context, data learn.Pairs, how Inference) (p Posterior, err error) {
	c := m.chain
	filled, err := c.Fill(ctx, data, how.Known, true, how.Seed)
	if err != nil {
		return p, err
	}
	var units, mean *mat.Dense
	effective := slices.Repeat([]float64{math.Inf(1)}, filled.Len())
	logWeights, _, err := c.LogWeights(filled, func(j int, cases learn.Pairs) (learn.Estimate, error) {
		own, err := m.Links()[j].Posterior(ctx, cases, how.ofLink(j))
		if err != nil {
			return learn.Estimate{}, err
		}
		if mean = regress.Beside(mean, own.Mean); own.Units != nil {
			units = regress.Beside(units, own.Units)
		}
		for i, count := range own.EffectiveSamples {
			effective[i] = min(effective[i], count)
		}
		return m.Links()[j].LogLikelihood(ctx, cases, how.ofLink(j))
	})
	if err != nil {
		return p, err
	}
	average := func(rows *mat.Dense) *mat.Dense {
		if rows == nil {
			return nil
		}
		out := mat.NewDense(data.Len(), rows.RawMatrix().Cols, nil)
		for i, from := range filled.Starts[:data.Len()] {
			own := logWeights[from:filled.Starts[i+1]]
			total := floats.LogSumExp(own)
			for k, logWeight := range own {
				floats.AddScaled(out.RawRowView(i), math.Exp(logWeight-total), rows.RawRowView(from+k))
			}
		}
		return out
	}
	return Posterior{average(units), average(mean), average(mat.NewDense(len(effective), 1, effective)).RawMatrix().Data}, nil
}

func (m *Model) chainDecode(ctx context.Context, x, units *mat.Dense) (*mat.Dense, error) {
	each := m.Links()[0].arch.allUnits()
	if err := check.Matrix("units", units, each*len(m.chain.Links)); err != nil {
		return nil, err
	}
	return m.chain.Walk(x, func(j int, inputs *mat.Dense) (*mat.Dense, error) {
		return m.Links()[j].Decode(ctx, inputs, mat.DenseCopyOf(units.Slice(0, units.RawMatrix().Rows, j*each, (j+1)*each)))
	})
}

// eachLink asks every link about cases that lack no output.
func eachLink[R any](c *regress.Chain, data learn.Pairs, known *mat.Dense, ask func(j int, link *Model, cases learn.Pairs) (R, error)) (answers []R, err error) {
	cases, err := c.Coding.Cases(data, known)
	if err == nil && len(cases.Complete()) < cases.Len() {
		err = errors.New("of a chain's methods, only LogLikelihood and Posterior take missing outputs: drop those cases")
	}
	answers = make([]R, len(c.Links))
	for j := 0; j < len(answers) && err == nil; j++ {
		answers[j], err = ask(j, c.Links[j].(*Model), c.Cases(j, data))
	}
	return answers, err
}

// sumOfBrackets adds the links' brackets, case by case.
func sumOfBrackets(links []Bracket, err error) (Bracket, error) {
	sum := func(end func(Bracket) learn.Estimate) learn.Estimate {
		cases, warnings := make([]float64, len(end(links[0]).Cases)), []string(nil)
		for _, link := range links {
			floats.Add(cases, end(link).Cases)
			warnings = regress.Union(warnings, end(link).Warnings)
		}
		total := learn.Mean(cases)
		total.Warnings = warnings
		return total
	}
	if err != nil {
		return Bracket{}, err
	}
	return Bracket{sum(func(b Bracket) learn.Estimate { return b.Lower }), sum(func(b Bracket) learn.Estimate { return b.Upper })}, nil
}

func (m *Model) chainEnumerate(ctx context.Context, data learn.Pairs) (all Enumeration, err error) {
	units := m.Links()[0].arch.allUnits() * len(m.chain.Links)
	if units > maxExactUnits || checkMemory(data.Len(), 1<<units, 8) != nil {
		return all, fmt.Errorf("the chain has %d stochastic units, whose states are too many to list for %d cases: enumerate each of its Links", units, data.Len())
	}
	links, err := eachLink(m.chain, data, nil, func(_ int, link *Model, cases learn.Pairs) (Enumeration, error) { return link.Enumerate(ctx, cases) })
	if err != nil {
		return all, err
	}
	outerSum := func(low, high *mat.Dense) *mat.Dense {
		states := low.RawMatrix().Cols
		sum := mat.NewDense(data.Len(), states*high.RawMatrix().Cols, nil)
		sum.Apply(func(i, k int, _ float64) float64 { return low.At(i, k%states) + high.At(i, k/states) }, sum)
		return sum
	}
	all = links[0]
	for _, link := range links[1:] {
		all = Enumeration{outerSum(all.LogPrior, link.LogPrior), outerSum(all.LogLikelihood, link.LogLikelihood)}
	}
	return all, nil
}

func (m *Model) chainGradients(ctx context.Context, data learn.Pairs, how GradientDraws) (all *mat.Dense, err error) {
	seed := how.Seed
	links, err := eachLink(m.chain, data, nil, func(j int, link *Model, cases learn.Pairs) (*mat.Dense, error) {
		how.Seed = regress.LinkSeed(seed, j)
		return link.Gradients(ctx, cases, how)
	})
	for j := 0; j < len(links) && err == nil; j++ {
		all = regress.Beside(all, links[j])
	}
	return all, err
}
