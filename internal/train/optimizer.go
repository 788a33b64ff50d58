package train

import (
	"errors"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/learn"
)

const adamBeta1, adamBeta2, adamEpsilon = 0.9, 0.999, 1e-8

// Optimizer is checked settings for a run of Steps updates.
type Optimizer struct {
	learn.Optimizer
	Steps int
}

// NewOptimizer checks the settings and fills in the model's default rate.
func NewOptimizer(o learn.Optimizer, defaultRate float64, steps int) (Optimizer, error) {
	err := errors.Join(check.Setting("Optimizer.Rate", &o.Rate, defaultRate),
		check.Setting("Optimizer.WeightDecay", &o.WeightDecay, 0))
	switch {
	case o.Method != learn.Adam && o.Method != learn.SGD:
		err = fmt.Errorf("unknown Optimizer.Method %d: use learn.Adam or learn.SGD", o.Method)
	case o.Schedule != learn.Cosine && o.Schedule != learn.Constant:
		err = fmt.Errorf("unknown Optimizer.Schedule %d: use learn.Cosine or learn.Constant", o.Schedule)
	case !(o.Momentum >= 0 && o.Momentum < 1 && o.FinalMomentum >= 0 && o.FinalMomentum < 1):
		err = fmt.Errorf("the momentum runs from %v to %v: keep both in [0, 1)", o.Momentum, o.FinalMomentum)
	case o.Method == learn.Adam && o.Momentum+o.FinalMomentum > 0:
		err = errors.New("momentum is a setting of SGD: set Optimizer.Method to learn.SGD, or leave the momentum zero")
	}
	return Optimizer{o, steps}, err
}

// Slots returns the optimiser's starting state: a velocity for each parameter, and for Adam a
// second moment for each after those.
func (o Optimizer) Slots(params []array.Array) []array.Array {
	copies := 1
	if o.Method == learn.Adam {
		copies = 2
	}
	var slots []array.Array
	for range copies {
		for _, p := range params {
			slot := array.Zeros(p.Dims...)
			slot.Double = p.Double
			slots = append(slots, slot)
		}
	}
	return slots
}

// RateAt returns the learning rate at a step, a float scalar counted from 0.
func (o Optimizer) RateAt(step *Node) *Node {
	if o.Schedule == learn.Constant {
		return Scalar(step.Graph(), step.DType(), o.Rate)
	}
	return MulScalar(OnePlus(Cos(MulScalar(step, math.Pi/float64(o.Steps)))), o.Rate/2)
}

// Ascend moves the parameters up their gradients.
func (o Optimizer) Ascend(params, slots, gradients []*Node, step *Node) (newParams, newSlots []*Node) {
	step = ConvertDType(step, params[0].DType())
	rate := o.RateAt(step)
	newParams, newSlots = make([]*Node, len(params)), make([]*Node, len(slots))
	for i, p := range params {
		var change *Node
		if o.Method == learn.SGD {
			change = Add(Mul(slots[i], o.momentumAt(step)), Mul(gradients[i], rate))
			newSlots[i] = change
		} else {
			j := len(params) + i
			newSlots[i] = blend(slots[i], gradients[i], adamBeta1)
			newSlots[j] = blend(slots[j], Square(gradients[i]), adamBeta2)
			change = Div(Mul(newSlots[i], Mul(rate, adamCorrection(step))), AddScalar(Sqrt(newSlots[j]), adamEpsilon))
		}
		if o.WeightDecay > 0 && p.Rank() == 2 {
			p = Mul(p, OneMinus(MulScalar(rate, o.WeightDecay)))
		}
		newParams[i] = Add(p, change)
	}
	return newParams, newSlots
}

func (o Optimizer) momentumAt(step *Node) *Node {
	if o.FinalMomentum == 0 {
		return Scalar(step.Graph(), step.DType(), o.Momentum)
	}
	return AddScalar(MulScalar(step, (o.FinalMomentum-o.Momentum)/float64(o.Steps)), o.Momentum)
}

func blend(old, fresh *Node, keep float64) *Node {
	return Add(MulScalar(old, keep), MulScalar(fresh, 1-keep))
}

// adamCorrection is √(1 − β₂ᵗ) / (1 − β₁ᵗ), which undoes the moments' start at zero.
func adamCorrection(step *Node) *Node {
	filled := func(beta float64) *Node { return Neg(Expm1(MulScalar(OnePlus(step), math.Log(beta)))) }
	return Div(Sqrt(filled(adamBeta2)), filled(adamBeta1))
}
