package dem

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/learn"
)

// Family is the form of H in the free energy of eq. 4, F(v) = vᵀv/σ² + H(v) − bᵀv.
type Family int

const (
	// SPoT is the stacked product of Student-t: each layer computes a = log(1 + z²) of its inputs
	// z, and H = Σ αᵢ aᵢ over the top one. One layer is a PoT.
	SPoT Family = iota
	// Sigmoid is the sigmoid DEM of eq. 2: sigmoid layers, and H = −Σ log(1 + exp zᵢ) over the top
	// one. One layer is a Gaussian RBM.
	Sigmoid
	// CRBM is the covariance RBM: H = −Σᵢ log(1 + exp(Σ_f P_if (C_fᵀv)² + cᵢ)), with P ≤ 0.
	CRBM
	// MCRBM is the mean-covariance RBM: the sum of a CRBM's H and a Gaussian RBM's.
	MCRBM
	// MLP is a multilayer perceptron, which the paper does not have: layers of swish units,
	// a = z·sigmoid(z), and H = Σ uᵢ aᵢ over the top one.
	MLP
	// Conv is an MLP whose layers are 3×3 convolutions, each of which halves the picture's height
	// and width. It needs Config.Shape.
	Conv
	// Normalized is for whitened patches of photographs, and is not in the paper. It divides a patch
	// by its contrast, and gives both to a net of Student-t units and three layers of swish units.
	Normalized
)

// families is the one list of the built-in families.
var families = []kind{SPoT: spotKind, Sigmoid: sigmoidKind, CRBM: crbmKind, MCRBM: mcrbmKind, MLP: mlpKind, Conv: convKind,
	Normalized: normalizedKind}

// String returns the paper's name for the family.
func (f Family) String() string {
	if f < 0 || int(f) >= len(families) {
		return fmt.Sprintf("Family(%d)", int(f))
	}
	return families[f].name
}

// A kind says how a family is named and sized.
type kind struct {
	key, name string // in files, and for people
	sizes     int    // the numbers in Hidden that describe its only layer; 0 if layers stack
	hidden    []int  // the default, if it is not one layer of max(D, 32)
	joint     bool   // its default plan trains all layers at once
	pictures  bool   // it needs a Shape
	base      Base   // the default, if it is not Mixture
	energy    func(architecture) energy
}

// An energy is one form of H, at one size. Cases v are [n, D]. It finds its parameters in p.own,
// and names them with a struct of its own.
type energy interface {
	layout() []spec // of its parameters
	widths() []int  // of each layer's features

	// start draws the parameters of a one-layer energy, for data of that deviation.
	start(deviation float64, rng *rand.Rand) []array.Array
	h(v *g.Node, p nodes) *g.Node
	features(v *g.Node, p nodes) []*g.Node
	// gradient returns ∂F/∂v given the slope of the quadratic, or nil if it has no closed form.
	gradient(v, quadratic *g.Node, p nodes) *g.Node
	export(p arrays, to *Parameters)
}

// What only some energies can do.
type (
	// A stacker makes its starting parameters from those of the energy that lacks its top layer.
	stacker interface {
		stack(below []array.Array, rng *rand.Rand) []array.Array
	}
	// A scrambler's usual start is meant for generative training, so the classifier's controls
	// draw another.
	scrambler interface {
		scramble(own []array.Array, deviation float64, rng *rand.Rand) []array.Array
	}
	// A widener's H holds the cases in by itself, so σ² starts that many times too large to do so.
	widener interface{ widening() float64 }
	// A quietener's usual start is far from H = 0, which a base does not need.
	quietener interface{ quieten(own []array.Array) }
	// A latent energy has stochastic units on top, summed out. posterior is E[h | v].
	latent interface {
		posterior(v *g.Node, p nodes) *g.Node
	}
)

// An architecture is a model without its numbers, as its file describes it.
type architecture struct {
	Family  string // a kind's key
	Dim     int
	Hidden  []int
	Classes int          `json:",omitempty"`
	Picture *learn.Shape `json:",omitempty"`

	Components   int           `json:",omitempty"` // of its base; 0 for the quadratic of eq. 4
	Balanced     bool          `json:",omitempty"` // whether it has the quadratic too, and the base only weighs its clusters
	Diagonal     bool          `json:",omitempty"` // whether their covariances are
	Temperatures int           `json:",omitempty"` // that weighing them took
	Contrast     *contrastTerm `json:",omitempty"` // only in a file of format 3 or earlier

	// For a custom energy, Hidden is the width of its features, if it has any.
	Shapes [][]int       `json:",omitempty"` // of its parameters
	Above  *architecture `json:",omitempty"` // what is stacked on its features
	code   *Custom
}

func (a architecture) kind() kind {
	if a.Family == customKind.key {
		return customKind
	}
	if i := slices.IndexFunc(families, func(k kind) bool { return k.key == a.Family }); i >= 0 {
		return families[i]
	}
	return kind{}
}

func (a architecture) energy() energy {
	if a.Above != nil {
		return stacked{custom{a}, a.Above.energy()}
	}
	return a.kind().energy(a)
}

func (a architecture) isCustom() bool { return a.Family == customKind.key }

// mixed reports whether the base takes the quadratic's place.
func (a architecture) mixed() bool { return a.Components > 0 && !a.Balanced }

// top returns the part of a stack that gives the energy.
func (a architecture) top() architecture {
	if a.Above != nil {
		return a.Above.top()
	}
	return a
}

// depth returns the number of layers that a plan can name.
func (a architecture) depth() int { return max(1, len(a.energy().widths())) }

// lowest returns the architecture of the first layers alone.
func (a architecture) lowest(depth int) architecture {
	switch {
	case depth >= a.depth():
	case a.Above == nil:
		a.Hidden = a.Hidden[:depth]
	case depth == 1:
		a.Above = nil
	default:
		above := a.Above.lowest(depth - 1)
		a.Above = &above
	}
	return a
}

// sameLayers reports whether two architectures have parameters of the same meaning.
func (a architecture) sameLayers(b architecture) bool {
	if a.Family != b.Family || !slices.Equal(a.Hidden, b.Hidden) || !slices.EqualFunc(a.Shapes, b.Shapes, slices.Equal) {
		return false
	}
	if a.Above == nil || b.Above == nil {
		return a.Above == b.Above
	}
	return a.Above.sameLayers(*b.Above)
}

// valid reports whether an architecture from a file is one that the other methods can work on.
func (a architecture) valid() bool {
	k := a.kind()
	switch {
	case k.energy == nil || a.Dim < 1 || a.Classes < 0 || a.Components < 0 || a.Balanced && a.Components == 0 || a.Temperatures < 0 || a.Temperatures > 2*maxTemperatures || !a.Contrast.valid(a.Dim) ||
		slices.ContainsFunc(a.Hidden, func(units int) bool { return units < 1 }):
		return false
	case a.isCustom() && len(a.Hidden) == 0:
		return a.Classes == 0 && a.Above == nil
	case a.isCustom():
		return len(a.Hidden) == 1 && (a.Above == nil || a.Above.valid() && a.Above.Dim == a.Hidden[0])
	case a.Above != nil || k.pictures && (a.Picture == nil || checkPicture(*a.Picture, a.Dim) != nil):
		return false
	}
	return len(a.Hidden) > 0 && (k.sizes == 0 || len(a.Hidden) == k.sizes)
}

// architecture returns the model with all its layers, whether or not the plan reaches them.
func (c Config) architecture(dim int) (architecture, error) {
	switch {
	case slices.ContainsFunc(c.Hidden, func(units int) bool { return units < 1 }):
		return architecture{}, fmt.Errorf("the layers have %v units: give each of Hidden at least one", c.Hidden)
	case c.Start != nil:
		return c.continuation(dim)
	case c.Custom != nil:
		return c.customArchitecture(c.Custom, dim)
	}
	return c.builtIn(dim)
}

func (c Config) builtIn(dim int) (architecture, error) {
	if c.Family < 0 || int(c.Family) >= len(families) {
		return architecture{}, fmt.Errorf("unknown %v: use dem.SPoT, dem.Sigmoid, dem.CRBM, dem.MCRBM, dem.MLP, dem.Conv or dem.Normalized", c.Family)
	}
	k := families[c.Family]
	a := architecture{Family: k.key, Dim: dim, Hidden: slices.Clone(c.Hidden)}
	if len(a.Hidden) == 0 {
		a.Hidden = slices.Clone(k.hidden)
	}
	if len(a.Hidden) == 0 {
		a.Hidden = []int{max(dim, 32)}
	}
	if k.sizes > 0 && len(a.Hidden) > k.sizes {
		return a, fmt.Errorf("a %v has one layer, described by at most %d numbers, but Hidden is %v", c.Family, k.sizes, c.Hidden)
	}
	for len(a.Hidden) < k.sizes {
		a.Hidden = append(a.Hidden, a.Hidden[len(a.Hidden)-1])
	}
	if k.pictures {
		a.Picture = &c.Shape
		return a, checkPicture(c.Shape, dim)
	}
	return a, nil
}

// continuation returns the Start model's architecture, with any layers that the settings add.
func (c Config) continuation(dim int) (architecture, error) {
	a := c.Start.arch
	switch have := len(a.Hidden); {
	case c.Start.empty():
		return a, fmt.Errorf("in Start, %w", errEmpty)
	case a.Dim != dim:
		return a, fmt.Errorf("the Start model is of %d dimensions, and the data has %d", a.Dim, dim)
	case a.Classes > 0:
		return a, errors.New("the Start model is part of a classifier: start from one that Fit returned")
	case a.isCustom():
		return c.customContinuation(a)
	case a.kind().sizes > 0 || len(c.Hidden) == 0:
	case len(c.Hidden) < have || !slices.Equal(c.Hidden[:have], a.Hidden):
		return a, fmt.Errorf("the Start model has layers %v, so Hidden must begin with them, or be nil", a.Hidden)
	default:
		a.Hidden = slices.Clone(c.Hidden)
	}
	return a, nil
}
