package exercise

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Samplers are judged by the distribution of what they do, so they may use their random numbers in any
// order. Each tolerance is five standard errors or more.

const trials = 10_000

// A transition is one step of a chain.
type transition = func(energy landscape, v []float64, rng *rand.Rand) []float64

func requireCoordinates(got, point []float64) {
	require(len(got) == len(point), "You give %d coordinates for a point that has %d.", len(got), len(point))
}

// requireStandardNormals requires the coordinates of many draws to be independent standard normals.
func requireStandardNormals(subject string, draw func() []float64) {
	columns := make([][]float64, len(draw()))
	for range trials {
		for j, x := range draw() {
			columns[j] = append(columns[j], x)
		}
	}
	for j, column := range columns {
		mean, stdDev := stat.MeanStdDev(column, nil)
		require(math.Abs(mean) < 0.05 && math.Abs(stdDev-1) < 0.04,
			"%s have the mean %.2f and the standard deviation %.2f in coordinate %d. Every coordinate needs a fresh standard normal draw.", subject, mean, stdDev, j+1)
		for _, other := range columns[:j] {
			require(math.Abs(stat.Correlation(column, other, nil)) < 0.05, "%s are correlated. Each coordinate needs its own random number.", subject)
		}
		for rank, x := range slices.Sorted(slices.Values(column)) { // Kolmogorov's test
			require(math.Abs(distuv.UnitNormal.CDF(x)-float64(rank)/trials) < 0.028, "%s are not normal. Use rng.NormFloat64.", subject)
		}
	}
}

// requireMetropolisRule counts the moves from one point, around which the energy is level at another
// height. The step itself adds extra to the rise in what it must test.
func requireMetropolisRule(step transition, tested string, extra float64) {
	start, rng := []float64{0.5, -1, 2}, newRand(2)
	share := func(level, rise float64) (moved float64) {
		energy := func(v []float64) float64 {
			if slices.Equal(v, start) {
				return level
			}
			return level + rise - extra
		}
		for range trials {
			if !slices.Equal(step(energy, start, rng), start) {
				moved++
			}
		}
		return moved / trials
	}
	for _, rise := range []float64{-1, 0.5, 2} {
		got, want := share(1.3, rise), min(1, math.Exp(-rise))
		require(got < 1 || want == 1 || extra > 0, "Your chain never stays, even when the %s rises by %g. After a rejection, return the old point and do not try again.", tested, rise)
		require(math.Abs(got-want) <= 5*math.Sqrt(want*(1-want)/trials),
			"When the %s changes by %+g, your chain moves %.0f%% of the time, and the rule says %.0f%%.", tested, rise, 100*got, 100*want)
	}
	require(math.Abs(share(1000, 1)-1/math.E) < 0.025, "The rule is right, but large energies make it 0/0. Subtract them before you exponentiate.")
}

// whitened maps the density of tilted to N(0, I).
func whitened(v []float64) (float64, float64) { return v[0] - 1, v[1] + v[0]/2 }

// tilted is the energy of a Gaussian in the plane, with no symmetry about the origin or an axis.
func tilted(v []float64) float64 {
	a, b := whitened(v)
	return (a*a + b*b) / 2
}

func slopeOfTilted(v []float64) []float64 {
	a, b := whitened(v)
	return []float64{a + b/2, b}
}

// requireExactChain runs a chain on tilted, and compares its first and second moments.
func requireExactChain(step transition, advice string) {
	const draws = 100_000
	v, rng := []float64{1.3, -0.2}, newRand(3)
	var moments [5]float64
	for range draws {
		v = step(tilted, v, rng)
		a, b := whitened(v)
		for i, term := range [5]float64{a, b, a*a - 1, b*b - 1, a * b} {
			moments[i] += term / draws
		}
	}
	require(every(moments[:], func(gap float64) bool { return math.Abs(gap) < 0.08 }),
		"On a Gaussian your chain does not have the right means and covariances. %s", advice)
	path := func() []float64 {
		v, rng := []float64{1.3, -0.2}, newRand(4)
		for range 100 {
			v = step(tilted, v, rng)
		}
		return v
	}
	first, second := path(), path()
	require(slices.Equal(first, second), "The same seed gives two different chains. Take all your random numbers from rng.")
}
