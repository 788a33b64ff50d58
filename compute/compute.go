// Package compute runs GoMLX graphs of your own on the backend that the models use.
//
// The backend is the one that GOMLX_BACKEND names. With that unset it is, in order: a CUDA or CPU
// plugin on PJRT's search path, the plugin that `manymodes setup` built, GoMLX's download (unless
// GOMLX_NO_AUTO_INSTALL is set), and last GoMLX's slow go backend, with a notice.
//
// Importing this package or a model also replaces GoMLX's rule for the gradient of a matrix
// product with one that gives the same values far faster, so graph.MatMul is safe to differentiate.
package compute

import (
	"context"
	"errors"
	"fmt"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
)

// Backend opens the backend on first use, and returns it.
func Backend() (backends.Backend, error) {
	d, err := device.Default()
	if err != nil {
		return nil, err
	}
	return d.Backend, nil
}

// Name opens the backend and returns "xla:cpu", "xla:cuda" or "go"; or "" if Backend fails.
func Name() string {
	d, err := device.Default()
	if err != nil {
		return ""
	}
	return d.Kind
}

// Eval compiles the graph that build makes, runs it once and returns its results.
//
// Each input arrives as a float32 node of shape [rows, columns]. Each result comes back with a row
// for each index of its first axis: a vector as a column, a scalar as 1×1.
func Eval(ctx context.Context, build func(inputs []*graph.Node) []*graph.Node, inputs ...*mat.Dense) (results []*mat.Dense, err error) {
	defer device.Catch(&err)
	if len(inputs) == 0 {
		return nil, errors.New("compute.Eval needs at least one input")
	}
	arrays := make([]array.Array, len(inputs))
	for i, m := range inputs {
		if err := check.Shape(fmt.Sprint("input ", i), m, check.AnyWidth); err != nil {
			return nil, err
		}
		arrays[i] = array.FromMatrix(m)
	}
	for _, a := range device.Must(device.Eval(ctx, build, arrays...)) {
		results = append(results, a.Matrix())
	}
	return results, nil
}
