package mcmc

import (
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Mass chooses the form of HMC's mass matrix, which sets the shape of every kernel's steps.
type Mass int

const (
	// AutoMass is DiagonalMass, or DenseMass where the chains find strong correlations.
	AutoMass Mass = iota
	// UnitMass is the paper's: the identity, never adapted.
	UnitMass
	// DiagonalMass adapts one scale for each dimension.
	DiagonalMass
	// DenseMass adapts a whole matrix, at the cost of two products with it in each leapfrog step.
	DenseMass
)

func (m Mass) check() error {
	if m < AutoMass || m > DenseMass {
		return fmt.Errorf("unknown Mass %d: use mcmc.AutoMass, UnitMass, DiagonalMass or DenseMass", m)
	}
	return nil
}

// A Metric is a square root R of the inverse mass matrix RᵀR. A kernel works in whitened
// coordinates u, where v = uR and the density is about one unit wide. The zero value is the identity.
type Metric struct {
	root, inverse *Node // [1, D] if diagonal, else [D, D]
}

// Move returns uR, the move in v for a move u in whitened coordinates.
func (m Metric) Move(u *Node) *Node { return apply(u, m.root, ops.Times) }

// Slope returns gRᵀ, the gradient in whitened coordinates for a gradient g in v.
func (m Metric) Slope(g *Node) *Node { return apply(g, m.root, ops.TimesT) }

// whiten undoes Move.
func (m Metric) whiten(v *Node) *Node { return apply(v, m.inverse, ops.Times) }

func apply(x, matrix *Node, product func(x, matrix *Node) *Node) *Node {
	switch {
	case matrix == nil:
		return x
	case ops.Dim(matrix, 0) == 1:
		return Mul(x, matrix)
	}
	return product(x, matrix)
}

// A frame is a Metric on the host.
type frame struct{ root, inverse *mat.Dense }

func (f frame) flatten() []array.Array {
	if f.root == nil {
		return nil
	}
	return []array.Array{array.FromMatrix(f.root), array.FromMatrix(f.inverse)}
}

func unflattenMetric(flat []*Node) Metric {
	if len(flat) == 0 {
		return Metric{}
	}
	return Metric{root: flat[0], inverse: flat[1]}
}

func diagonalFrame(scales []float64) frame {
	f := frame{mat.NewDense(1, len(scales), scales), mat.NewDense(1, len(scales), nil)}
	f.inverse.Apply(func(_, _ int, s float64) float64 { return 1 / s }, f.root)
	return f
}

func unitFrame(dim int) frame { return diagonalFrame(slices.Repeat([]float64{1}, dim)) }

func (f frame) move(u *mat.Dense) *mat.Dense   { return times(u, f.root, false) }
func (f frame) slope(g *mat.Dense) *mat.Dense  { return times(g, f.root, true) }
func (f frame) whiten(v *mat.Dense) *mat.Dense { return times(v, f.inverse, false) }

func times(x, matrix *mat.Dense, transposed bool) *mat.Dense {
	out := new(mat.Dense)
	switch {
	case matrix.RawMatrix().Rows == 1:
		out.CloneFrom(x)
		for _, row := range rowsOf(out) {
			floats.Mul(row, matrix.RawRowView(0))
		}
	case transposed:
		out.Mul(x, matrix.T())
	default:
		out.Mul(x, matrix)
	}
	return out
}

// rowTimes sets out to row · matrix, where a matrix of one row is a diagonal. It is for loops over single points.
func rowTimes(out, row []float64, matrix *mat.Dense) {
	raw := matrix.RawMatrix()
	if raw.Rows == 1 {
		floats.MulTo(out, row, raw.Data)
		return
	}
	clear(out)
	i, n := 0, len(out)
	for ; i+4 <= len(row); i += 4 {
		w, x, y, z := row[i], row[i+1], row[i+2], row[i+3]
		a, b, c, d := raw.Data[i*n:][:n], raw.Data[(i+1)*n:][:n], raw.Data[(i+2)*n:][:n], raw.Data[(i+3)*n:][:n]
		for j := range out {
			out[j] += w*a[j] + x*b[j] + y*c[j] + z*d[j]
		}
	}
	for ; i < len(row); i++ {
		floats.AddScaled(out, row[i], raw.Data[i*n:][:n])
	}
}

func (f frame) scaled(factor float64) frame {
	out := frame{new(mat.Dense), new(mat.Dense)}
	out.root.Scale(factor, f.root)
	out.inverse.Scale(1/factor, f.inverse)
	return out
}

// along turns a diagonal frame so that its scales lie along the columns of axes, unless that is nil.
func (f frame) along(axes *mat.Dense) frame {
	if axes == nil {
		return f
	}
	return frame{times(f.move(axes), axes, true), times(f.whiten(axes), axes, true)}
}

// within returns the frame in v of one that is in the outer frame's whitened coordinates.
func (f frame) within(outer frame) frame {
	if f.diagonal() != outer.diagonal() {
		f, outer = f.dense(), outer.dense()
	}
	return frame{outer.move(f.root), f.whiten(outer.inverse)}
}

func (f frame) diagonal() bool { return f.root.RawMatrix().Rows == 1 }

// dense returns the same frame with whole matrices.
func (f frame) dense() frame {
	if !f.diagonal() {
		return f
	}
	return frame{f.matrix(), frame{root: f.inverse}.matrix()}
}

// longestAxis returns the weights that give a point's place along the direction in which the frame is
// longest under the metric. It uses the power method.
func (f frame) longestAxis(metric frame) []float64 {
	_, dim := f.root.Dims()
	axis, white := mat.NewDense(1, dim, floats.Span(make([]float64, dim+1), 1, 2)[:dim]), frame{metric.inverse, metric.root}
	for range 20 {
		axis = metric.whiten(f.move(f.slope(white.slope(axis))))
		axis.Scale(1/mat.Norm(axis, 2), axis)
	}
	return white.slope(axis).RawRowView(0)
}

// stacked copies rows into a matrix.
func stacked(rows [][]float64) *mat.Dense {
	return mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
}

// matrix returns R as D×D.
func (f frame) matrix() *mat.Dense {
	_, dim := f.root.Dims()
	return f.move(mat.DenseCopyOf(mat.NewDiagDense(dim, slices.Repeat([]float64{1}, dim))))
}

// logVolume returns log |det R|.
func (f frame) logVolume() float64 {
	if f.root.RawMatrix().Rows > 1 {
		logDet, _ := mat.LogDet(f.root)
		return logDet
	}
	var sum float64
	for _, s := range f.root.RawRowView(0) {
		sum += math.Log(s)
	}
	return sum
}

// rowsOf returns views of m's rows.
func rowsOf(m *mat.Dense) [][]float64 {
	rows := make([][]float64, m.RawMatrix().Rows)
	for i := range rows {
		rows[i] = m.RawRowView(i)
	}
	return rows
}
