package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A student is a multivariate Student-t with a diagonal scale matrix.
type student struct {
	mean, variance []float64 // the location, and the squares of the scales
	freedom        float64
}

const minFreedom, maxFreedom = 1, 256

func (s student) power() float64 { return (s.freedom + float64(len(s.mean))) / 2 }

// logPeak is the log density at the mean.
func (s student) logPeak() float64 {
	top, _ := math.Lgamma(s.power())
	bottom, _ := math.Lgamma(s.freedom / 2)
	peak := top - bottom
	for _, variance := range s.variance {
		peak -= math.Log(math.Pi*s.freedom*variance) / 2
	}
	return peak
}

// distance is the squared Mahalanobis distance.
func (s student) distance(u []float64) (sum float64) {
	for d, x := range u {
		sum += (x - s.mean[d]) * (x - s.mean[d]) / s.variance[d]
	}
	return sum
}

func (s student) logDensities(points [][]float64) []float64 {
	out, peak := make([]float64, len(points)), s.logPeak()
	for i, u := range points {
		out[i] = peak - s.power()*math.Log(1+s.distance(u)/s.freedom)
	}
	return out
}

func (s student) draw(u []float64, rng *rand.Rand) {
	stretch := math.Sqrt(s.freedom / distuv.ChiSquared{K: s.freedom, Src: rng}.Rand())
	for d := range u {
		u[d] = s.mean[d] + stretch*math.Sqrt(s.variance[d])*rng.NormFloat64()
	}
}

// fitStudent fits points by EM.
func fitStudent(points [][]float64) student {
	dim := len(points[0])
	s := student{mean: points[0], variance: slices.Repeat([]float64{math.MaxFloat32}, dim), freedom: 4}
	weights := slices.Repeat([]float64{1}, len(points))
	for range 6 {
		s = s.refit(points, weights)
	}
	return s
}

// refit takes one step of EM on weighted points, and halves or doubles the freedom if that fits
// better. With few points the scales lean towards one another, and the tails stay heavy.
func (s student) refit(points [][]float64, weights []float64) student {
	var near [][]float64
	var counts, pulls []float64
	for i, u := range points {
		if weights[i] > 1e-3 {
			near, counts = append(near, u), append(counts, weights[i])
			pulls = append(pulls, weights[i]/(s.freedom+s.distance(u))) // Far points count for less.
		}
	}
	count := floats.Sum(counts)
	if count < 2 {
		return s
	}
	floats.Scale(1/floats.Sum(pulls), pulls)
	next := student{mean: make([]float64, len(s.mean)), variance: make([]float64, len(s.mean)), freedom: s.freedom}
	for i, u := range near {
		floats.AddScaled(next.mean, pulls[i], u)
	}
	for i, u := range near {
		for d, x := range u {
			next.variance[d] += pulls[i] * (x - next.mean[d]) * (x - next.mean[d])
		}
	}
	logs := make([]float64, len(s.mean))
	for d, variance := range next.variance {
		logs[d] = math.Log(max(variance*(count+1)/(count-1), 1e-20))
	}
	// James-Stein: the scales keep as much of their spread as the noise in them does not explain.
	typical, spread := stat.PopMeanVariance(logs, nil)
	kept := max(0, 1-2/count/spread)
	for d, x := range logs {
		next.variance[d] = math.Exp(typical + kept*(x-typical))
	}

	best, score := next, math.Inf(-1)
	for _, factor := range []float64{0.5, 1, 2} {
		next.freedom = max(minFreedom, min(s.freedom*factor, maxFreedom, max(4, count/2)))
		if fit := floats.Dot(next.logDensities(near), counts); fit > score {
			best, score = next, fit
		}
	}
	return best
}

// towards moves the location and the scales a share of the way to another's.
func (s student) towards(other student, share float64) student {
	out := student{mean: make([]float64, len(s.mean)), variance: make([]float64, len(s.mean)), freedom: s.freedom}
	for d := range s.mean {
		out.mean[d] = (1-share)*s.mean[d] + share*other.mean[d]
		out.variance[d] = (1-share)*s.variance[d] + share*other.variance[d]
	}
	return out
}
