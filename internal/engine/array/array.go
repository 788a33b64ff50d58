// Package array is a tensor on the host: what model files and checkpoints hold, and what is sent
// to the device. It does not link GoMLX.
package array

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Array holds its values in row-major order. No Dims means a scalar.
type Array struct {
	Dims   []int
	Values []float64
	Double bool // float64 on the device and in files; otherwise float32
}

// Zeros returns an array of zeros.
func Zeros(dims ...int) Array {
	size := 1
	for _, d := range dims {
		size *= d
	}
	return Array{Dims: slices.Clone(dims), Values: make([]float64, size)}
}

// Full returns an array that holds one value everywhere.
func Full(value float64, dims ...int) Array {
	a := Zeros(dims...)
	for i := range a.Values {
		a.Values[i] = value
	}
	return a
}

// Normal returns an array of draws from N(0, deviation²).
func Normal(rng *rand.Rand, deviation float64, dims ...int) Array {
	a := Zeros(dims...)
	for i := range a.Values {
		a.Values[i] = deviation * rng.NormFloat64()
	}
	return a
}

// Vector wraps values, without a copy.
func Vector(values []float64) Array { return Array{Dims: []int{len(values)}, Values: values} }

// FromMatrix wraps m, without a copy where its rows are contiguous.
func FromMatrix(m mat.Matrix) Array {
	dense, ok := m.(*mat.Dense)
	if !ok || dense.RawMatrix().Stride != dense.RawMatrix().Cols {
		dense = mat.DenseCopyOf(m)
	}
	raw := dense.RawMatrix()
	return Array{Dims: []int{raw.Rows, raw.Cols}, Values: raw.Data[:raw.Rows*raw.Cols]}
}

// Matrix views a as a matrix with a row for each index of its first axis.
func (a Array) Matrix() *mat.Dense {
	rows := 1
	if len(a.Dims) > 0 {
		rows = a.Dims[0]
	}
	return mat.NewDense(rows, len(a.Values)/rows, a.Values)
}

// Clone returns a copy that shares nothing with a.
func (a Array) Clone() Array {
	return Array{Dims: slices.Clone(a.Dims), Values: slices.Clone(a.Values), Double: a.Double}
}

// Rounded returns a copy with the values that a float32 file or device would hold.
func (a Array) Rounded() Array {
	a = a.Clone()
	for i, v := range a.Values {
		a.Values[i] = float64(float32(v))
	}
	return a
}

// AsDouble returns a, marked to be float64 on the device.
func (a Array) AsDouble() Array {
	a.Double = true
	return a
}

// Finite reports whether the arrays hold no NaN and no infinity.
func Finite(arrays ...Array) bool {
	for _, a := range arrays {
		for _, v := range a.Values {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				return false
			}
		}
	}
	return true
}

// SameShapes reports whether the two lists have arrays of equal dimensions, one for one.
func SameShapes(a, b []Array) bool {
	return slices.EqualFunc(a, b, func(x, y Array) bool { return slices.Equal(x.Dims, y.Dims) })
}
