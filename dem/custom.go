package dem

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Custom is an H of your own. It must grow more slowly than vᵀv wherever it is negative.
type Custom struct {
	// H builds one value a case, [n], for v of shape [n, D]. Each parameter arrives as a float32
	// node of shape [Rows, Columns].
	H      func(v *graph.Node, params []*graph.Node) *graph.Node
	Params []Param

	// Features, if set, builds the activations, [n, units], that make this energy a layer. It then
	// works in Model.Features and in the classifier, and other layers can be stacked on it: Next,
	// and above those the layers of Config.Family and Config.Hidden.
	Features func(v *graph.Node, params []*graph.Node) *graph.Node
	// Next is the layer above, whose v is this one's Features. As in the paper, its H replaces this
	// one's once a stage has stacked it.
	Next *Custom
}

// A Param is a matrix to learn. Its entries start as draws from N(Mean, Deviation²).
type Param struct {
	Rows, Columns   int
	Mean, Deviation float64
}

// custom is one layer of the user's, with no closed-form gradient.
type custom struct{ arch architecture }

var customKind = kind{key: "custom", name: "custom DEM", energy: func(a architecture) energy { return custom{a} }}

func (c custom) layout() (specs []spec) {
	for _, dims := range c.arch.Shapes {
		specs = append(specs, inLayer(1, dims...))
	}
	return specs
}

func (c custom) widths() []int { return c.arch.Hidden }

func (c custom) h(v *graph.Node, p nodes) *graph.Node { return c.arch.code.H(v, p.own) }

func (c custom) features(v *graph.Node, p nodes) []*graph.Node {
	if len(c.widths()) == 0 {
		return nil
	}
	return []*graph.Node{c.arch.code.Features(v, p.own)}
}

func (custom) gradient(_, _ *graph.Node, _ nodes) *graph.Node { return nil }

func (c custom) start(_ float64, rng *rand.Rand) (own []array.Array) {
	for _, p := range c.arch.code.Params {
		values := array.Normal(rng, p.Deviation, p.Rows, p.Columns)
		floats.AddConst(p.Mean, values.Values)
		own = append(own, values)
	}
	return own
}

func (custom) export(p arrays, to *Parameters) {
	for _, a := range p.own {
		to.Custom = append(to.Custom, a.Clone().Matrix())
	}
}

// maxCustomLayers ends a list of Next that runs in a circle.
const maxCustomLayers = 100

// customArchitecture checks a custom energy on dim inputs, and all that the settings stack on it.
func (c Config) customArchitecture(code *Custom, dim int) (architecture, error) {
	for layers, next := 0, code; next != nil; layers, next = layers+1, next.Next {
		if layers == maxCustomLayers {
			return architecture{}, fmt.Errorf("the custom energy has over %d layers: does Next lead back to an earlier one?", maxCustomLayers)
		}
	}
	a, err := code.describe(dim)
	if err != nil || code.Features == nil || (code.Next == nil && len(c.Hidden) == 0) {
		return a, err
	}
	var above architecture
	if width := a.Hidden[0]; code.Next != nil {
		if above, err = c.customArchitecture(code.Next, width); err == nil && code.Next.Features == nil {
			err = errors.New("a custom energy's Next has no Features: every layer of a stack needs them")
		}
	} else if above, err = c.builtIn(width); above.kind().sizes > 0 || above.kind().pictures {
		err = fmt.Errorf("a %v cannot be stacked on a custom energy: choose dem.SPoT, dem.Sigmoid or dem.MLP", c.Family)
	}
	a.Above = &above
	return a, err
}

// customContinuation adds the settings' layers to a trained custom energy.
func (c Config) customContinuation(start architecture) (architecture, error) {
	if len(start.Hidden) == 0 || (c.Custom == nil && len(c.Hidden) == 0) {
		return start, nil
	}
	full, err := c.customArchitecture(cmp.Or(c.Custom, start.code), start.Dim)
	if err == nil && !full.lowest(start.depth()).sameLayers(start) {
		err = errors.New("the layers of Custom, Family and Hidden must begin with the Start model's: give those, or leave all three unset")
	}
	return full, err
}

// describe checks one layer.
func (c *Custom) describe(dim int) (architecture, error) {
	code := *c // A model must not change when the user's struct does.
	a := architecture{Family: customKind.key, Dim: dim, code: &code}
	if c.Next != nil && c.Features == nil {
		return a, errors.New("the custom energy has a Next but no Features to pass to it")
	}
	for i, p := range c.Params {
		if sum := p.Mean + p.Deviation; p.Rows < 1 || p.Columns < 1 || p.Deviation < 0 || math.IsNaN(sum) || math.IsInf(sum, 0) {
			return a, fmt.Errorf("custom parameter %d is %+v: give it at least one row and column, and a finite mean and deviation", i, p)
		}
		a.Shapes = append(a.Shapes, []int{p.Rows, p.Columns})
	}
	width, err := a.checkCode()
	if width > 0 {
		a.Hidden = []int{width}
	}
	return a, err
}

// checkCode traces one custom layer's functions, and returns the width of its features.
func (a architecture) checkCode() (width int, err error) {
	if a.code.H == nil {
		return 0, errors.New("the custom energy has no function H")
	}
	var mistake error
	_, err = device.Fingerprint(func(in []*graph.Node) []*graph.Node {
		flat := list[*graph.Node](in)
		v := flat.Next()
		n := ops.Dim(v, 0)
		if h := a.code.H(v, flat); h == nil || !h.Shape().Equal(ops.Like(v, n)) {
			mistake = fmt.Errorf("its H returned %s for v of %s: return one energy a case, as ReduceSum(…, 1) does", shapeOf(h), v.Shape())
		} else if a.code.Features != nil {
			if f := a.code.Features(v, flat); f == nil || f.Rank() != 2 || !f.Shape().Equal(ops.Like(v, n, ops.Dim(f, 1))) {
				mistake = fmt.Errorf("its Features returned %s for v of %s: return a row for each case", shapeOf(f), v.Shape())
			} else {
				width = ops.Dim(f, 1)
			}
		}
		return nil
	}, append([]array.Array{a.trialCases()}, zeros(custom{a}.layout())...)...)
	if err = errors.Join(err, mistake); err != nil {
		return 0, fmt.Errorf("in the custom energy: %w", err)
	}
	return width, nil
}

// trialCases has more rows than columns, so that a graph which mixes up the two fails on it.
func (a architecture) trialCases() array.Array { return array.Zeros(a.Dim+1, a.Dim) }

func shapeOf(x *graph.Node) string {
	if x == nil {
		return "nil"
	}
	return x.Shape().String()
}
