package dem

import (
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// stacked is any energy on the features of a custom layer, whose own H it replaces:
//
//	H(v) = H_above(features_below(v))
type stacked struct {
	below custom
	above energy
}

// split divides the parameters between the two parts.
func split[T any](s stacked, p params[T]) (below, above params[T]) {
	own := list[T](p.own)
	below, above = p, p
	below.own = own.Take(len(s.below.layout()))
	above.own = own
	return below, above
}

func (s stacked) layout() []spec {
	specs := s.below.layout()
	for _, above := range s.above.layout() {
		specs = append(specs, inLayer(above.layer+1, above.dims...))
	}
	return specs
}

func (s stacked) widths() []int { return slices.Concat(s.below.widths(), s.above.widths()) }

// lift returns the inputs and the parameters of the upper part.
func (s stacked) lift(v *g.Node, p nodes) (*g.Node, nodes) {
	below, above := split(s, p)
	return s.below.features(v, below)[0], above
}

func (s stacked) h(v *g.Node, p nodes) *g.Node { return s.above.h(s.lift(v, p)) }

func (s stacked) features(v *g.Node, p nodes) []*g.Node {
	first, above := s.lift(v, p)
	return append([]*g.Node{first}, s.above.features(first, above)...)
}

func (stacked) gradient(_, _ *g.Node, _ nodes) *g.Node { return nil }

// posterior is for a stack whose top is latent.
func (s stacked) posterior(v *g.Node, p nodes) *g.Node {
	return s.above.(latent).posterior(s.lift(v, p))
}

func (s stacked) start(deviation float64, rng *rand.Rand) []array.Array {
	return s.below.start(deviation, rng)
}

// stack takes features to vary by about 1.
func (s stacked) stack(own []array.Array, rng *rand.Rand) []array.Array {
	below, above := split(s, arrays{own: own})
	if len(s.above.widths()) == 1 {
		return slices.Concat(below.own, s.above.start(1, rng))
	}
	return slices.Concat(below.own, s.above.(stacker).stack(above.own, rng))
}

func (s stacked) scramble(own []array.Array, _ float64, rng *rand.Rand) []array.Array {
	below, above := split(s, arrays{own: own})
	if top, ok := s.above.(scrambler); ok {
		return slices.Concat(below.own, top.scramble(above.own, 1, rng))
	}
	return own
}

func (s stacked) export(p arrays, to *Parameters) {
	below, above := split(s, p)
	s.below.export(below, to)
	s.above.export(above, to)
}
