package sfnn

import (
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/ops"
)

// network is an architecture with its parameters in a graph. Activations are [cases, samples,
// units], with one sample for what does not depend on the draw.
type network struct {
	*architecture
	parameters[*Node]
}

func (a *architecture) bind(flat []*Node) network { return network{a, unflatten(a, flat)} }

// activations are a layer's stochastic and deterministic units; nil where it has none.
type activations struct{ stochastic, deterministic *Node }

// joined returns the whole layer, with the deterministic units repeated for each sample.
func (a activations) joined() *Node {
	if a.stochastic == nil {
		return a.deterministic
	}
	if a.deterministic == nil {
		return a.stochastic
	}
	repeated := BroadcastToDims(a.deterministic, ops.Dim(a.stochastic, 0), ops.Dim(a.stochastic, 1), ops.Dim(a.deterministic, 2))
	return Concatenate([]*Node{a.stochastic, repeated}, -1)
}

// A chooser gives layer l's stochastic units their values, from the logits of p(h|below).
type chooser = func(l int, logits *Node) *Node

// A pass is one forward pass, from x to the last hidden layer.
type pass struct {
	top            *Node   // the last hidden layer
	topLogits      *Node   // its logits, if all of its units are deterministic
	states, logits []*Node // of each layer that has stochastic units
}

// forward is the forward pass, lines 1 to 6 of Algorithm 1, for x [cases, inputs].
func (n network) forward(x *Node, choose chooser) pass {
	return n.forwardFrom(n.stem(x), choose)
}

// stemLayers counts the deterministic layers at the bottom, which no draw affects.
func (a *architecture) stemLayers() (l int) {
	for l < len(a.Hidden) && a.Stochastic[l] == 0 {
		l++
	}
	return l
}

// stem passes x through those layers.
func (n network) stem(x *Node) *Node {
	below := InsertAxes(x, 1)
	for l := range n.stemLayers() {
		below = n.activation().Apply(n.layerLogits(l, below))
	}
	return below
}

// forwardFrom goes on from the stem.
func (n network) forwardFrom(stem *Node, choose chooser) (p pass) {
	below := activations{deterministic: stem}
	for l := n.stemLayers(); l < len(n.Hidden); l++ {
		var here activations
		s, logitsOf := n.Stochastic[l], n.unitLogits(l, below)
		if s > 0 {
			logits := logitsOf(0, s)
			here.stochastic = choose(l, logits)
			p.states, p.logits = append(p.states, here.stochastic), append(p.logits, logits)
			if n.centres(l) {
				here.stochastic = AddScalar(MulScalar(here.stochastic, 2), -1)
			}
		}
		if s < n.Hidden[l] {
			logits := logitsOf(s, n.Hidden[l])
			if here.deterministic = n.activation().Apply(logits); s == 0 && l == len(n.Hidden)-1 {
				p.topLogits = logits
			}
		}
		below = here
	}
	p.top = below.joined()
	return p
}

// layerLogits returns Wh + b for layer l, or what a custom layer has in its place.
func (n network) layerLogits(l int, below *Node) *Node {
	if n.isCustom(l) {
		return n.customLayer(l, below)
	}
	return affine(below, n.layers[l].W, n.layers[l].B)
}

// unitLogits is layerLogits for the units from:to alone.
func (n network) unitLogits(l int, below activations) func(from, to int) *Node {
	if n.isCustom(l) {
		all := n.customLayer(l, below.joined())
		return func(from, to int) *Node { return ops.Columns(all, from, to) }
	}
	return func(from, to int) *Node {
		return splitAffine(below, ops.Columns(n.layers[l].W, from, to), ops.Columns(n.layers[l].B, from, to))
	}
}

// fromPrior draws h ~ p(h|x): lines 3 and 6.
func fromPrior(rng *ops.Rand, samples int) chooser {
	return func(_ int, logits *Node) *Node { return rng.Bernoulli(perSample(Sigmoid(logits), samples)) }
}

// fixedTo takes the stochastic units of every layer from states [cases, samples, all units].
func (n network) fixedTo(states *Node) chooser {
	return func(l int, _ *Node) *Node { return ops.Columns(states, n.units(l), n.units(l+1)) }
}

// logBernoulli returns Σ log p(states) over the layers and their units, as [cases, samples].
// With logit a, log p(h) = h·a − log(1 + eᵃ).
func logBernoulli(states, logits []*Node) (total *Node) {
	for i, h := range states {
		total = plus(total, Sub(sumUnits(Mul(h, perSample(logits[i], ops.Dim(h, 1)))), sumUnits(ops.Log1pExp(logits[i]))))
	}
	return total
}

// logPrior returns log p(h|x), or nil for a net with no stochastic unit.
func (p pass) logPrior() *Node { return logBernoulli(p.states, p.logits) }

// plus adds terms of which nil ones are absent.
func plus(a, b *Node) *Node {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return Add(a, b)
}
