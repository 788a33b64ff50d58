package sfnn

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Custom holds the parts of a net that are code of your own. Any may be nil. Each builds a piece
// of a GoMLX graph in float32, and is trained with the rest.
//
// A file holds no code, so a model with any of the first three is read by [LoadCustom].
type Custom struct {
	// Activation replaces the function of the deterministic units. The weights start as for
	// Config.Activation, which is then by default learn.ReLU: name the one that yours resembles.
	Activation Activator
	// Layers replaces the dense map into each layer whose number it has. The hidden layers count
	// from 0, and len(Hidden) is the output's.
	Layers map[int]Layer
	// Output replaces Config.Output.
	Output Distribution
	// Estimator replaces Config.Estimator.
	Estimator GradientEstimator
}

// An Activator gives deterministic units their values.
type Activator interface {
	// Activate maps logits [cases, samples, units] to values of the same shape.
	Activate(logits *Node) *Node
}

// ActivatorFunc makes a function an [Activator].
type ActivatorFunc func(logits *Node) *Node

// Activate calls f.
func (f ActivatorFunc) Activate(logits *Node) *Node { return f(logits) }

// A Layer maps the values of one layer to the logits of the next, in place of Wh + b. The net
// then draws the stochastic units, which are the first, and applies the activation to the others.
type Layer interface {
	// Start returns the starting parameters of a map from so many inputs to so many units, or says
	// why it cannot have that size.
	Start(inputs, units int, rng *rand.Rand) ([]*mat.Dense, error)
	// Logits maps below [rows, inputs] to [rows, units], treating each row alone. Each parameter has
	// the shape that Start gave it.
	Logits(below *Node, params []*Node) *Node
}

// adopt makes the architecture of a new net use the custom parts.
func (a *architecture) adopt(c Custom) error {
	a.custom = Custom{Activation: c.Activation, Layers: maps.Clone(c.Layers), Output: c.Output}
	a.CustomActivation, a.CustomOutput = c.Activation != nil, c.Output != nil
	for _, l := range slices.Sorted(maps.Keys(c.Layers)) {
		if l < 0 || l > a.outputLayer() || c.Layers[l] == nil {
			return fmt.Errorf("there is no layer for Custom.Layers[%d]: give a Layer for a number from 0 to %d, the output's", l, a.outputLayer())
		}
		if a.CustomLayers == nil {
			a.CustomLayers = map[int][][]int{}
		}
		a.CustomLayers[l] = nil // until startCustomLayer
	}
	return nil
}

// startCustomLayer draws layer l's parameters, and records their shapes.
func (a *architecture) startCustomLayer(l int, rng *rand.Rand) (params []array.Array, err error) {
	inputs, units := a.layerSize(l)
	matrices, err := a.custom.Layers[l].Start(inputs, units, rng)
	for i, m := range matrices {
		if err = errors.Join(err, check.Matrix(fmt.Sprint("parameter ", i), m, check.AnyWidth)); err == nil {
			params = append(params, array.FromMatrix(m).Clone())
			a.CustomLayers[l] = append(a.CustomLayers[l], params[i].Dims)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("starting Custom.Layers[%d], from %d inputs to %d units: %w", l, inputs, units, err)
	}
	return params, nil
}

// shaped reports a custom part's result of the wrong shape as GoMLX reports any mistake in a graph.
// Left alone, it might be broadcast into a wrong number.
func shaped(part string, result, like *Node, dims ...int) *Node {
	if want := ops.Like(like, dims...); result == nil {
		panic(fmt.Errorf("%s returned nil: return a node of the shape %v", part, want))
	} else if !result.Shape().Equal(want) {
		panic(fmt.Errorf("%s returned the shape %v: return %v", part, result.Shape(), want))
	}
	return result
}

func (a *architecture) customActivation(logits *Node) *Node {
	return shaped("Custom.Activation", a.custom.Activation.Activate(logits), logits, logits.Shape().Dimensions...)
}

// customLayer shows layer l each sample of each case as a row.
func (n network) customLayer(l int, below *Node) *Node {
	cases, samples := ops.Dim(below, 0), ops.Dim(below, 1)
	inputs, units := n.layerSize(l)
	logits := n.custom.Layers[l].Logits(Reshape(below, cases*samples, inputs), slices.Clone(n.layers[l].own))
	return Reshape(shaped(fmt.Sprintf("Custom.Layers[%d]", l), logits, below, cases*samples, units), cases, samples, units)
}

// shapeChecked is a custom Distribution whose results must be [cases, samples, outputs].
type shapeChecked struct {
	Distribution
	outputs int
}

func (d shapeChecked) shaped(method string, result *Node, given Given) *Node {
	readout := given.Readout()
	return shaped("Custom.Output's "+method, result, readout, ops.Dim(readout, 0), ops.Dim(readout, 1), d.outputs)
}

func (d shapeChecked) LogProb(y *Node, given Given) *Node {
	return d.shaped("LogProb", d.Distribution.LogProb(y, given), given)
}

func (d shapeChecked) Mean(given Given) *Node {
	return d.shaped("Mean", d.Distribution.Mean(given), given)
}

func (d shapeChecked) Rand(given Given, rng *compute.Rand) *Node {
	return d.shaped("Rand", d.Distribution.Rand(given, rng), given)
}

func (d shapeChecked) Check(output int, y float64) error {
	if checker, ok := d.Distribution.(outputChecker); ok {
		return checker.Check(output, y)
	}
	return nil
}
