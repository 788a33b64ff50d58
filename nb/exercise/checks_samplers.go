package exercise

import (
	"math"
	"math/rand/v2"
	"slices"
)

type (
	landscape = func([]float64) float64
	roller    = func(v, p []float64) ([]float64, []float64)
)

func checkAcceptance(f func(current, proposed float64) float64) {
	down, up := f(3, 1), f(1, 3)
	require(!(up > down), "You favour moves uphill. A higher energy means a lower density.")
	require(down <= 1, "For a move downhill you return %.3g, and a probability cannot exceed 1.", down)
	require(up > 0, "You never accept a move uphill, so the chain would stop at the first minimum.")
	for _, energies := range [][2]float64{{3, 1}, {1, 3}, {-1, -0.5}, {-0.5, -1}, {2, 2}, {-0.3, 0.4}, {0.1, -0.2}, {0, 4.5}} {
		requireEqual([]float64{f(energies[0], energies[1])}, []float64{acceptance(energies[0], energies[1])})
	}
	require(same([]float64{f(1000, 1001), f(-1001, -1000), f(1000, 0)}, []float64{1 / math.E, 1 / math.E, 1}),
		"The formula is right, but large energies make it 0/0 or ∞/∞. Subtract them before you exponentiate.")
}

func checkMetropolisStep(f func(landscape, []float64, float64, *rand.Rand) []float64) {
	rng := newRand(1)
	for i, start := range [][]float64{{1, -2, 0.5}, {-3, 0.7}} {
		ε := []float64{0.3, 1.7}[i]
		requireStandardNormals("On flat ground, your moves divided by ε", func() []float64 {
			moved := f(func([]float64) float64 { return 2 }, start, ε, rng)
			requireCoordinates(moved, start)
			require(!slices.Equal(moved, start), "On flat ground every move must be accepted, and your chain stays.")
			move := make([]float64, len(start))
			for i := range move {
				move[i] = (moved[i] - start[i]) / ε
			}
			return move
		})
	}
	step := func(energy landscape, v []float64, rng *rand.Rand) []float64 { return f(energy, v, 1.3, rng) }
	requireMetropolisRule(step, "energy", 0)
	requireExactChain(step, "Test the very point that you return.")
}

func checkLeapfrog(f func(field, []float64, []float64, float64) ([]float64, []float64)) {
	v, p := []float64{1, -2, 0.7}, []float64{0.5, 0.25, -1.1}
	var asked [][]float64
	endV, endP := f(func(at []float64) []float64 {
		if !slices.ContainsFunc(asked, func(old []float64) bool { return slices.Equal(old, at) }) {
			asked = append(asked, slices.Clone(at))
		}
		return slopeOfHills(at)
	}, v, p, 0.3)
	require(len(endV) == len(v) && len(endP) == len(v), "Return the new position and the new momentum, each as long as v.")
	require(len(asked) > 0, "You never call slope. The force comes from the energy's slope at v, and not from v itself.")
	require(len(asked) <= 2, "You ask for the slope at %d points, and a step needs two. Finish each equation for all the coordinates before you begin the next.", len(asked))
	require(endP[0] < p[0], "Your ball speeds up as it climbs. The force is the negative of the slope.")
	back, _ := f(slopeOfHills, endV, mapped(endP, -1, 0), 0.3)
	require(same(back, v), "Your step is not reversible: with the momentum flipped, it does not lead back to its start. "+
		"It needs half a kick at the old position and half a kick at the new.")
	for i, v := range [][]float64{v, normal(1, 5).Values} {
		p, ε := normal(2, len(v)).Values, []float64{0.3, 0.55}[i]
		endV, endP := f(slopeOfHills, v, p, ε)
		wantV, wantP := leapfrog(slopeOfHills, v, p, ε)
		requireEqual(slices.Concat(endV, endP), slices.Concat(wantV, wantP))
	}
}

func checkHMCStep(f func(landscape, roller, []float64, *rand.Rand) []float64) {
	rng := newRand(1)
	for _, start := range [][]float64{{1, -2, 0.5}, {-3, 0.7}} {
		requireStandardNormals("The momenta that you pass to roll", func() []float64 {
			var momenta [][]float64
			end := mapped(start, 1, 1)
			next := f(hills, func(v, p []float64) ([]float64, []float64) {
				require(slices.Equal(v, start), "Roll from the chain's own position, which is roll's first argument.")
				requireCoordinates(p, start)
				momenta = append(momenta, slices.Clone(p))
				return slices.Clone(end), slices.Clone(p)
			}, start, rng)
			require(len(momenta) == 1, "Each transition must draw a fresh momentum, and call roll once. Yours calls it %d times.", len(momenta))
			require(slices.Equal(next, start) || slices.Equal(next, end), "Return either the position at which roll ended, or the old one.")
			return momenta[0]
		})
	}
	for _, kinetic := range []float64{0, 0.9} {
		// Each coordinate of the momentum has a share of the rise in ½‖p‖².
		roll := func(v, p []float64) ([]float64, []float64) {
			faster := make([]float64, len(p))
			for i := range p {
				faster[i] = math.Sqrt(p[i]*p[i] + 2*kinetic/float64(len(p)))
			}
			return mapped(v, 1, 1), faster
		}
		requireMetropolisRule(func(energy landscape, v []float64, rng *rand.Rand) []float64 { return f(energy, roll, v, rng) },
			"total energy, F(v) + ½‖p‖²,", kinetic)
	}
	roll := func(v, p []float64) ([]float64, []float64) {
		return leapfrog(slopeOfTilted, v, p, 1.1) // So coarse that only the test keeps the chain exact.
	}
	requireExactChain(func(energy landscape, v []float64, rng *rand.Rand) []float64 { return f(energy, roll, v, rng) },
		"The test must compare the total energy, F(v) + ½‖p‖², before and after.")
}

func checkLogMeanExp(f func([]float64) float64) {
	logW := []float64{0, 5, 1}
	got, want := f(logW), logMeanExp(logW)
	require(!near(got, 2), "This is the mean of the logarithms, which is always too low. Average the weights themselves.")
	require(!near(got, want+math.Log(3)), "This is the logarithm of the sum. Divide by the number of weights.")
	for _, logW := range [][]float64{logW, normal(1, 7).Values, {-2.5}} {
		requireEqual([]float64{f(logW)}, []float64{logMeanExp(logW)})
	}
	require(near(f(mapped(logW, 1, 1000))-1000, want) && near(f(mapped(logW, 1, -1000))+1000, want),
		"The formula is right, but exp overflows or underflows when the logarithms are near ±1000.")
	require(near(f([]float64{-1000, 1000, 0, -900})-1000, -math.Log(4)),
		"The formula is right, but exp overflows when the logarithms are far apart. It is the largest that you must subtract.")
}

func checkAnneal(f func(base, target landscape, move func([]float64, float64) []float64, v, βs []float64) float64) {
	var visited []float64
	move := func(v []float64, β float64) []float64 {
		visited = append(visited, β)
		return mapped(v, 1-β/2, β)
	}
	start, βs := []float64{1.5, -2}, []float64{0, 0.1, 0.4, 1}
	got := f(tilted, hills, move, start, βs)
	require(same(visited, βs[1:]) || same(visited, βs[1:3]), "With βs = %v you move at β = %v. Move once at each new β.", βs, visited)
	want, afterMoving, v := anneal(tilted, hills, move, start, βs), 0.0, start
	for k := 1; k < len(βs); k++ {
		v = move(v, βs[k])
		afterMoving += (βs[k] - βs[k-1]) * (tilted(v) - hills(v))
	}
	require(!near(got, -want), "The sign is wrong. The weight should grow where the target's energy is below the base's.")
	require(!near(got, afterMoving), "You add to the weight after the move. Add to it before, or the estimate is biased.")
	require(!near(got, tilted(start)-hills(start)), "Your run stays at its start. Keep the point that move returns.")
	requireEqual([]float64{got}, []float64{want})
	start, βs = []float64{-1, 0.3}, []float64{0, 0.3, 0.35, 0.6, 0.9, 1}
	requireEqual([]float64{f(hills, tilted, move, start, βs)}, []float64{anneal(hills, tilted, move, start, βs)})
}

func checkMeanGain(f func(ours, theirs []float64) (float64, float64)) {
	mean, stdErr := f([]float64{11, 22, 33, 46}, []float64{10, 20, 30, 40})
	stdDev := math.Sqrt(14.0 / 3)
	require(near(mean, 3), "For gains of 1, 2, 3 and 6 you return the mean %.3g.", mean)
	require(!near(stdErr, stdDev), "This is the spread of the gains. The error of their mean is smaller, by the root of their number.")
	require(!near(stdErr, math.Sqrt(14.0/4)/2), "With few seeds it matters that the variance divides by n − 1, and not by n.")
	require(!(stdErr > stdDev), "Your error includes the variation that both methods share. Subtract seed by seed first.")
	requireEqual([]float64{stdErr}, []float64{stdDev / 2})
	ours, theirs := normal(1, 7).Values, mapped(normal(2, 7).Values, 1, 3)
	mean, stdErr = f(ours, theirs)
	wantMean, wantErr := meanGain(ours, theirs)
	requireEqual([]float64{mean, stdErr}, []float64{wantMean, wantErr})
}
