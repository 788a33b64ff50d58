package sfnn

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/regress"
)

// architecture is all that shapes a model's graphs. It is stored in the model's file.
//
// The parameters are, in order: a weight matrix and a bias for each hidden layer and for the
// output; the output noise; and the recognition network's, if there is one. A layer's stochastic
// units are its first ones.
type architecture struct {
	Hidden      []int          `json:"hidden"`
	Stochastic  []int          `json:"stochastic"`
	Output      Output         `json:"output"`
	Degrees     float64        `json:"degrees"`
	SigmoidMean bool           `json:"sigmoid_mean"`
	Recognition int            `json:"recognition"` // zero if there is no such network
	Temperature float64        `json:"temperature"`
	Scaler      regress.Scaler `json:"scaler"`

	textbook bool // tests turn fast.go off, to compare
}

// units counts the stochastic units of the layers below the given one.
func (a *architecture) units(below int) (n int) {
	for _, s := range a.Stochastic[:below] {
		n += s
	}
	return n
}

func (a *architecture) allUnits() int { return a.units(len(a.Hidden)) }

// noiseIndex is the place of the output noise, the last parameter of the generative net.
func (a *architecture) noiseIndex() int { return 2 * (len(a.Hidden) + 1) }

// hiddenGain makes up for the sigmoid's slope of ¼, so that signals neither fade nor saturate.
const hiddenGain = 4

// headStart is how far below y's own the noise's log variance starts, over all outputs together.
// At y's own, as in the paper, one broad Gaussian explains the data and modes that lie far apart
// may never be found.
const headStart = 3

// initial draws the starting parameters.
func (a *architecture) initial(rng *rand.Rand, y array.Array, deviation float64) []array.Array {
	widths := append(slices.Clone(a.Hidden), a.Scaler.Outputs())
	params := regress.InputLayer(rng, a.Scaler.Inputs(), widths[0])
	for l := 1; l < len(a.Hidden); l++ {
		params = append(params, regress.Layer(rng, widths[l-1], widths[l], hiddenGain, 0.5)...)
	}
	outputGain := 1 / math.Sqrt(float64(a.Scaler.Outputs())) // Larger random weights would stay in pictures as grain.
	params = append(params, regress.Layer(rng, a.Hidden[len(a.Hidden)-1], a.Scaler.Outputs(), outputGain, 0.5)...)
	for i := 0; deviation > 0 && i < len(params); i += 2 {
		params[i], params[i+1] = array.Normal(rng, deviation, params[i].Dims...), array.Zeros(params[i+1].Dims...)
	}
	if a.meanIsSquashed() { // Start each output at its mean.
		means, _ := regress.Moments(y.Matrix(), false)
		for j, p := range means {
			p = min(max(p, 0.01), 0.99)
			params[len(params)-1].Values[j] += math.Log(p / (1 - p))
		}
	}
	noise := regress.StartingNoise(y)
	floats.AddConst(-headStart/float64(len(noise.Values)), noise.Values)
	return slices.Concat(params, []array.Array{noise}, a.initialRecognition(rng))
}

// network is an architecture with its parameters in a graph. Activations are [cases, samples,
// units], with one sample for what does not depend on the draw.
type network struct {
	*architecture
	params []*Node
}

// layer returns the weights [below, units] and biases of a hidden layer or, above those, the output.
func (n network) layer(l int) (w, b *Node) { return n.params[2*l], n.params[2*l+1] }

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
type chooser func(l int, logits *Node) *Node

// A pass is one sweep from x to the last hidden layer.
type pass struct {
	top            *Node   // the last hidden layer
	topLogits      *Node   // its logits, if all of its units are deterministic
	states, logits []*Node // of each layer that has stochastic units
}

// forward is lines 1 to 6 of Algorithm 1, for x [cases, inputs].
func (n network) forward(x *Node, choose chooser) pass {
	first, below := n.stem(x)
	return n.climb(first, below, choose)
}

// stem passes x through the deterministic layers at the bottom, and returns the next layer's number.
func (n network) stem(x *Node) (l int, below *Node) {
	below = InsertAxes(x, 1)
	for ; l < len(n.Hidden) && n.Stochastic[l] == 0; l++ {
		w, b := n.layer(l)
		below = Sigmoid(affine(below, w, b))
	}
	return l, below
}

// climb goes on from layer first.
func (n network) climb(first int, input *Node, choose chooser) (p pass) {
	below := activations{deterministic: input}
	for l := first; l < len(n.Hidden); l++ {
		var here activations
		if s := n.Stochastic[l]; s > 0 {
			logits := n.logits(l, below, 0, s)
			here.stochastic = choose(l, logits)
			p.states, p.logits = append(p.states, here.stochastic), append(p.logits, logits)
		}
		if s := n.Stochastic[l]; s < n.Hidden[l] {
			logits := n.logits(l, below, s, n.Hidden[l])
			if here.deterministic = Sigmoid(logits); s == 0 && l == len(n.Hidden)-1 {
				p.topLogits = logits
			}
		}
		below = here
	}
	p.top = below.joined()
	return p
}

// logits returns Wh + b for layer l's units from:to.
func (n network) logits(l int, below activations, from, to int) *Node {
	w, b := n.layer(l)
	w, b = ops.Columns(w, from, to), ops.Columns(b, from, to)
	if !n.textbook {
		return splitAffine(below, w, b)
	}
	return ops.Affine(below.joined(), w, b)
}

// fromPrior draws h ~ p(h|x): lines 3 and 6.
func fromPrior(rng *ops.Rand, samples int) chooser {
	return func(_ int, logits *Node) *Node { return rng.Bernoulli(perSample(Sigmoid(logits), samples)) }
}

// given takes the stochastic units of every layer from states [cases, samples, all units].
func (n network) given(states *Node) chooser {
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
