package data

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/nb/data/internal/gemm"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

const (
	maxWhitenColumns = 8192 // the covariance then takes 512 MB
	spareAxes        = 48   // extra directions that speed up subspace iteration
)

func columnMeans(x *mat.Dense) ([]float64, error) {
	n, d := x.Dims()
	mean := make([]float64, d)
	for i := range n {
		floats.Add(mean, x.RawRowView(i))
	}
	for j, sum := range mean {
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, fmt.Errorf("data: column %d has a NaN or infinite value; drop or fill those cases", j)
		}
		mean[j] = sum / float64(n)
	}
	return mean, nil
}

// eachCentredChunk calls use on successive rows of x − mean, so that x is never copied whole.
func eachCentredChunk(x *mat.Dense, mean []float64, use func(from int, chunk *mat.Dense)) {
	const chunkRows = 1024
	n, d := x.Dims()
	buffer := make([]float64, min(n, chunkRows)*d)
	for from := 0; from < n; from += chunkRows {
		rows := min(chunkRows, n-from)
		for i := range rows {
			floats.SubTo(buffer[i*d:][:d], x.RawRowView(from+i), mean)
		}
		use(from, mat.NewDense(rows, d, buffer[:rows*d]))
	}
}

// covariance divides by n, so that the whitened training data has exactly unit second moment.
func covariance(x *mat.Dense, mean []float64) *mat.Dense {
	n, d := x.Dims()
	cov := mat.NewDense(d, d, nil)
	eachCentredChunk(x, mean, func(_ int, chunk *mat.Dense) { gemm.AddGram(cov, chunk) })
	for i := range d {
		for j := i; j < d; j++ {
			v := cov.At(i, j) / float64(n)
			cov.Set(i, j, v)
			cov.Set(j, i, v)
		}
	}
	return cov
}

// principalAxes returns at least the k largest eigenvalues of cov, falling, and their vectors as
// columns. For a few axes of a large matrix it first finds their subspace by iteration; the axes
// diagonalise cov within that subspace, so whitening is exact however far the iteration got.
func principalAxes(cov *mat.Dense, k int) ([]float64, *mat.Dense, error) {
	d, _ := cov.Dims()
	if trace := mat.Trace(cov); math.IsInf(trace, 0) || math.IsNaN(trace) {
		return nil, nil, errors.New("data: the variance overflows; scale the data down")
	}
	var basis *mat.Dense
	if d > 400 && k+spareAxes <= d/3 {
		basis = leadingSubspace(cov, k+spareAxes)
		cov = gemm.Mul(mat.DenseCopyOf(basis.T()), gemm.Mul(cov, basis))
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(cov.RawMatrix().Rows, cov.RawMatrix().Data), true) {
		return nil, nil, errors.New("data: the covariance has no eigendecomposition; rescale the columns")
	}
	values, axes := eigen.Values(nil), &mat.Dense{}
	eigen.VectorsTo(axes)
	if basis != nil {
		axes = gemm.Mul(basis, axes)
	}
	slices.Reverse(values)
	for i := range d {
		slices.Reverse(axes.RawRowView(i))
	}
	return values, axes, nil
}

func leadingSubspace(cov *mat.Dense, k int) *mat.Dense {
	d, _ := cov.Dims()
	random := newRandom(0, streamSubspace)
	basis := mat.NewDense(d, k, nil)
	basis.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, basis)
	tau, work := make([]float64, k), make([]float64, 64*d)
	for range 8 {
		basis = gemm.Mul(cov, basis)
		lapack64.Geqrf(basis.RawMatrix(), tau, work, len(work))
		lapack64.Orgqr(basis.RawMatrix(), tau, work, len(work))
	}
	return basis
}
