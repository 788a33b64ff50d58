package learn

// Method is a rule that turns gradients into updates.
type Method int

const (
	// Adam is Kingma and Ba's rule.
	Adam Method = iota
	// SGD is stochastic gradient ascent with momentum, the rule of both papers.
	SGD
	// Muon is Adam, but each weight matrix takes an orthogonal step (Jordan et al., 2024). No one direction then
	// changes fast, so a DEM's chains keep up at a higher rate. It takes Adam's settings.
	Muon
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

	// Beta1 and Beta2 are the decay rates of Adam's two moments, and Epsilon is added to the root of
	// the second. Zero means 0.9, 0.999 and 1e-8, so for no momentum give a tiny Beta1, such as 1e-9.
	Beta1, Beta2, Epsilon float64 `json:",omitzero"`

	// ClipNorm is the greatest length of the gradient, with all parameters taken as one vector. A longer
	// one is shortened to it. Zero means 1 for an SFNN, an MDN and a flow, and otherwise [Off].
	ClipNorm float64 `json:",omitzero"`

	// Warmup is the number of steps over which the rate rises linearly to that of the schedule.
	Warmup int `json:",omitzero"`

	// CustomSchedule, from [NewSchedule], takes the place of Schedule.
	CustomSchedule CustomSchedule `json:",omitzero"`

	// TF32 lets a GPU round the factors to 10 bits in the products that make the gradient, which is
	// faster. Samplers and scores keep full precision, and a CPU always does.
	TF32 bool `json:",omitzero"`
}
