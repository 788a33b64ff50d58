package mixture

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A split parts one component's members in two.
type split struct {
	halves [2]Members
	gain   float64 // in the log-likelihood of all of them; −Inf if they cannot be parted
}

// split tries a cut across the component's longest axis, across the line to its farthest member, which finds a
// small cluster beside a large one, and between its core and its rim, which finds unequal widths.
func (t table) split(c Gaussian, m Members, rng *rand.Rand) split {
	best := split{gain: math.Inf(-1)}
	if m.Count() < 2*leastCount {
		return best
	}
	dim := len(c.Mean)
	offsets := mat.NewDense(len(m.Rows), dim, nil)
	for i, row := range m.Rows {
		floats.SubTo(offsets.RawRowView(i), t.RawRowView(row), c.Mean)
	}
	z, inverse := new(mat.Dense), c.inverse()
	if c.diagonal() {
		z.Apply(func(_, j int, x float64) float64 { return x * inverse.At(0, j) }, offsets)
	} else {
		z.Mul(offsets, inverse)
	}
	radii, reach := make([]float64, len(m.Rows)), make([]float64, len(m.Rows))
	for i := range radii {
		radii[i] = math.Log1p(floats.Norm(z.RawRowView(i), 2))
		reach[i] = radii[i] * m.Weights[i]
	}
	for _, keys := range [][]float64{project(offsets, longestAxis(offsets, m.Weights, rng)), project(z, z.RawRowView(floats.MaxIdx(reach))), radii} {
		s, cut := split{gain: m.Count() * c.LogVolume()}, threshold(keys, m.Weights)
		for i, key := range keys {
			side := 0
			if key > cut {
				side = 1
			}
			s.halves[side].add(m.Rows[i], m.Weights[i])
		}
		for _, half := range s.halves {
			if half.Count() < leastCount {
				s.gain = math.Inf(-1)
				break
			}
			// Half the entropy of the cut is charged, since EM will let the halves overlap.
			s.gain += half.Count() * (math.Log(half.Count()/m.Count())/2 - t.estimate(half).LogVolume())
		}
		if s.gain > best.gain {
			best = s
		}
	}
	return best
}

func project(rows *mat.Dense, axis []float64) []float64 {
	var along mat.VecDense
	along.MulVec(rows, mat.NewVecDense(len(axis), axis))
	return along.RawVector().Data
}

// longestAxis is the first principal component, by power iteration.
func longestAxis(offsets *mat.Dense, weights []float64, rng *rand.Rand) []float64 {
	axis := mat.NewVecDense(offsets.RawMatrix().Cols, nil)
	for j := range axis.Len() {
		axis.SetVec(j, rng.NormFloat64())
	}
	for range 12 {
		along := project(offsets, axis.RawVector().Data)
		floats.Mul(along, weights)
		axis.MulVec(offsets.T(), mat.NewVecDense(len(along), along))
		axis.ScaleVec(1/(axis.Norm(2)+1e-300), axis)
	}
	return axis.RawVector().Data
}

// threshold returns the cut that leaves the least variance within the two sides (Otsu's method).
func threshold(keys, weights []float64) (cut float64) {
	sorted, order := append([]float64(nil), keys...), make([]int, len(keys))
	floats.Argsort(sorted, order)
	count, sum := floats.Sum(weights), floats.Dot(keys, weights)
	var best, countBelow, sumBelow float64
	for i, key := range sorted {
		countBelow, sumBelow = countBelow+weights[order[i]], sumBelow+key*weights[order[i]]
		if min(countBelow, count-countBelow) < leastCount {
			continue
		}
		gap := sumBelow/countBelow - (sum-sumBelow)/(count-countBelow)
		if between := countBelow * (count - countBelow) * gap * gap; between > best {
			best, cut = between, key
		}
	}
	return cut
}
