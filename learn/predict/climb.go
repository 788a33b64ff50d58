package predict

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// A Mode is a peak of the joint density, with the probability that belongs to it.
type Mode struct {
	Value  []float64
	Weight float64
}

// Modes returns the modes of all outputs together, the heaviest first. One whose weight is under
// least joins a neighbour, so the weights always sum to 1.
//
// With one output they are its [Marginal.Modes], and with one category its levels. With several, they are the
// clusters of 256 draws that stand out by more than any output's Ripple, so a weight is good to about 0.02. Where there
// is no chain, warp or ripple, each component's location climbs the density of the real outputs, and gives its weight to the
// peak that it reaches. Either way, a discrete output's Value is its mean in that mode.
func (m *Mixture) Modes(least float64) (modes []Mode, err error) {
	switch first := m.columns[0]; {
	case m.Outputs() == 1:
		for _, p := range m.Marginal(0).Modes(least) {
			modes = append(modes, Mode{[]float64{p.Value}, p.Weight})
		}
		return modes, nil
	case first.Kind == learn.CategoryColumn && first.Levels == m.Outputs():
		for level, p := range m.Mean() {
			modes = append(modes, Mode{make([]float64, m.Outputs()), p})
			modes[level].Value[level] = 1
		}
		return prune(modes, least, func(light Mode, heavier []Mode) { heavier[0].Weight += light.Weight }), nil
	case !slices.ContainsFunc(m.columns, Output.isReal):
		return nil, errors.New("joint modes need a real output: take the modes of each Marginal")
	}
	if slices.ContainsFunc(m.columns, func(o Output) bool { return o.Warp != nil || o.Ripple > 0 || o.Logistic }) || m.isChained() {
		draws, err := m.newCloud()
		if err != nil {
			return nil, err
		}
		return draws.modes(least, slices.MaxFunc(m.columns, func(a, b Output) int { return cmp.Compare(a.Ripple, b.Ripple) }).Ripple)
	}
	c := climber{Mixture: m, all: slices.Collect(m.components())}
	for _, one := range c.all {
		c.parts = append(c.parts, one.parts())
	}
	return prune(c.modes(), least, func(light Mode, heavier []Mode) {
		nearest := 0
		for i, mode := range heavier {
			if c.distance(light.Value, mode.Value) < c.distance(light.Value, heavier[nearest].Value) {
				nearest = i
			}
		}
		c.absorb(&heavier[nearest], light)
	}), nil
}

// prune sorts the modes, and has give hand each that is too light to one of those above it.
func prune(modes []Mode, least float64, give func(light Mode, heavier []Mode)) []Mode {
	for {
		slices.SortStableFunc(modes, func(a, b Mode) int { return cmp.Compare(b.Weight, a.Weight) })
		last := len(modes) - 1
		if last == 0 || modes[last].Weight >= least {
			return modes
		}
		give(modes[last], modes[:last])
		modes = modes[:last]
	}
}

// A climber finds modes by Carreira-Perpiñán's fixed-point iteration, which is EM and so never descends.
type climber struct {
	*Mixture
	all   []component
	parts [][]part // of each of those
}

const (
	maxClimbSteps = 2000
	arrived       = 1e-7 // a step this short, in scales, ends a climb
	samePeak      = 0.02 // a climb this near a known peak would end there
)

func (c climber) modes() (modes []Mode) {
	for k, start := range c.all {
		here := Mode{slices.Clone(start.location), start.weight}
		for j, o := range c.columns {
			if !o.isReal() {
				here.Value[j], _ = c.parts[k][j].mean()
			}
		}
		known := -1
		for step := 0; step < maxClimbSteps && known < 0; step++ {
			next, scales := c.step(here.Value)
			known = slices.IndexFunc(modes, func(m Mode) bool { return c.apart(m.Value, next, scales) < samePeak })
			if here.Value, next = next, here.Value; c.apart(here.Value, next, scales) < arrived {
				break
			}
		}
		if known >= 0 {
			c.absorb(&modes[known], here)
		} else {
			modes = append(modes, here)
		}
	}
	return modes
}

// step returns (Σₖ rₖPₖ)⁻¹ Σₖ rₖPₖμₖ, for each component's responsibility rₖ at y and its precision
// Pₖ. It also returns each real output's scale there.
func (c climber) step(y []float64) (next, scales []float64) {
	n, terms := len(y), make([]float64, len(c.all))
	for k, one := range c.all {
		terms[k] = math.Log(one.weight) + one.realLogDensity(c.parts[k], y)
	}
	total := floats.LogSumExp(terms)
	slope, diagonal := make([]float64, n), make([]float64, n)
	var precision *mat.Dense // Σₖ rₖPₖ off its diagonal, if any component is correlated
	for k, one := range c.all {
		r := math.Exp(terms[k] - total)
		if one.Correlation != nil {
			if precision == nil {
				precision = mat.NewDense(n, n, nil)
			}
			one.addCorrelated(r, y, slope, precision)
			continue
		}
		for j, o := range c.columns {
			if o.isReal() {
				w := r * c.parts[k][j].pull(y[j])
				slope[j], diagonal[j] = slope[j]+w*(one.location[j]-y[j]), diagonal[j]+w
			}
		}
	}
	move := floats.DivTo(make([]float64, n), slope, diagonal)
	if precision != nil {
		for j := range diagonal {
			diagonal[j] += precision.At(j, j)
			precision.Set(j, j, diagonal[j])
		}
		_ = mat.NewVecDense(n, move).SolveVec(precision, mat.NewVecDense(n, slope)) // It is positive definite.
	}
	next, scales = slices.Clone(y), make([]float64, n)
	for j, o := range c.columns {
		if o.isReal() {
			next[j], scales[j] = y[j]+move[j], 1/math.Sqrt(diagonal[j])
		}
	}
	return next, scales
}

// addCorrelated adds r·P(μ − y) to slope, and r·P to precision.
func (c component) addCorrelated(r float64, y, slope []float64, precision *mat.Dense) {
	var inverse mat.SymDense
	_ = c.Correlation.InverseTo(&inverse) // It can report only a poor condition, and still inverts.
	for i := range y {
		for j := range y {
			p := r * inverse.At(i, j) / (c.scale[i] * c.scale[j])
			slope[i] += p * (c.location[j] - y[j])
			precision.Set(i, j, precision.At(i, j)+p)
		}
	}
}

// apart returns the largest difference between two points' real outputs, in the given scales.
func (c climber) apart(a, b, scales []float64) (largest float64) {
	for j, o := range c.columns {
		if o.isReal() {
			largest = max(largest, math.Abs(a[j]-b[j])/scales[j])
		}
	}
	return largest
}

// distance is apart, in the scales at a.
func (c climber) distance(a, b []float64) float64 {
	_, scales := c.step(a)
	return c.apart(a, b, scales)
}

// absorb adds another's weight to a mode, and its share of the discrete outputs' means.
func (c climber) absorb(mode *Mode, other Mode) {
	mode.Weight += other.Weight
	for j, o := range c.columns {
		if !o.isReal() {
			mode.Value[j] += (other.Value[j] - mode.Value[j]) * other.Weight / mode.Weight
		}
	}
}
