package mcmc

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A Model is a density over named parameters, such as a prior times a likelihood. The samplers move in
// unbounded coordinates, and the model adds the Jacobians.
type Model struct {
	Params []Param
	Data   map[string]*mat.Dense // optional

	// LogDensity builds the log density, of shape [n], for n values of the parameters at once. get returns a parameter
	// as [n, Shape…], or [n, 1] if it is a scalar, and a matrix of the Data as it is. Package logp has the usual terms.
	LogDensity func(get func(name string) *Node) *Node
}

// A Param is an unknown of a [Model].
type Param struct {
	Name   string
	Shape  []int  // nil for a scalar
	Bounds Bounds // of each value; none if zero
}

// Bounds are the values that a [Param] may take.
type Bounds struct {
	bounded, simplex bool
	low, high        float64
}

var (
	// Positive values are above zero.
	Positive = Interval(0, math.Inf(1))
	// Simplex values are positive, and add up to 1 along the last axis. The density is that of all but the last.
	Simplex = Bounds{simplex: true}
)

// Interval returns the bounds low < x < high. Either may be infinite.
func Interval(low, high float64) Bounds { return Bounds{bounded: true, low: low, high: high} }

func (p Param) dims() []int {
	if len(p.Shape) == 0 {
		return []int{1}
	}
	return p.Shape
}

// free is the number of the parameter's unbounded coordinates.
func (p Param) free() int {
	size, dims := 1, p.dims()
	for _, d := range dims[:len(dims)-1] {
		size *= d
	}
	if p.Bounds.simplex {
		return size * (dims[len(dims)-1] - 1)
	}
	return size * dims[len(dims)-1]
}

// constrain maps u, [n, free], to the parameter's values, and returns the log Jacobian of each row too.
func (p Param) constrain(u *Node) (x, logJacobian *Node) {
	b, n := p.Bounds, ops.Dim(u, 0)
	hasLow, hasHigh := b.bounded && !math.IsInf(b.low, 0), b.bounded && !math.IsInf(b.high, 0)
	switch {
	case b.simplex:
		k := p.Shape[len(p.Shape)-1]
		logits := ops.Times(Reshape(u, -1, k-1), ops.Constant(u, helmert(k)))
		logX := Sub(logits, InsertAxes(ops.LogSumExp(logits, 1), -1))
		x, logJacobian = Exp(logX), AddScalar(logX, math.Log(float64(k))/float64(2*k))
	case hasLow && hasHigh:
		x = AddScalar(MulScalar(Sigmoid(u), b.high-b.low), b.low)
		logJacobian = AddScalar(Neg(Add(ops.Log1pExp(u), ops.Log1pExp(Neg(u)))), math.Log(b.high-b.low))
	case hasLow:
		x, logJacobian = AddScalar(Exp(u), b.low), u
	case hasHigh:
		x, logJacobian = AddScalar(Neg(Exp(u)), b.high), u
	default:
		x, logJacobian = u, ZerosLike(u)
	}
	return Reshape(x, append([]int{n}, p.dims()...)...), ReduceSum(Reshape(logJacobian, n, -1), 1)
}

// helmert returns k − 1 orthonormal rows of k values that each add up to zero.
func helmert(k int) array.Array {
	basis := array.Zeros(k-1, k)
	for i, row := range rowsOf(basis.Matrix()) {
		floats.AddConst(1, row[:i+1])
		row[i+1] = -float64(i + 1)
		floats.Scale(1/floats.Norm(row, 2), row)
	}
	return basis
}

func (m Model) check() error {
	if len(m.Params) == 0 || m.LogDensity == nil {
		return errors.New("the model needs Params and a LogDensity")
	}
	for i, p := range m.Params {
		_, isData := m.Data[p.Name]
		switch {
		case p.Name == "":
			return fmt.Errorf("parameter %d needs a Name", i)
		case isData || slices.ContainsFunc(m.Params[:i], func(other Param) bool { return other.Name == p.Name }):
			return fmt.Errorf("the model has two things named %q: rename one", p.Name)
		case slices.Min(p.dims()) < 1:
			return fmt.Errorf("parameter %q has the Shape %v: make each size positive, or leave it nil for a scalar", p.Name, p.Shape)
		case p.Bounds.bounded && !(p.Bounds.low < p.Bounds.high):
			return fmt.Errorf("parameter %q lies between %v and %v: put the lower bound first", p.Name, p.Bounds.low, p.Bounds.high)
		case p.free() == 0:
			return fmt.Errorf("parameter %q is a simplex: give it a Shape whose last size is 2 or more", p.Name)
		}
	}
	for name, values := range m.Data {
		if err := check.Matrix(fmt.Sprintf("Data[%q]", name), values, check.AnyWidth); err != nil {
			return err
		}
	}
	return nil
}

// Target returns the model's density in unbounded coordinates, for any sampler. Its Z is the model's evidence.
// A mistake in the model is an error of the call that uses it.
func (m Model) Target() Target {
	t := Target{Name: "the model", Dim: 1, Energy: m.energy}
	if m.check() != nil {
		return t
	}
	t.Dim = 0
	for _, p := range m.Params {
		t.Dim += p.free()
	}
	for _, name := range slices.Sorted(maps.Keys(m.Data)) {
		t.Params = append(t.Params, m.Data[name])
	}
	return t
}

// constrain returns each parameter's values, and the log Jacobian of them all.
func (m Model) constrain(v *Node) (values []*Node, logJacobian *Node) {
	logJacobian, from := Zeros(v.Graph(), ops.Like(v, ops.Dim(v, 0))), 0
	for _, p := range m.Params {
		x, own := p.constrain(ops.Columns(v, from, from+p.free()))
		values, logJacobian, from = append(values, x), Add(logJacobian, own), from+p.free()
	}
	return values, logJacobian
}

// energy panics on a mistake, as all that builds a graph does.
func (m Model) energy(v *Node, data []*Node) *Node {
	if err := m.check(); err != nil {
		panic(err)
	}
	values, logJacobian := m.constrain(v)
	var names []string
	for _, p := range m.Params {
		names = append(names, p.Name)
	}
	names, values = append(names, slices.Sorted(maps.Keys(m.Data))...), append(values, data...)
	logDensity := m.LogDensity(func(name string) *Node {
		i := slices.Index(names, name)
		if i < 0 {
			panic(fmt.Errorf("the model has nothing named %q: its names are %q", name, names))
		}
		return values[i]
	})
	if n := ops.Dim(v, 0); logDensity == nil || logDensity.Shape().Size() != n {
		panic(errors.New("the model's LogDensity must return one value for each row of the parameters, as logp.Sum does"))
	}
	return Neg(Add(Reshape(logDensity, -1), logJacobian))
}
