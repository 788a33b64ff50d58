package fig

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// maxChains is how many chains a plot can tell apart by colour.
const maxChains = 6

// Trace plots Markov chains against time. draws has a column for each chain, as Chains.Trace in
// package mcmc returns it. The first six chains are drawn.
func Trace(title, quantity string, draws *mat.Dense) *Plot {
	p := New(title, "draw", quantity)
	if draws == nil || draws.IsEmpty() {
		return p.fail(errNoDraws)
	}
	length, chains := draws.Dims()
	for chain := range min(chains, maxChains) {
		p.Line("", Span(1, float64(length), length), Col(draws, chain))
	}
	return p
}

// Ranks plots, for each of the first six chains, a histogram of its draws' ranks among those of all
// the chains (Vehtari et al., 2021). Chains that agree follow the dashed line. draws is as for [Trace].
func Ranks(title, quantity string, draws *mat.Dense) *Plot {
	p := New(title, fmt.Sprintf("rank of %s among all draws, %%", quantity), "share of the chain's draws")
	if draws == nil || draws.IsEmpty() {
		return p.fail(errNoDraws)
	}
	const bins = 10
	var edges []float64
	for bin := range bins {
		edges = append(edges, 100*float64(bin)/bins, 100*float64(bin+1)/bins)
	}
	highest := 0.5 // A narrower range would make mere noise look like disagreement.
	for _, shares := range rankShares(draws, bins)[:min(draws.RawMatrix().Cols, maxChains)] {
		var heights []float64
		for _, share := range shares {
			heights = append(heights, share, share)
		}
		p.Line("", edges, heights)
		highest = max(highest, 1.05*floats.Max(shares))
	}
	return p.Reference("", []float64{0, 100}, []float64{1.0 / bins, 1.0 / bins}).YRange(0, highest)
}

var errNoDraws = errors.New("there are no draws: pass a matrix with a column for each chain")

// rankShares returns each chain's histogram of pooled ranks. Ties share their middle rank.
func rankShares(draws *mat.Dense, bins int) [][]float64 {
	length, chains := draws.Dims()
	pooled := mat.DenseCopyOf(draws).RawMatrix().Data
	slices.Sort(pooled)
	shares := make([][]float64, chains)
	for chain := range shares {
		shares[chain] = make([]float64, bins)
		for _, v := range Col(draws, chain) {
			below, _ := slices.BinarySearch(pooled, v)
			upTo := sort.Search(len(pooled), func(i int) bool { return pooled[i] > v })
			shares[chain][min(bins-1, (below+upTo)*bins/(2*len(pooled)))] += 1 / float64(length)
		}
	}
	return shares
}
