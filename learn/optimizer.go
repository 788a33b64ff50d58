package learn

// Method is a rule that turns gradients into updates.
type Method int

const (
	// Adam is Kingma and Ba's rule, with β₁ = 0.9 and β₂ = 0.999.
	Adam Method = iota
	// SGD is stochastic gradient ascent with momentum, the rule of both papers.
	SGD
)

// Schedule says how the learning rate changes over a run.
type Schedule int

const (
	// Cosine lowers the rate to zero along half a cosine wave.
	Cosine Schedule = iota
	// Constant keeps the rate.
	Constant
)

// Optimizer holds an optimiser's settings. The zero value is Adam at the model's default rate,
// with cosine decay.
type Optimizer struct {
	Method   Method
	Rate     float64 // zero means the model's default
	Schedule Schedule

	// Momentum is SGD's momentum, in [0, 1). If FinalMomentum is set, the momentum moves
	// linearly to it over the run.
	Momentum, FinalMomentum float64

	// WeightDecay shrinks each weight matrix by rate × WeightDecay an update. Biases are spared.
	WeightDecay float64
}
