package inverse

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// These are tasks of Lueckmann et al., "Benchmarking Simulation-Based Inference" (2021).

func box(count int, half float64) (parameters []Parameter) {
	for k := range count {
		parameters = append(parameters, Uniform(fmt.Sprint("θ", k+1), -half, half))
	}
	return parameters
}

// crescent draws the noise of two moons.
func crescent(rng *rand.Rand) (across, along float64) {
	sin, cos := math.Sincos(math.Pi * (rng.Float64() - 0.5))
	radius := 0.1 + 0.01*rng.NormFloat64()
	return radius*cos + 0.25, radius * sin
}

// TwoMoons has a posterior of two thin crescents.
func TwoMoons() Problem {
	return Problem{"two moons", box(2, 1), func(θ []float64, rng *rand.Rand) ([]float64, error) {
		across, along := crescent(rng)
		return []float64{across - math.Abs(θ[0]+θ[1])/math.Sqrt2, along + (θ[1]-θ[0])/math.Sqrt2}, nil
	}}
}

// TwoMoonsPosterior returns exact draws for an observation, one a row. Given its noise, the simulator can be run
// backwards, with a constant Jacobian.
func TwoMoonsPosterior(observation []float64, count int, seed uint64) (*mat.Dense, error) {
	if len(observation) != 2 || count < 1 || count > mostDraws {
		return nil, fmt.Errorf("%d draws were asked for, of an observation with %d values: give two values, and ask for 1 to %d", count, len(observation), mostDraws)
	}
	rng, draws := rand.New(rand.NewPCG(seed, 0)), mat.NewDense(count, 2, nil)
	for kept, tries := 0, 0; kept < count; tries++ {
		if tries > 1e6+1e4*kept {
			return nil, fmt.Errorf("two moons all but never gives the observation %v", observation)
		}
		across, along := crescent(rng)
		size, difference := across-observation[0], observation[1]-along
		sum := math.Copysign(size, rng.Float64()-0.5)
		if a, b := (sum-difference)/math.Sqrt2, (sum+difference)/math.Sqrt2; size >= 0 && max(math.Abs(a), math.Abs(b)) < 1 {
			draws.SetRow(kept, []float64{a, b})
			kept++
		}
	}
	return draws, nil
}

// GaussianMixture has a posterior with a sharp peak on a broad one.
func GaussianMixture() Problem {
	return Problem{"Gaussian mixture", box(2, 10), func(θ []float64, rng *rand.Rand) ([]float64, error) {
		deviation := []float64{1, 0.1}[rng.IntN(2)]
		return []float64{θ[0] + deviation*rng.NormFloat64(), θ[1] + deviation*rng.NormFloat64()}, nil
	}}
}

// SLCP has a simple likelihood and a complex posterior, with four modes in five dimensions. An observation is four points of
// a Gaussian in the plane, whose mean is (θ1, θ2), whose standard deviations are θ3² and θ4², and whose correlation is tanh θ5.
func SLCP() Problem {
	return Problem{"SLCP", box(5, 3), func(θ []float64, rng *rand.Rand) (x []float64, _ error) {
		const jitter = 1e-6 // on each variance
		first, second := θ[2]*θ[2], θ[3]*θ[3]
		a := math.Sqrt(first*first + jitter) // The covariance's Cholesky factor is [a 0; b c].
		b := math.Tanh(θ[4]) * first * second / a
		c := math.Sqrt(second*second + jitter - b*b)
		for range 4 {
			u, v := rng.NormFloat64(), rng.NormFloat64()
			x = append(x, θ[0]+a*u, θ[1]+b*u+c*v)
		}
		return x, nil
	}}
}
