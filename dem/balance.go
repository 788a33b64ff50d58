package dem

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/mixture"
	"github.com/manymodes/manymodes/learn"
)

// On the quadratic, training can leave far clusters with the wrong weights: jumps between them may be refused, and score
// matching cannot see those weights at all. A balanced model adds a constant to the energy of each cluster, by way of
// the responsibilities r_k of its guide, which it keeps as its base:
//
//	F(v) = vᵀv/σ² + H(v) − bᵀv − log Σ_k r_k(v) exp(c_k)/w_k,   for the guide's weights w_k

// maxImbalance is the divergence, in nats, of a model's shares from the data's that is left alone. Two even shares may be 0.03 off.
const maxImbalance = 0.002

// balanceEnergy is the last term of F, [n].
func balanceEnergy(b *base[*g.Node], v *g.Node) *g.Node {
	logResponsibilities := g.LogSoftmax(mixture.LogJoint(b.mixture, v), 1)
	return g.Neg(ops.LogSumExp(g.Add(logResponsibilities, g.Sub(b.offsets, b.mixture.LogWeights)), 1))
}

// unbalanced returns a model as its training left it.
func (m *Model) unbalanced() *Model {
	if m == nil || !m.arch.Balanced {
		return m
	}
	a, p := m.arch, m.params
	a.Balanced, a.Components, a.Diagonal, a.Temperatures, p.base = false, 0, false, 0, nil
	return m.with(a, p)
}

// balanced returns the same density, unless the data has far clusters to which it gives the wrong shares.
func (f *fitter) balanced(ctx context.Context, m *Model) (*Model, error) {
	if m.params.base != nil || len(f.mixture) < 2 {
		return m, nil
	}
	guide := f.mixture.Rounded()
	members, _, err := guide.Assign(ctx, f.data.Matrix())
	clusters := mixture.Clusters(members)
	if err != nil || len(clusters) < 2 {
		return m, err
	}
	shares := dataShares(members)
	trial, err := m.onGuide(ctx, guide, shares, f.Seed)
	if err == nil {
		trial, err = trial.weighed(ctx, f.Seed)
	}
	if err != nil {
		return nil, err
	}
	logMasses := floats.SubTo(make([]float64, len(guide)), logarithms(shares), trial.params.base.offsets.Values)
	floats.Add(logMasses, guide.LogWeights())
	offsets, wanted, found := guide.LogWeights(), make([]float64, len(clusters)), make([]float64, len(clusters))
	for i, cluster := range clusters {
		wanted[i], found[i] = floats.Sum(picked(shares, cluster)), floats.LogSumExp(picked(logMasses, cluster))
		for _, k := range cluster {
			offsets[k] += math.Log(wanted[i]) - found[i]
			shares[k] = math.Max(1e-9, wanted[i]*math.Exp(logMasses[k]-found[i]))
		}
	}
	m, earlier := m.with(m.arch, m.params), m.Warnings()
	m.warn(ctx, trial.history.Warnings) // An unsure weighing cannot vouch for the shares, whether or not it changes them.
	m.history.Warnings = slices.Concat(earlier, trial.history.Warnings)
	floats.AddConst(-floats.LogSumExp(found), found)
	if -stat.Entropy(wanted)-floats.Dot(wanted, found) < maxImbalance {
		return m, nil
	}
	next, err := m.onGuide(ctx, guide, shares, f.Seed)
	if err != nil {
		return nil, err
	}
	next.params = withOffsets(next.params, array.Array{Dims: []int{1, len(guide)}, Values: offsets}.Rounded())
	next.arch.Temperatures, next.history.Seconds = trial.arch.Temperatures, trial.Seconds()
	learn.Report(ctx, learn.Progress{Task: m.String(), Note: fmt.Sprintf("%v gave the data's %d far clusters the wrong shares, so a constant "+
		"was added to the energy of each. For eq. 4 alone, set Components to 1.", m, len(clusters))})
	return next, nil
}

func picked(values []float64, which []int) (some []float64) {
	for _, k := range which {
		some = append(some, values[k])
	}
	return some
}

// onGuide returns the same density in the balanced form, with its chains sorted among the components by those shares.
func (m *Model) onGuide(ctx context.Context, guide mixture.Mixture, shares []float64, seed uint64) (*Model, error) {
	members, _, err := guide.Assign(ctx, m.chains.Matrix())
	if err != nil {
		return nil, err
	}
	a, p := m.arch, m.params
	a.Balanced, a.Components, a.Diagonal = true, len(guide), guide[0].Root.RawMatrix().Rows < a.Dim
	p.base = newBase(guide, array.Array{Dims: []int{1, len(guide)}, Values: slices.Clone(shares)}.Rounded())
	components, _ := allot(p.base.shares.Values, max(len(guide), m.chains.Dims[0]))
	next, rng := m.with(a, p), rand.New(rand.NewPCG(seed, 9))
	next.chains = array.Zeros(len(components), a.Dim)
	for i, k := range components {
		chain := guide[k].At(array.Normal(rng, 1, a.Dim).Values)
		if own := members[k]; own.Count() > 0.5 {
			chain = m.chains.Matrix().RawRowView(own.Draw(rng))
		}
		next.chains.Matrix().SetRow(i, chain)
	}
	next.chains = next.chains.Rounded()
	return next, nil
}
