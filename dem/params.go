package dem

import (
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/flat"
)

// params is all that a model learns. T is an array on the host, a node in a graph, or a spec.
//
// The paper's b is kept as μ = σ²b/2, the centre of the quadratic. Heavy tails drive σ up, and a
// b that stayed put would dig a deep well at σ²b/2, too far away for any chain to find and fill.
type params[T any] struct {
	logVariance  T   // log σ²
	centre       T   // μ, [D]
	own          []T // the energy's
	labelWeights []T // U_l of eq. 6 for each layer, [units, classes]; none without classes
	labelBiases  T   // d of eq. 6, [classes]

	contrastSlopes *T       // of a contrast term, [knots]; nil without one
	base           *base[T] // in place of the quadratic, whose σ and μ then stay as they began; nil without one

	// transposed holds Wᵀ for a closed-form gradient, which would otherwise make it again at every
	// leapfrog step. Only a sampler's parameters have it.
	transposed []T
}

type (
	nodes  = params[*g.Node]
	arrays = params[array.Array]
)

// flatten lists the parameters in the order of files and checkpoints.
func (p params[T]) flatten() []T {
	flat := slices.Concat([]T{p.logVariance, p.centre}, p.own, p.labelWeights)
	if len(p.labelWeights) > 0 {
		flat = append(flat, p.labelBiases)
	}
	if p.contrastSlopes != nil {
		flat = append(flat, *p.contrastSlopes)
	}
	if p.base != nil {
		flat = append(flat, p.base.flatten()...)
	}
	return append(flat, p.transposed...)
}

func unflattenParams[T any](a architecture, flat list[T]) params[T] {
	p := params[T]{logVariance: flat.Next(), centre: flat.Next(), own: flat.Take(len(a.energy().layout()))}
	if a.Classes > 0 {
		p.labelWeights, p.labelBiases = flat.Take(a.depth()), flat.Next()
	}
	if a.Contrast != nil {
		p.contrastSlopes = new(flat.Next())
	}
	if a.Components > 0 {
		p.base = unflattenBase(&flat)
	}
	p.transposed = flat
	return p
}

// A list hands out flattened values in order.
type list[T any] = flat.List[T]

// A spec describes one parameter.
type spec struct {
	dims       []int
	layer      int  // counted from 1; 0 for a parameter that every stage trains
	transposed bool // whether the gradient needs its transpose
}

// untrained is the layer of the parameters that no stage trains.
const untrained = -1

func inLayer(layer int, dims ...int) spec { return spec{dims: dims, layer: layer} }

// layout describes the flattened parameters.
func (a architecture) layout() []spec {
	p := params[spec]{centre: spec{dims: []int{a.Dim}}, own: a.energy().layout()}
	if a.Classes > 0 {
		for _, width := range a.energy().widths() {
			p.labelWeights = append(p.labelWeights, spec{dims: []int{width, a.Classes}})
		}
		p.labelBiases = spec{dims: []int{a.Classes}}
	}
	if a.Contrast != nil {
		p.contrastSlopes = &spec{dims: []int{knots}}
	}
	if a.Components > 0 {
		p.base, p.logVariance.layer, p.centre.layer = a.baseLayout(), untrained, untrained
	}
	return p.flatten()
}

func zeros(layout []spec) []array.Array {
	all := make([]array.Array, len(layout))
	for i, s := range layout {
		all[i] = array.Zeros(s.dims...)
	}
	return all
}

// withTransposes returns the parameters as a sampler takes them.
func withTransposes[T any](a architecture, p params[T], transpose func(T) T) params[T] {
	p.transposed = nil
	for i, s := range a.energy().layout() {
		if s.transposed {
			p.transposed = append(p.transposed, transpose(p.own[i]))
		}
	}
	return p
}

func transposeNode(w *g.Node) *g.Node          { return g.Transpose(w, 0, 1) }
func transposeArray(w array.Array) array.Array { return array.FromMatrix(w.Matrix().T()) }

// A selection marks which of the flattened parameters a stage trains.
type selection []bool

// trains selects the parameters of those layers, and the ones that belong to no layer.
func (a architecture) trains(layers []int) (free selection) {
	for _, s := range a.layout() {
		free = append(free, s.layer == 0 || slices.Contains(layers, s.layer))
	}
	return free
}

// selected returns the parameters that the stage trains.
func selected[T any](free selection, p params[T]) (chosen []T) {
	for i, value := range p.flatten() {
		if free[i] {
			chosen = append(chosen, value)
		}
	}
	return chosen
}

// replaced returns p with new values for the parameters that the stage trains.
func (a architecture) replaced(free selection, p nodes, values list[*g.Node]) nodes {
	flat := p.flatten()
	for i := range flat {
		if free[i] {
			flat[i] = values.Next()
		}
	}
	return unflattenParams(a, flat)
}

// kept is what a model keeps of its training.
type kept[T any] struct {
	params  params[T]
	chains  T // the persistent chains, [chains, D]
	logStep T // the logarithm of their step size
}

func (k kept[T]) flatten() []T { return append(k.params.flatten(), k.chains, k.logStep) }

// unflattenKept takes its arrays from the front of the list.
func unflattenKept[T any](a architecture, flat *list[T]) kept[T] {
	return kept[T]{params: unflattenParams(a, flat.Take(len(a.layout()))), chains: flat.Next(), logStep: flat.Next()}
}
