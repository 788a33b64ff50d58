package device

import (
	"context"
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/gomlx/gomlx/pkg/core/tensors"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// A Tensor stays on the device from its first use until Free.
type Tensor = *tensors.Tensor

// Resident keeps a model's parameters on each device between calls. They are freed with the
// model, by the collector. The zero value works.
type Resident struct{ byDevice table }

// Tensors returns the arrays on the context's device. They must be the same at every call.
func (r *Resident) Tensors(ctx context.Context, arrays []array.Array) []Tensor {
	d, _ := find(ctx) // With no device, the program that takes the tensors reports why.
	return r.byDevice.get(d, func() any { return Put(arrays...) }).([]Tensor)
}

// ShapeOf returns the shape that a has on the device.
func ShapeOf(a array.Array) shapes.Shape {
	if a.Double {
		return shapes.Make(dtypes.Float64, a.Dims...)
	}
	return shapes.Make(dtypes.Float32, a.Dims...)
}

// Put makes a tensor of each array.
func Put(arrays ...array.Array) []Tensor {
	out := make([]Tensor, len(arrays))
	for i, a := range arrays {
		if a.Double {
			out[i] = tensors.FromFlatDataAndDimensions(a.Values, a.Dims...)
			continue
		}
		out[i] = tensors.FromShape(ShapeOf(a))
		tensors.MustMutableFlatData(out[i], func(flat []float32) {
			for j, v := range a.Values {
				flat[j] = float32(v)
			}
		})
	}
	return out
}

// Get copies float tensors to the host.
func Get(ts ...Tensor) (out []array.Array, err error) {
	defer catch(&err)
	out = make([]array.Array, len(ts))
	for i, t := range ts {
		a := array.Zeros(t.Shape().Dimensions...)
		t.MustConstFlatData(func(flat any) {
			switch flat := flat.(type) {
			case []float64:
				a.Double = true
				copy(a.Values, flat)
			case []float32:
				for j, v := range flat {
					a.Values[j] = float64(v)
				}
			default:
				panic(fmt.Errorf("result %d is %s: convert it to a float with ConvertDType", i, t.Shape()))
			}
		})
		out[i] = a
	}
	return out, nil
}

// Free releases device memory now. The collector cannot see how large it is, and would wait.
func Free(ts ...Tensor) {
	for _, t := range ts {
		_ = t.FinalizeAll()
	}
}
