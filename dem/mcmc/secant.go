package mcmc

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// The metric is fitted to secants: a chain's moves Δv, and the changes Δg in its gradient. For a
// Gaussian Δv = ΔgΣ wherever the chain is, so the fit is right before the chains have converged.
// And unlike the samples' covariance, it sees the width of the modes, not the distance between them.

const (
	maxAutoDense      = 512 // dimensions, past which AutoMass stays diagonal
	secantsPerDim     = 8   // that a dense fit needs
	strongCorrelation = 3   // the ratio of the longest axis to the shortest that earns a dense metric
)

// secants holds Δv and Δg, one move a row.
type secants struct{ moves, changes *mat.Dense }

// secantsOf takes the moves between successive records of the chains. All are scaled to the typical
// size under the frame, so that no few chains outweigh the rest. It is not ok if hardly any moved.
func secantsOf(records []points[array.Array], f frame) (s secants, ok bool) {
	var moves, changes, variances []float64
	for t := 1; t < len(records); t++ {
		var move, change mat.Dense
		move.Sub(records[t].position.Matrix(), records[t-1].position.Matrix())
		change.Sub(records[t].gradient.Matrix(), records[t-1].gradient.Matrix())
		u, g := f.whiten(&move), f.slope(&change)
		for i, row := range rowsOf(&move) {
			if moved, turned := floats.Norm(u.RawRowView(i), 2), floats.Norm(g.RawRowView(i), 2); moved > 0 && turned > 0 {
				floats.Scale(1/moved, row)
				floats.Scale(1/turned, change.RawRowView(i))
				moves, changes, variances = append(moves, row...), append(changes, change.RawRowView(i)...), append(variances, moved/turned)
			}
		}
	}
	_, dim := f.root.Dims()
	if n := len(moves) / dim; n >= 8 {
		floats.Scale(median(variances), moves)
		return secants{mat.NewDense(n, dim, moves), mat.NewDense(n, dim, changes)}, true
	}
	return s, false
}

// refit returns the frame that the records call for, or f if they say too little.
func (f frame) refit(records []points[array.Array], mass Mass) frame {
	s, ok := secantsOf(records, f)
	if !ok {
		return f
	}
	n, dim := s.moves.Dims()
	diagonal := s.diagonal()
	if mass == DiagonalMass || dim == 1 || n < 2*dim || (mass == AutoMass && (dim > maxAutoDense || n < secantsPerDim*dim/2)) {
		return diagonal
	}
	if f.root.RawMatrix().Rows == 1 {
		f = diagonal // A dense fit is better conditioned from the best frame at hand.
	}
	dense, ok := s.dense(f)
	if !ok || (mass == AutoMass && elongation(diagonal.whiten(dense.root)) < strongCorrelation) {
		return diagonal
	}
	return dense
}

// diagonal gives each dimension the variance √(ΣΔv² / ΣΔg²).
func (s secants) diagonal() frame {
	_, dim := s.moves.Dims()
	scales := make([]float64, dim)
	for d := range scales {
		scales[d] = math.Sqrt(mat.Norm(s.moves.ColView(d), 2) / mat.Norm(s.changes.ColView(d), 2))
	}
	// A dimension in which the energy is linear, or no chain moved, takes a typical scale.
	known := slices.DeleteFunc(slices.Clone(scales), func(s float64) bool { return !(s > 0) || math.IsInf(s, 0) })
	for d, s := range scales {
		if !(s > 0) || math.IsInf(s, 0) {
			scales[d] = median(append(known, 1))
		}
	}
	return diagonalFrame(scales)
}

// dense solves Σ G Σ = V, for the scatter V of the moves and G of the changes, in f's coordinates:
// Σ = G^−½ (G^½ V G^½)^½ G^−½.
func (s secants) dense(f frame) (frame, bool) {
	var v, g mat.SymDense
	v.SymOuterK(1, f.whiten(s.moves).T())
	g.SymOuterK(1, f.slope(s.changes).T())
	rootG, okG := powers(&g, 0.5, -0.5)
	if !okG {
		return f, false
	}
	var middle mat.Dense
	middle.Product(rootG[0], &v, rootG[0])
	rootMiddle, ok := powers(mat.NewSymDense(v.SymmetricDim(), middle.RawMatrix().Data), 0.25)
	if !ok {
		return f, false
	}
	next := frame{new(mat.Dense), new(mat.Dense)}
	next.root.Product(rootMiddle[0], rootG[1], f.matrix())
	return next, next.inverse.Inverse(next.root) == nil
}

// powers raises a positive matrix to each exponent. Eigenvalues lost in rounding are lifted, so
// that an extreme direction is stretched by degrees, over several fits.
func powers(m *mat.SymDense, exponents ...float64) (out []*mat.Dense, ok bool) {
	var eigen mat.EigenSym
	if !array.Finite(array.Vector(m.RawSymmetric().Data)) || !eigen.Factorize(m, true) {
		return nil, false
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	for _, exponent := range exponents {
		raised := make([]float64, len(values))
		for i, value := range values {
			raised[i] = math.Pow(max(value, 1e-12*values[len(values)-1]), exponent)
		}
		power := new(mat.Dense)
		power.Mul(times(&vectors, mat.NewDense(1, len(raised), raised), false), vectors.T())
		out = append(out, power)
	}
	return out, values[len(values)-1] > 0
}

// elongation is the ratio of a matrix's largest singular value to its smallest.
func elongation(m *mat.Dense) float64 { return mat.Cond(m, 2) }

// differsFrom reports whether a step size tuned for the other frame is no guide to this one's.
func (f frame) differsFrom(other frame) bool {
	ratio := other.whiten(f.matrix())
	for _, row := range rowsOf(ratio) {
		if math.Abs(math.Log(floats.Norm(row, 2))) > math.Ln2 {
			return true
		}
	}
	return false
}

// whitenedLogStep suits a standard Gaussian, where the leapfrog's error grows as Dε⁴.
func whitenedLogStep(dim int) float64 { return math.Log(0.8) - math.Log(float64(dim))/4 }

// median sorts its argument.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
