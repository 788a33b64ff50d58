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
