package predict

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/learn"
)

// Components describe a mixture to [NewMixture], which keeps them without a copy.
type Components struct {
	// Weights need not sum to 1.
	Weights []float64
	// Locations and Scales have a row for each component and a column for each of Y's.
	Locations, Scales *mat.Dense
	// Outputs are the families of the table's columns; by default each is Gaussian.
	Outputs []Output
	// Correlation, if given, joins Gaussian outputs within each component. Otherwise they are independent there.
	Correlation *mat.Cholesky
	// Flow, if given, shapes a lone real or count output: the splines in turn take (y − location)/scale
	// to a standard logistic variable.
	Flow []Spline
}

// A Mixture is the distribution of y for one x. It never changes.
type Mixture struct {
	columns []Output // the family of each column of Y
	groups  []group
}

// A group is one model's components or its chain, with the factor that makes their weights sum to its share.
type group struct {
	Components
	chain  *chained
	factor float64
}

// NewMixture checks the components.
func NewMixture(c Components) (*Mixture, error) {
	if c.Locations == nil || c.Scales == nil || len(c.Weights) == 0 {
		return nil, errors.New("a mixture needs Weights, Locations and Scales")
	}
	rows, width := c.Locations.Dims()
	if c.Outputs == nil {
		c.Outputs = make([]Output, width)
	}
	if err := flow(c.Flow).check(c.Outputs); err != nil {
		return nil, err
	}
	m := &Mixture{groups: []group{{Components: c, factor: 1 / floats.Sum(c.Weights)}}}
	for _, o := range c.Outputs {
		if known := o.isReal() || o.isBinary() || o.Kind == learn.CountColumn; !known || !(o.Degrees >= 0) || o.width() < 1 {
			return nil, fmt.Errorf("%+v is no family: use one of package learn's kinds, with Levels for a category", o)
		}
		if o.Warp != nil && (!o.isReal() || o.Warp.Support.Check() != nil) {
			return nil, fmt.Errorf("%+v is no warp: it needs a real output, and a support that passes its Check", *o.Warp)
		}
		if c.Correlation != nil && (o != Output{} || c.Correlation.SymmetricDim() != width) {
			return nil, errors.New("a Correlation needs Gaussian outputs, and a row for each")
		}
		m.columns = append(m.columns, slices.Repeat([]Output{o}, o.width())...)
	}
	m.groups[0].Outputs = m.columns // from here on, one for each column
	if r, w := c.Scales.Dims(); rows != len(c.Weights) || r != rows || w != width || len(m.columns) != width {
		return nil, fmt.Errorf("with %d weights and outputs that take %d columns, Locations is %d×%d and Scales is %d×%d: make them agree",
			len(c.Weights), len(m.columns), rows, width, r, w)
	}
	return m, m.checkValues(c)
}

func (m *Mixture) checkValues(c Components) error {
	if !array.Finite(array.Vector(c.Weights), array.FromMatrix(c.Locations), array.FromMatrix(c.Scales)) || floats.Min(c.Weights) < 0 || floats.Sum(c.Weights) == 0 {
		return errors.New("a mixture needs finite numbers, and weights that are not negative and not all zero")
	}
	for k := range c.Weights {
		for j, o := range m.columns {
			if p := c.Locations.At(k, j); o.isBinary() && (p < 0 || p > 1) {
				return fmt.Errorf("component %d has the probability %v for output %d: keep it from 0 to 1", k, p, j)
			}
			if s := c.Scales.At(k, j); !o.isBinary() && s <= 0 {
				return fmt.Errorf("component %d has the scale %v for output %d: make it positive", k, s, j)
			}
		}
	}
	return nil
}

// Average returns the mixture that gives each of the others an equal share, as an ensemble does.
func Average(mixtures ...*Mixture) (*Mixture, error) {
	if len(mixtures) == 0 {
		return nil, errors.New("there is no mixture to average")
	}
	out := &Mixture{columns: slices.Clone(mixtures[0].columns)}
	for k, m := range mixtures {
		if !slices.EqualFunc(m.columns, out.columns, alike) {
			return nil, errors.New("the mixtures have different outputs: average models of one kind")
		}
		for j, o := range m.columns {
			out.columns[j].Ripple += (o.Ripple - out.columns[j].Ripple) / float64(k+1)
		}
		for _, g := range m.groups {
			g.factor /= float64(len(mixtures))
			out.groups = append(out.groups, g)
		}
	}
	return out, nil
}

// alike reports whether two outputs give probabilities to the same values, and densities to the rest.
func alike(a, b Output) bool {
	p, q := cmp.Or(a.Warp, identity).Support, cmp.Or(b.Warp, identity).Support
	return a.Kind == b.Kind && a.Levels == b.Levels && p.Step == q.Step && p.Circular == q.Circular && slices.Equal(p.Atoms, q.Atoms)
}

type component struct {
	weight          float64
	location, scale []float64
	*Components
}

func (c component) part(output int, weight float64) part {
	return newPart(c.Outputs[output], weight, c.location[output], c.scale[output], c.Flow)
}

// components yields those that have any weight. A chain has none.
func (m *Mixture) components() iter.Seq[component] {
	return func(yield func(component) bool) {
		for i := range m.groups {
			g := &m.groups[i]
			for k, w := range g.Weights {
				if w*g.factor > 0 && !yield(component{w * g.factor, g.Locations.RawRowView(k), g.Scales.RawRowView(k), &g.Components}) {
					return
				}
			}
		}
	}
}

func (m *Mixture) isChained() bool {
	return slices.ContainsFunc(m.groups, func(g group) bool { return g.chain != nil })
}

// ready works out the marginals of any chains.
func (m *Mixture) ready() (err error) {
	for _, g := range m.groups {
		if g.chain != nil && err == nil {
			err = g.chain.walk(m.Outputs())
		}
	}
	return err
}

// Outputs returns the number of columns of y.
func (m *Mixture) Outputs() int { return len(m.columns) }

// Mean returns E[y]. For a binary output or a category's level, that is its probability.
func (m *Mixture) Mean() []float64 {
	mean := make([]float64, m.Outputs())
	for j := range mean {
		mean[j] = m.Marginal(j).Mean()
	}
	return mean
}

// LogProb returns log p(y), for a whole y.
func (m *Mixture) LogProb(y []float64) float64 {
	logProbs, err := m.logProbs(mat.NewDense(1, m.Outputs(), y))
	if err != nil { // A chain refuses a y that it cannot give.
		panicOn(m.ready())
		return math.Inf(-1)
	}
	return logProbs[0]
}

func (m *Mixture) logProbs(y *mat.Dense) ([]float64, error) {
	sums := make([]logSum, y.RawMatrix().Rows)
	for c := range m.components() {
		parts := c.parts()
		for i := range sums {
			term := math.Log(c.weight) + c.realLogDensity(parts, y.RawRowView(i))
			for j, v := range y.RawRowView(i) {
				if o := m.columns[j]; !o.isReal() && v != math.Floor(v) {
					term = math.Inf(-1)
				} else if !o.isReal() && (o.Kind != learn.CategoryColumn || v != 0) { // A category counts its own level alone.
					term += parts[j].logProb(v)
				}
			}
			sums[i].add(term)
		}
	}
	for _, g := range m.groups {
		if g.chain == nil {
			continue
		}
		terms, err := g.chain.logProbs(y)
		if err != nil {
			return nil, err
		}
		for i, term := range terms {
			sums[i].add(math.Log(g.factor) + term)
		}
	}
	logProbs := make([]float64, len(sums))
	for i := range sums {
		logProbs[i] = sums[i].value()
	}
	return logProbs, nil
}

// parts returns the component's for each output, with the weight 1.
func (c component) parts() []part {
	parts := make([]part, len(c.location))
	for j := range parts {
		parts[j] = c.part(j, 1)
	}
	return parts
}

// realLogDensity is that of the real outputs alone, in one component.
func (c component) realLogDensity(parts []part, y []float64) (sum float64) {
	if c.Correlation == nil {
		for j, o := range c.Outputs {
			if o.isReal() {
				sum += parts[j].logProb(y[j])
			}
		}
		return sum
	}
	z, solved := mat.NewVecDense(len(y), nil), mat.NewVecDense(len(y), nil)
	for j, scale := range c.scale {
		z.SetVec(j, (y[j]-c.location[j])/scale)
		sum -= math.Log(scale * math.Sqrt(2*math.Pi))
	}
	_ = c.Correlation.SolveVecTo(solved, z) // It can report only a poor condition, and still solves.
	return sum - (mat.Dot(z, solved)+c.Correlation.LogDet())/2
}

// Marginal returns the distribution of one column of y, whatever the others are.
func (m *Mixture) Marginal(output int) Marginal {
	return newMarginal(m.columns[output], m.parts(output))
}

func (m *Mixture) parts(output int) []part {
	parts := make([]part, 0, len(m.groups)*len(m.groups[0].Weights))
	for c := range m.components() {
		parts = append(parts, c.part(output, c.weight))
	}
	for _, g := range m.groups {
		if g.chain != nil {
			for _, p := range g.chain.marginalParts(output, m.Outputs()) {
				p.weight, p.logFactor = p.weight*g.factor, p.logFactor+math.Log(g.factor)
				parts = append(parts, p)
			}
		}
	}
	return parts
}

// Rand draws a whole y. Under a chain it is one of 256 fixed draws, so for more use the model's Sample.
func (m *Mixture) Rand(rng *rand.Rand) []float64 { return m.drawFrom(rng.Float64(), rng) }

// drawFrom draws from the component at which the running sum of the weights passes the level.
func (m *Mixture) drawFrom(level float64, rng *rand.Rand) []float64 {
	var c component
	for c = range m.components() {
		if level -= c.weight; level < 0 {
			break
		}
	}
	for k, g := range m.groups {
		if g.chain != nil && level >= 0 {
			if level -= g.factor; level < 0 || k == len(m.groups)-1 {
				panicOn(m.ready())
				return slices.Clone(g.chain.draws.RawRowView(rng.IntN(paths)))
			}
		}
	}
	y := make([]float64, m.Outputs())
	if c.Correlation != nil {
		distmv.NormalRand(y, make([]float64, len(y)), c.Correlation, rng)
		floats.Mul(y, c.scale)
		return floats.AddTo(y, y, c.location)
	}
	for j := 0; j < len(y); j += c.Outputs[j].width() {
		level := (float64(rng.Uint64()>>12) + 0.5) / (1 << 52)
		if o := c.Outputs[j]; o.Kind == learn.CategoryColumn {
			choose(y[j:], c.location[j:j+o.Levels], level)
		} else {
			p := c.part(j, 1)
			y[j] = p.warp.Value(latentQuantile([]part{p}, level))
		}
	}
	return y
}

// choose writes, one-hot, the level of a category at which the running sum of its chances passes u.
func choose(y, chances []float64, u float64) {
	chosen := 0
	for ; chosen < len(chances)-1 && u > chances[chosen]; chosen++ {
		u -= chances[chosen]
	}
	clear(y[:len(chances)])
	y[chosen] = 1
}

// String gives the mixture's size and, with few outputs, its mean.
func (m *Mixture) String() string {
	text := fmt.Sprintf("a mixture of %d components over %d outputs", len(slices.Collect(m.components())), m.Outputs())
	if m.isChained() {
		text = fmt.Sprintf("a chain of mixtures over %d outputs", m.Outputs())
	}
	if m.Outputs() <= 8 && m.ready() == nil {
		text += fmt.Sprintf(", with the mean %.4g", m.Mean())
	}
	return text
}
