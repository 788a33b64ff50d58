package sfnn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// parameters names a net's arrays on the host, their shapes, or their nodes in a graph.
type parameters[T any] struct {
	layers      []layer[T] // the hidden ones from the input up, then the output's
	shared      T          // of the output distribution: for the paper's, the noise
	recognition recognition[T]
}

// A layer has either dense weights or a custom layer's own parameters.
type layer[T any] struct {
	regress.Dense[T]
	own []T
}

// generative returns the arrays of p(y, h|x), in the order of files and checkpoints.
func generative[T any](a *architecture, p parameters[T]) (flat []T) {
	for l, layer := range p.layers {
		if a.isCustom(l) {
			flat = append(flat, layer.own...)
		} else {
			flat = append(flat, regress.Flatten(layer.Dense)...)
		}
	}
	if a.head().Shared > 0 {
		flat = append(flat, p.shared)
	}
	return flat
}

func flatten[T any](a *architecture, p parameters[T]) []T {
	return slices.Concat(generative(a, p), flattenRecognition(p.recognition))
}

func unflatten[T any](a *architecture, in flat.List[T]) (p parameters[T]) {
	p.layers = make([]layer[T], a.outputLayer()+1)
	for l := range p.layers {
		if a.isCustom(l) {
			p.layers[l].own = in.Take(len(a.CustomLayers[l]))
		} else {
			p.layers[l].Dense = regress.NextDense(&in)
		}
	}
	p.shared = in.NextIf(a.head().Shared > 0)
	p.recognition = unflattenRecognition(a, &in)
	return p
}

// shapes returns the dimensions that each array must have.
func (a *architecture) shapes() parameters[[]int] {
	p := parameters[[]int]{shared: []int{a.head().Shared}, recognition: a.recognitionShapes()}
	for l := range a.outputLayer() + 1 {
		p.layers = append(p.layers, layer[[]int]{denseShape(a.layerSize(l)), a.CustomLayers[l]})
	}
	return p
}

func denseShape(inputs, units int) regress.Dense[[]int] {
	return regress.Dense[[]int]{W: []int{inputs, units}, B: []int{units}}
}

// initial draws the starting parameters, and records the shapes of custom layers' own. With a
// deviation, dense layers start as in the paper: weights from N(0, deviation²), and no biases.
func (a *architecture) initial(rng *rand.Rand, start OutputStart, deviation float64) (p parameters[array.Array], err error) {
	activation := a.activation()
	p.layers = make([]layer[array.Array], a.outputLayer()+1)
	for l := range p.layers {
		switch inputs, units := a.layerSize(l); {
		case a.isCustom(l):
			if p.layers[l].own, err = a.startCustomLayer(l, rng); err != nil {
				return p, err
			}
		case l < a.outputLayer():
			p.layers[l].Dense = activation.NewHidden(rng, l, inputs, units)
		default:
			p.layers[l].Dense = regress.NewDense(rng, inputs, units, a.outputGain(), activation.Rest)
		}
	}
	for l := range p.layers {
		switch inputs, units := a.layerSize(l); {
		case a.isCustom(l):
		case deviation > 0:
			p.layers[l].W, p.layers[l].B = array.Normal(rng, deviation, inputs, units), array.Zeros(units)
		case l > 0 && !a.hasSigmoidUnits():
			amplify(p.layers[l].Dense, a.Stochastic[l-1])
		}
	}
	if !a.isCustom(a.outputLayer()) {
		floats.Add(p.layers[a.outputLayer()].B.Values, start.Readout)
	}
	p.shared, p.recognition = array.Vector(start.Shared), a.initialRecognition(rng)
	return p, nil
}

// amplify gives a few stochastic inputs as much say as all the others, and centres them. Otherwise the
// states would start so alike that training would be slow to give them modes of their own.
func amplify(layer regress.Dense[array.Array], stochastic int) {
	for i := range stochastic {
		weights := layer.W.Matrix().RawRowView(i)
		floats.Scale(math.Sqrt(float64(layer.W.Dims[0])/float64(stochastic)), weights)
		floats.AddScaled(layer.B.Values, -0.5, weights)
	}
}

// outputGain is small where there are many outputs: larger random weights would stay in pictures as grain.
func (a *architecture) outputGain() float64 { return 1 / math.Sqrt(float64(a.head().Readout)) }
