package data

import (
	"errors"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	maxWhitenColumns = 8192 // the covariance then takes 512 MB
	chunkRows        = 512
	spareAxes        = 48 // extra directions that speed up subspace iteration
)

// eachCentredChunk calls use on successive rows of x − mean, so that x is never copied whole.
func eachCentredChunk(x *mat.Dense, mean []float64, use func(from int, chunk *mat.Dense)) {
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

// covariance divides by n, so that the whitened training data has exactly unit second moment. It
// pools the chunks' covariances, since gonum would copy x whole and then work outside the cache.
func covariance(x *mat.Dense, mean []float64) *mat.SymDense {
	n, d := x.Dims()
	cov, within := mat.NewSymDense(d, nil), mat.NewSymDense(d, nil)
	eachCentredChunk(x, mean, func(_ int, chunk *mat.Dense) {
		rows := float64(chunk.RawMatrix().Rows)
		offset, _ := tabular.Moments(chunk)
		cov.SymRankOne(cov, rows/float64(n), mat.NewVecDense(d, offset))
		if rows > 1 {
			stat.CovarianceMatrix(within, chunk, nil)
			floats.AddScaled(cov.RawSymmetric().Data, (rows-1)/float64(n), within.RawSymmetric().Data)
		}
	})
	return cov
}

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

// principalAxes returns at least the k largest eigenvalues of cov, falling, and their vectors as
// columns. For a few axes of a large matrix it first finds their subspace by iteration; the axes
// diagonalise cov within that subspace, so whitening is exact however far the iteration got.
func principalAxes(cov *mat.SymDense, k int) ([]float64, *mat.Dense, error) {
	d, _ := cov.Dims()
	if trace := mat.Trace(cov); math.IsInf(trace, 0) || math.IsNaN(trace) {
		return nil, nil, errors.New("data: the variance overflows; scale the data down")
	}
	var basis *mat.Dense
	if d > 400 && k+spareAxes <= d/3 {
		full := mat.DenseCopyOf(cov) // gonum multiplies a Dense on every core
		basis = leadingSubspace(full, k+spareAxes)
		cov = mat.NewSymDense(k+spareAxes, product(basis.T(), product(full, basis)).RawMatrix().Data)
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(cov, true) {
		return nil, nil, errors.New("data: the covariance has no eigendecomposition; rescale the columns")
	}
	values, axes := eigen.Values(nil), &mat.Dense{}
	eigen.VectorsTo(axes)
	if basis != nil {
		axes = product(basis, axes)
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
		basis = product(cov, basis)
		lapack64.Geqrf(basis.RawMatrix(), tau, work, len(work))
		lapack64.Orgqr(basis.RawMatrix(), tau, work, len(work))
	}
	return basis
}
