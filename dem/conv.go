package dem

import (
	"fmt"
	"math"
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

// conv is a small convolutional net, which the paper does not have:
//
//	z_l = a_{l−1} ∗ W_l + c_l,   a_l = z_l sigmoid(z_l),   H(v) = Σᵢ uᵢ a_Lᵢ
//
// Each ∗ has 3×3 filters, a stride of 2 and a border of one zero. W_l is kept as a matrix,
// [3·3·channels below, channels], and the head u has a number for each place and channel on top.
type conv struct {
	picture  learn.Shape
	channels []int // of each layer
}

const filterSide, convStride = 3, 2

var convKind = kind{key: "conv", name: "Conv-DEM", hidden: []int{16, 32}, joint: true, pictures: true,
	energy: func(a architecture) energy { return conv{*a.Picture, a.Hidden} }}

func checkPicture(s learn.Shape, dim int) error {
	if s.Height < 1 || s.Width < 1 || s.Channels < 0 || s.Size() != dim {
		return fmt.Errorf("the data has %d columns and Shape is %+v: a Conv energy needs the height, width and channels of a row's picture", dim, s)
	}
	return nil
}

// maps returns the shape of a layer's activations. Layer 0 is the picture.
func (c conv) maps(layer int) learn.Shape {
	s := learn.Shape{Height: c.picture.Height, Width: c.picture.Width, Channels: max(1, c.picture.Channels)}
	for _, channels := range c.channels[:layer] {
		s = learn.Shape{Height: (s.Height + 1) / convStride, Width: (s.Width + 1) / convStride, Channels: channels}
	}
	return s
}

// fanIn returns the size of a filter of a layer, counted from 1.
func (c conv) fanIn(layer int) int { return filterSide * filterSide * c.maps(layer-1).Channels }

func (c conv) widths() (widths []int) {
	for l := range c.channels {
		widths = append(widths, c.maps(l+1).Size())
	}
	return widths
}

func (c conv) layout() []spec {
	top := len(c.channels)
	p := layered[spec]{head: inLayer(top, c.maps(top).Size()), headed: true}
	for l, channels := range c.channels {
		p.layers = append(p.layers, layer[spec]{inLayer(l+1, c.fanIn(l+1), channels), inLayer(l+1, channels)})
	}
	return p.flatten()
}

// features is the forward pass. Each layer's activations are laid out as a picture is.
func (c conv) features(v *g.Node, p nodes) (features []*g.Node) {
	n, picture := ops.Dim(v, 0), c.maps(0)
	a := g.Reshape(v, n, picture.Height, picture.Width, picture.Channels)
	for l, own := range unflattenLayered(p.own).layers {
		bank := g.Reshape(own.weights, filterSide, filterSide, -1, c.channels[l])
		z := g.Convolve(a, bank).Strides(convStride).PaddingPerDim([][2]int{{1, 1}, {1, 1}}).Done()
		a = swish(g.Add(z, ops.Row(own.biases, z)))
		features = append(features, g.Reshape(a, n, -1))
	}
	return features
}

func (c conv) h(v *g.Node, p nodes) *g.Node {
	features := c.features(v, p)
	return g.ReduceSum(g.Mul(features[len(features)-1], readout(p)), 1) // Σ uᵢ aᵢ
}

// gradient is left to GoMLX, whose transposed convolutions are what one would write by hand.
func (conv) gradient(_, _ *g.Node, _ nodes) *g.Node { return nil }

func (c conv) start(deviation float64, rng *rand.Rand) []array.Array {
	return c.withTop(layered[array.Array]{}, 1, deviation, rng)
}

func (c conv) stack(below []array.Array, rng *rand.Rand) []array.Array {
	return c.withTop(unflattenLayered(below), math.Sqrt2, 1, rng)
}

func (c conv) withTop(below layered[array.Array], gain, deviation float64, rng *rand.Rand) []array.Array {
	top := len(c.channels)
	maps := c.maps(top)
	added := layer[array.Array]{filters(rng, gain, deviation, c.fanIn(top), maps.Channels), array.Zeros(maps.Channels)}
	return below.topped(added, smallReadout(rng, maps.Size()))
}

func (conv) export(p arrays, to *Parameters) { to.Readout = exportLayers(p, to) }
