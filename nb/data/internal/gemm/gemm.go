// Package gemm multiplies large float64 matrices. Whitening is nearly all matrix products, and
// gonum's have no AVX2 kernel; where this package has none either, it calls gonum.
package gemm

import (
	"runtime"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

const (
	tileRows, tileColumns = 4, 12 // what the kernel keeps in registers
	depth                 = 256   // a depth×tileColumns panel stays in the first cache
	blockRows             = 64    // a blockRows×depth block stays in the second
)

// Mul returns a·b.
func Mul(a, b *mat.Dense) *mat.Dense {
	rows, _ := a.Dims()
	_, columns := b.Dims()
	c := mat.NewDense(rows, columns, nil)
	if hasKernel {
		addProduct(c, viewOf(a), viewOf(b).transposed(), false)
	} else {
		c.Mul(a, b)
	}
	return c
}

// AddGram adds aᵀ·a to the upper triangle of c. It leaves the lower triangle undefined.
func AddGram(c, a *mat.Dense) {
	if hasKernel {
		addProduct(c, viewOf(a).transposed(), viewOf(a).transposed(), true)
	} else {
		blas64.Gemm(blas.Trans, blas.NoTrans, 1, a.RawMatrix(), a.RawMatrix(), 1, c.RawMatrix())
	}
}

type view struct {
	data                []float64
	rows, columns       int
	rowStep, columnStep int
}

func viewOf(m *mat.Dense) view {
	raw := m.RawMatrix()
	return view{raw.Data, raw.Rows, raw.Cols, raw.Stride, 1}
}

func (v view) transposed() view { return view{v.data, v.columns, v.rows, v.columnStep, v.rowStep} }

// pack copies rows [from, to) and n columns from column k into panels of the given height, each
// stored column by column. Spare rows of the last panel keep old values, and are never used.
func (v view) pack(panels []float64, height, from, to, k, n int) {
	for row := from; row < to; row += height {
		panel, filled := panels[(row-from)*n:], min(height, to-row)
		for j := range n {
			at := row*v.rowStep + (k+j)*v.columnStep
			column := panel[j*height:][:filled]
			for i := range column {
				column[i] = v.data[at]
				at += v.rowStep
			}
		}
	}
}

// addProduct adds a·bᵀ to c. Workers own whole rows of c, so the sums do not depend on their number.
func addProduct(c *mat.Dense, a, b view, upperOnly bool) {
	right := make([]float64, (b.rows+tileColumns)*depth)
	lefts := make([][]float64, min(runtime.GOMAXPROCS(0), (a.rows+blockRows-1)/blockRows))
	for i := range lefts {
		lefts[i] = make([]float64, blockRows*depth)
	}
	for k := 0; k < a.columns; k += depth {
		n := min(depth, a.columns-k)
		b.pack(right, tileColumns, 0, b.rows, k, n)
		var next atomic.Int64
		var workers sync.WaitGroup
		for _, left := range lefts {
			workers.Go(func() {
				for {
					from := int(next.Add(blockRows)) - blockRows
					if from >= a.rows {
						return
					}
					to, first := min(from+blockRows, a.rows), 0
					if upperOnly {
						first = from / tileColumns * tileColumns
					}
					a.pack(left, tileRows, from, to, k, n)
					addBlock(c.RawMatrix(), left, right, from, to, first, n)
				}
			})
		}
		workers.Wait()
	}
}

// addBlock adds the product of packed panels to rows [from, to) of c, from column first on.
func addBlock(c blas64.General, left, right []float64, from, to, first, n int) {
	var tile [tileRows * tileColumns]float64
	for column := first; column < c.Cols; column += tileColumns {
		width := min(tileColumns, c.Cols-column)
		for row := from; row < to; row += tileRows {
			kernel(&tile, &left[(row-from)*n], &right[column*n], n)
			for i := range min(tileRows, to-row) {
				out := c.Data[(row+i)*c.Stride+column:][:width]
				for j, v := range tile[i*tileColumns:][:width] {
					out[j] += v
				}
			}
		}
	}
}
