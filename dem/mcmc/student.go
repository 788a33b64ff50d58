package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A student is a multivariate Student-t: mean + zR, for the frame's R and a standard t vector z.
type student struct {
	mean    []float64
	frame   frame
	freedom float64
}

func (s student) power() float64 { return (s.freedom + float64(len(s.mean))) / 2 }

// logPeak is the log density of z at zero.
func (s student) logPeak() float64 {
	top, _ := math.Lgamma(s.power())
	bottom, _ := math.Lgamma(s.freedom / 2)
	return top - bottom - float64(len(s.mean))*math.Log(math.Pi*s.freedom)/2
}

// whitened returns z for each point.
func (s student) whitened(points [][]float64) [][]float64 {
	z, offset := rowsOf(mat.NewDense(len(points), len(s.mean), nil)), make([]float64, len(s.mean))
	for i, point := range points {
		rowTimes(z[i], floats.SubTo(offset, point, s.mean), s.frame.inverse)
	}
	return z
}

// distances returns ‖z‖² for each point.
func (s student) distances(points [][]float64) []float64 {
	out := make([]float64, len(points))
	for i, z := range s.whitened(points) {
		out[i] = floats.Dot(z, z)
	}
	return out
}

func (s student) logDensities(points [][]float64) []float64 {
	out, peak := s.distances(points), s.logPeak()-s.frame.logVolume()
	for i, distance := range out {
		out[i] = peak - s.power()*math.Log(1+distance/s.freedom)
	}
	return out
}

// draw fills v. z is room for as many values.
func (s student) draw(v, z []float64, rng *rand.Rand) {
	stretch := math.Sqrt(s.freedom / distuv.ChiSquared{K: s.freedom, Src: rng}.Rand())
	for d := range z {
		z[d] = stretch * rng.NormFloat64()
	}
	rowTimes(v, z, s.frame.root)
	floats.Add(v, s.mean)
}

// fitStudent fits the cloud by EM, from heavy tails and the frame's shape.
func fitStudent(c cloud, shape frame) student {
	s, some := student{mean: make([]float64, c.dim()), frame: shape, freedom: 4}, c.thinned(64)
	for d, values := 0, make([]float64, len(some.points)); d < c.dim(); d++ {
		for i, point := range some.points {
			values[i] = point[d]
		}
		s.mean[d] = median(values)
	}
	s.frame = s.frame.scaled(math.Sqrt(median(s.distances(some.points))/float64(c.dim()) + 1e-20))
	return s.refit(c)
}

// refit takes a step of EM (in Kent, Tyler and Vardi's faster form), and then fits the freedom and the size.
// The shape changes only as far as the points demand.
func (s student) refit(c cloud) student {
	z, pulls, shift := s.whitened(c.points), make([]float64, len(c.points)), make([]float64, c.dim())
	for i := range z {
		pulls[i] = c.weights[i] / (s.freedom + floats.Dot(z[i], z[i])) // Far points count for less.
	}
	floats.Scale(1/floats.Sum(pulls), pulls)
	for i := range z {
		floats.AddScaled(shift, pulls[i], z[i])
	}
	for i := range z {
		floats.Sub(z[i], shift)
	}
	next := student{mean: make([]float64, c.dim()), frame: shrunkenScatter(z, pulls, c.count(), c.full).within(s.frame)}
	rowTimes(next.mean, shift, s.frame.root)
	floats.Add(next.mean, s.mean)
	return next.withBestTails(c.thinned(max(200, 4096/c.dim())), c.count())
}

// shrunkenScatter returns the root of the weighted scatter of points that are worth count independent ones. Its log
// variances keep as much of their spread as noise does not explain (James and Stein), so few points give a round frame.
func shrunkenScatter(points [][]float64, weights []float64, count float64, full bool) frame {
	dim := len(points[0])
	variances, noise := make([]float64, dim), 2/count
	var axes *mat.Dense
	if full && count > 2*float64(dim) {
		scatter := mat.NewSymDense(dim, nil)
		for i, point := range points {
			addOuter(scatter.RawSymmetric().Data, point, weights[i])
		}
		if eigen := new(mat.EigenSym); eigen.Factorize(scatter, true) {
			axes, noise = new(mat.Dense), float64(dim+1)/(count-float64(dim))
			eigen.VectorsTo(axes)
			eigen.Values(variances)
		}
	}
	for i := 0; i < len(points) && axes == nil; i++ {
		for d, x := range points[i] {
			variances[d] += weights[i] * x * x
		}
	}
	logs, least := make([]float64, dim), 1e-12*slices.Max(variances)+1e-30
	for d, variance := range variances {
		logs[d] = math.Log(max(variance, least))
	}
	typical, spread := stat.PopMeanVariance(logs, nil)
	kept := max(0, 1-noise/spread)
	for d, x := range logs {
		logs[d] = math.Exp((typical + kept*(x-typical)) / 2)
	}
	return diagonalFrame(logs).along(axes)
}

// addOuter adds weight · xᵀx to the upper triangle of a square matrix.
func addOuter(matrix, x []float64, weight float64) {
	for i := range x {
		row, factor := matrix[i*len(x)+i:(i+1)*len(x)], weight*x[i]
		for j, value := range x[i:] {
			row[j] += factor * value
		}
	}
}

// withBestTails chooses the freedom and the size that fit best. The tails are always somewhat heavier than a
// Gaussian's, and far heavier when the fit rests on few points.
func (s student) withBestTails(c cloud, count float64) student {
	distances, dim := s.distances(c.points), float64(c.dim())
	best, bestSize, bestScore, size := 1.0, 1.0, math.Inf(-1), 1.0
	for s.freedom = max(4, min(8*(dim+2), count/2)); s.freedom >= 1; s.freedom /= 2 {
		for range 4 {
			var sum, total float64
			for i, distance := range distances {
				pull := c.weights[i] / (s.freedom + distance/size)
				sum, total = sum+pull*distance, total+pull
			}
			size = sum/total/dim + 1e-20
		}
		score := floats.Sum(c.weights) * (s.logPeak() - dim/2*math.Log(size))
		for i, distance := range distances {
			score -= c.weights[i] * s.power() * math.Log(1+distance/size/s.freedom)
		}
		if !(score > bestScore) {
			break
		}
		best, bestSize, bestScore = s.freedom, size, score
	}
	return student{s.mean, s.frame.scaled(math.Sqrt(bestSize)), best}
}
