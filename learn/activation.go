package learn

import "fmt"

// An Activation is the function that a net's deterministic units apply to their logits a. Zero
// means the model's default.
type Activation int

// The built-in activations.
const (
	Sigmoid Activation = iota + 1 // σ(a) = 1/(1 + e⁻ᵃ)
	Tanh                          // tanh a
	ReLU                          // max(a, 0)
	Swish                         // a·σ(a)
)

// String returns the function's usual name.
func (a Activation) String() string {
	if a < 0 || a > Swish {
		return fmt.Sprintf("Activation(%d)", int(a))
	}
	return [...]string{"default", "sigmoid", "tanh", "ReLU", "swish"}[a]
}
