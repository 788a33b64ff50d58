package exercise

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

type (
	landscape = func([]float64) float64
	roller    = func(v, p []float64) ([]float64, []float64)
)

// bowl is the energy of N(0, I). Its gradient is slices.Clone.
func bowl(v []float64) float64 { return floats.Dot(v, v) / 2 }

func checkAcceptance(f func(current, proposed float64) float64) {
	down, up := f(3, 1), f(1, 3)
	require(!(up > down), "You favour moves uphill. A higher energy means a lower density.")
	require(down <= 1, "For a move downhill you return %.3g, and a probability cannot exceed 1.", down)
	require(up > 0, "You never accept a move uphill, so the chain would stop at the first minimum.")
	requireEqual([]float64{down, up, f(-1, -0.5), f(2, 2)}, []float64{1, math.Exp(-2), math.Exp(-0.5), 1})
	require(near(f(1000, 1001), math.Exp(-1)), "The formula is right, but large energies make it 0/0. Subtract them before you exponentiate.")
}

// requireStandardNormal runs a chain in the bowl. Its tolerance is over five standard errors.
func requireStandardNormal(step func(v []float64) []float64, advice string) {
	const draws = 200_000
	v, firsts, stays := []float64{0.3, -0.2}, make([]float64, draws), 0
	for i := range firsts {
		before := slices.Clone(v)
		next := step(v)
		require(len(next) == len(v), "You return %d coordinates for a point that has %d.", len(next), len(v))
		require(slices.Equal(v, before), "You changed the caller's point, so a rejection could not go back to it. Work on a copy.")
		if slices.Equal(next, v) {
			stays++
		}
		v, firsts[i] = next, next[0]
	}
	require(stays < draws, "Your chain never moves.")
	require(stays > 0, "Your chain never stays where it is. After a rejection, return the old point and do not try again.")
	mean, variance := stat.MeanVariance(firsts, nil)
	require(math.Abs(mean) < 0.05 && math.Abs(variance-1) < 0.06,
		"On a standard normal your chain has the mean %.2g and the variance %.3g, and not 0 and 1. %s", mean, variance, advice)
}

func checkMetropolisStep(f func(landscape, []float64, float64, *rand.Rand) []float64) {
	rng := newRand(1)
	requireStandardNormal(func(v []float64) []float64 { return f(bowl, v, 1.5, rng) }, "Check the sign in the test, and that the proposal is symmetric.")
	var across, up []float64
	for range 5000 {
		moved := f(func([]float64) float64 { return 0 }, []float64{0, 0}, 0.3, rng)
		across, up = append(across, moved[0]), append(up, moved[1])
	}
	for _, moves := range [][]float64{across, up} {
		stdDev := stat.StdDev(moves, nil)
		require(math.Abs(stdDev-0.3) < 0.03, "On flat ground with ε = 0.3, a coordinate's moves have the standard deviation %.2g. It should be ε.", stdDev)
	}
	require(math.Abs(stat.Correlation(across, up, nil)) < 0.1, "Your moves all lie along one line. Each coordinate needs its own random number.")
}

func checkLeapfrog(f func(field, []float64, []float64, float64) ([]float64, []float64)) {
	v, p := []float64{1, -2}, []float64{0.5, 0.25}
	endV, endP := f(slices.Clone, v, p, 0.3)
	require(len(endV) == 2 && len(endP) == 2, "Return the new position and the new momentum, each as long as v.")
	require(slices.Equal(v, []float64{1, -2}) && slices.Equal(p, []float64{0.5, 0.25}), "You changed the caller's slices. Work on copies.")
	require(endP[0] < p[0], "Your ball speeds up as it climbs. The force is the negative of the slope.")
	back, _ := f(slices.Clone, endV, mapped(endP, -1, 0), 0.3)
	require(same(back, v), "Your step is not reversible: with the momentum flipped, it does not lead back to its start. "+
		"It needs half a kick at the old position and half a kick at the new.")
	wantV, wantP := leapfrog(slices.Clone, v, p, 0.3)
	requireEqual(slices.Concat(endV, endP), slices.Concat(wantV, wantP))
}

func checkHMCStep(f func(landscape, roller, []float64, *rand.Rand) []float64) {
	rng, momenta := newRand(1), map[float64]bool{}
	roll := func(v, p []float64) ([]float64, []float64) {
		momenta[p[0]] = true
		return leapfrog(slices.Clone, v, p, 1.3) // So coarse that only the test keeps the chain exact.
	}
	for range 10 {
		f(bowl, roll, []float64{1, 1}, rng)
	}
	require(len(momenta) >= 10, "Each transition must draw a fresh momentum, and pass it to roll.")
	requireStandardNormal(func(v []float64) []float64 { return f(bowl, roll, v, rng) },
		"The test must compare the total energy, F(v) + ½‖p‖², before and after.")
}

func checkLogMeanExp(f func([]float64) float64) {
	logW := []float64{0, 1, 5}
	got, want := f(slices.Clone(logW)), logMeanExp(logW)
	require(!near(got, 2), "This is the mean of the logarithms, which is always too low. Average the weights themselves.")
	require(!near(got, want+math.Log(3)), "This is the logarithm of the sum. Divide by the number of weights.")
	requireEqual([]float64{got}, []float64{want})
	require(near(f(mapped(logW, 1, 1000))-1000, want) && near(f(mapped(logW, 1, -1000))+1000, want),
		"The formula is right, but exp overflows or underflows when the logarithms are near ±1000.")
}

func checkAnneal(f func(base, target landscape, move func([]float64, float64) []float64, v, βs []float64) float64) {
	var visited []float64
	target := func(v []float64) float64 { return 3 * bowl(v) }
	move := func(v []float64, β float64) []float64 {
		visited = append(visited, β)
		return mapped(v, 1, 1)
	}
	βs := []float64{0, 0.1, 0.4, 1}
	got := f(bowl, target, move, []float64{1}, βs) // F₀ − F is −v², and the run stands at 1, 2 and 3.
	const want, afterMoving = -(0.1*1 + 0.3*4 + 0.6*9), -(0.1*4 + 0.3*9 + 0.6*16)
	require(same(visited, βs[1:]) || same(visited, βs[1:3]), "With βs = %v you move at β = %v. Move once at each new β.", βs, visited)
	require(!near(got, -want), "The sign is wrong. The weight should grow where the target's energy is below the base's.")
	require(!near(got, afterMoving), "You add to the weight after the move. Add to it before, or the estimate is biased.")
	require(!near(got, -1), "Your run stays at its start. Keep the point that move returns.")
	requireEqual([]float64{got}, []float64{want})
}

func checkMeanGain(f func(ours, theirs []float64) (float64, float64)) {
	mean, stdErr := f([]float64{11, 22, 33, 46}, []float64{10, 20, 30, 40})
	stdDev := math.Sqrt(14.0 / 3)
	require(near(mean, 3), "For gains of 1, 2, 3 and 6 you return the mean %.3g.", mean)
	require(!near(stdErr, stdDev), "This is the spread of the gains. The error of their mean is smaller, by the root of their number.")
	require(!near(stdErr, math.Sqrt(14.0/4)/2), "With few seeds it matters that the variance divides by n − 1, and not by n.")
	require(!(stdErr > stdDev), "Your error includes the variation that both methods share. Subtract seed by seed first.")
	requireEqual([]float64{stdErr}, []float64{stdDev / 2})
}
