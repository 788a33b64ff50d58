package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/workaround"
	"github.com/manymodes/manymodes/learn"
)

// Kingma and Ba's constants.
const adamBeta1, adamBeta2, adamEpsilon = 0.9, 0.999, 1e-8

// Optimizer is checked settings for a run of Steps updates.
type Optimizer struct {
	learn.Optimizer
	Steps int
}

// NewOptimizer checks the settings and fills in the defaults, with the model's own for the rate.
func NewOptimizer(o learn.Optimizer, defaultRate float64, steps int) (Optimizer, error) {
	err := errors.Join(check.Setting("Optimizer.Rate", &o.Rate, defaultRate),
		check.Setting("Optimizer.WeightDecay", &o.WeightDecay, 0), check.Setting("Optimizer.Epsilon", &o.Epsilon, 0),
		check.Optional("Optimizer.ClipNorm", &o.ClipNorm, 0), check.Setting("Optimizer.Warmup", &o.Warmup, 0), checkSchedule(o))
	fraction := func(x float64) bool { return x >= 0 && x < 1 }
	switch {
	case o.Method < learn.Adam || o.Method > learn.Muon:
		err = fmt.Errorf("unknown Optimizer.Method %d: use learn.Adam, learn.SGD or learn.Muon", o.Method)
	case !fraction(o.Momentum) || !fraction(o.FinalMomentum):
		err = fmt.Errorf("the momentum runs from %v to %v: keep both in [0, 1)", o.Momentum, o.FinalMomentum)
	case !fraction(o.Beta1) || !fraction(o.Beta2):
		err = fmt.Errorf("the optimiser's Beta1 is %v and its Beta2 is %v: keep both in [0, 1)", o.Beta1, o.Beta2)
	case o.Method != learn.SGD && o.Momentum+o.FinalMomentum > 0:
		err = errors.New("momentum is a setting of SGD: set Optimizer.Method to learn.SGD, or leave the momentum zero")
	case o.Method == learn.SGD && o.Beta1+o.Beta2+o.Epsilon > 0:
		err = errors.New("the optimiser's Beta1, Beta2 and Epsilon are settings of Adam: set Optimizer.Method to learn.Adam, or leave them zero")
	}
	return Optimizer{o, steps}, err
}

// maxAdamRate is too high, since Adam moves each weight by about its rate at each step, and weights are near 1.
const maxAdamRate = 0.5

// RateWarning speaks of a rate at which training keeps its numbers finite but learns nothing.
func RateWarning(o learn.Optimizer) []string {
	if o.Method != learn.SGD && o.Rate >= maxAdamRate {
		return []string{fmt.Sprintf("Adam's rate of %v is too high for the weights to settle, so the model is probably useless: lower the learning rate to about 0.01", o.Rate)}
	}
	return nil
}

// WithPrior adds that of a Gaussian prior on the weight matrices, −½λ‖W‖², to the gradients of a mean over
// cases. λ is the prior's precision over their number, and is ignored unless it is positive.
func WithPrior(gradients, params []*Node, lambda float64) []*Node {
	for i, w := range params {
		if lambda > 0 && w.Rank() == 2 {
			gradients[i] = Sub(gradients[i], MulScalar(w, lambda))
		}
	}
	return gradients
}

// slots are the optimiser's state, with one entry of each kind for each parameter.
type slots[T any] struct {
	velocity []T // for Adam, the gradient's first moment
	second   []T // the gradient's second moment; empty for SGD
}

func (s slots[T]) flatten() []T { return slices.Concat(s.velocity, s.second) }

func (o Optimizer) unflatten(all []*Node) slots[*Node] {
	all = slices.Clone(all)
	if o.Method == learn.SGD {
		return slots[*Node]{velocity: all}
	}
	return slots[*Node]{velocity: all[:len(all)/2], second: all[len(all)/2:]}
}

// Slots returns the optimiser's starting state: a velocity for each parameter, and for Adam a
// second moment for each after those.
func (o Optimizer) Slots(params []array.Array) []array.Array {
	var s slots[array.Array]
	for _, p := range params {
		zeros := array.Zeros(p.Dims...)
		zeros.Double = p.Double
		s.velocity = append(s.velocity, zeros)
		if o.Method != learn.SGD {
			s.second = append(s.second, zeros.Clone())
		}
	}
	return s.flatten()
}

// Ascend moves the parameters up their gradients.
func (o Optimizer) Ascend(params, slots, gradients []*Node, step *Node) (newParams, newSlots []*Node) {
	if o.TF32 {
		gradients = workaround.AllowTF32(gradients)
	}
	step = ConvertDType(step, params[0].DType())
	rate, s, gradients := o.RateAt(step), o.unflatten(slots), o.Clip(gradients)
	beta1, beta2, epsilon := o.adamConstants()
	for i, p := range params {
		var change *Node
		if o.Method == learn.SGD {
			s.velocity[i] = Add(Mul(s.velocity[i], o.momentumAt(step)), Mul(gradients[i], rate))
			change = s.velocity[i]
		} else {
			s.velocity[i] = blend(s.velocity[i], gradients[i], beta1)
			s.second[i] = blend(s.second[i], Square(gradients[i]), beta2)
			correction := Div(Sqrt(filled(beta2, step)), filled(beta1, step))
			change = Div(Mul(s.velocity[i], Mul(rate, correction)), AddScalar(Sqrt(s.second[i]), epsilon))
			if o.Method == learn.Muon && isWeightMatrix(p) {
				change = Mul(orthogonal(blend(s.velocity[i], gradients[i], beta1)), rate) // Nesterov's momentum
			}
		}
		if o.WeightDecay > 0 && p.Rank() == 2 {
			p = Mul(p, OneMinus(MulScalar(rate, o.WeightDecay)))
		}
		newParams = append(newParams, Add(p, change))
	}
	return newParams, s.flatten()
}

// Clip shortens the gradients, taken as one vector, to the length ClipNorm, if that is set and they
// are longer. Ascend does so itself.
func (o Optimizer) Clip(gradients []*Node) []*Node {
	if o.ClipNorm <= 0 {
		return gradients
	}
	// In float64, since the gradients that most need clipping have squares beyond float32's range.
	square := ScalarZero(gradients[0].Graph(), dtypes.Float64)
	for _, g := range gradients {
		square = Add(square, ReduceAllSum(Square(ConvertDType(g, dtypes.Float64))))
	}
	factor := Reciprocal(MaxScalar(DivScalar(Sqrt(square), o.ClipNorm), 1))
	clipped := make([]*Node, len(gradients))
	for i, g := range gradients {
		clipped[i] = Mul(g, ConvertDType(factor, g.DType()))
	}
	return clipped
}

// Direction returns parameter i's gradient, from Clip, in the optimiser's own units: the change that
// it would make at a rate of 1 with no momentum. slots are those that Ascend returned at this step.
func (o Optimizer) Direction(i int, gradient *Node, slots []*Node, step *Node) *Node {
	if o.Method == learn.SGD {
		return gradient
	}
	_, beta2, epsilon := o.adamConstants()
	return Div(Mul(gradient, Sqrt(filled(beta2, step))), AddScalar(Sqrt(o.unflatten(slots).second[i]), epsilon))
}

func (o Optimizer) adamConstants() (beta1, beta2, epsilon float64) {
	return cmp.Or(o.Beta1, adamBeta1), cmp.Or(o.Beta2, adamBeta2), cmp.Or(o.Epsilon, adamEpsilon)
}

func blend(old, fresh *Node, keep float64) *Node {
	return Add(MulScalar(old, keep), MulScalar(fresh, 1-keep))
}

// filled is 1 − βᵗ, the part of a moment that is no longer its start at zero.
func filled(beta float64, step *Node) *Node {
	return Neg(Expm1(MulScalar(OnePlus(step), math.Log(beta))))
}
