package mcmc

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
)

// A sample is the particles of some records, with what is known of each.
type sample struct {
	points         [][]float64
	energies, gaps []float64 // F, and F₀ − F
	logWeights     []float64
	components     []int // of the base, drawn given the point
	held           []bool
}

// clouds returns the points of each of count components, with weights that add up to 1 over all. It flattens the
// weights until a third of the points count, so that a poor run does not narrow the fit.
func (s sample) clouds(count int, full bool) []cloud {
	all, inside := cloud{points: s.points, energies: s.energies, held: s.held}, float64(len(withinSupport(s.logWeights)))
	for power := 1.0; floats.Sum(all.weights) < inside/3; power *= 0.7 {
		all.weights = anneal.Weights(s.logWeights, power)
	}
	floats.Scale(1/floats.Sum(all.weights), all.weights)
	clouds, places := slices.Repeat([]cloud{{full: full}}, count), make(map[[3]float64]int, len(s.points))
	for i, k := range s.components {
		key := [3]float64{float64(k), s.points[i][0], s.energies[i]}
		if place, stuck := places[key]; stuck { // A particle that has not moved counts once.
			clouds[k].weights[place] += all.weights[i]
		} else if all.weights[i] > 0 {
			places[key] = len(clouds[k].points)
			clouds[k].add(all, i)
		}
	}
	return clouds
}

// thinShare is the share of the target's mass at which the base is far thinner than elsewhere. More mass lies beyond it.
func (s sample) thinShare() (share float64) {
	weights, level := anneal.Weights(s.logWeights, 1), s.meanGap()+thinGap
	for i, gap := range s.gaps {
		if gap > level {
			share += weights[i]
		}
	}
	return share / floats.Sum(weights)
}

// meanGap is the mean of F₀ − F under the target. Less log Z, it is the divergence from the target to the base.
func (s sample) meanGap() float64 { return stat.Mean(s.gaps, anneal.Weights(s.logWeights, 1)) }

// last returns the points and weights of the last n particles.
func (s sample) last(n int) sample {
	from := len(s.points) - n
	return sample{points: s.points[from:], energies: s.energies[from:], logWeights: s.logWeights[from:]}
}

// draw returns n equally weighted points.
func (s sample) draw(n int, rng *rand.Rand) *mat.Dense {
	out := mat.NewDense(n, len(s.points[0]), nil)
	for i, row := range anneal.Resample(s.logWeights, n, rng) {
		out.SetRow(i, s.points[row])
	}
	return out
}
