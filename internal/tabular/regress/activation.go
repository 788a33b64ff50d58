package regress

import (
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/learn"
)

// An Activation is a unit's function, with the start that keeps signals from fading or saturating.
type Activation struct {
	Apply func(logits *Node) *Node

	Spread float64 // of the first layer's logits
	Gain   float64 // of later layers' weights: about one over the function's slope
	Rest   float64 // the function's value at zero
}

// Activations has each built-in activation.
var Activations = map[learn.Activation]Activation{
	learn.Sigmoid: {Apply: Sigmoid, Spread: 2, Gain: 4, Rest: 0.5},
	learn.Tanh:    {Apply: Tanh, Spread: 2, Gain: 1},
	learn.ReLU:    {Apply: func(a *Node) *Node { return MaxScalar(a, 0) }, Spread: 1, Gain: math.Sqrt2},
	learn.Swish:   {Apply: func(a *Node) *Node { return Mul(a, Sigmoid(a)) }, Spread: 1, Gain: math.Sqrt2},
}

// CheckActivation requires a built-in activation, or zero for a model's default.
func CheckActivation(a learn.Activation) error {
	if _, known := Activations[a]; !known && a != 0 {
		return fmt.Errorf("unknown %v: use learn.Sigmoid, learn.Tanh, learn.ReLU or learn.Swish", a)
	}
	return nil
}
