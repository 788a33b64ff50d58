package predict

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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

// A group is one model's components, with the factor that makes their weights sum to its share.
type group struct {
	Components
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
	m := &Mixture{groups: []group{{c, 1 / floats.Sum(c.Weights)}}}
	for _, o := range c.Outputs {
		if known := o.isReal() || o.isBinary() || o.Kind == learn.CountColumn; !known || !(o.Degrees >= 0) || o.width() < 1 {
			return nil, fmt.Errorf("%+v is no family: use one of package learn's kinds, with Levels for a category", o)
		}
		if c.Correlation != nil && (o != Output{} || c.Correlation.SymmetricDim() != width) {
			return nil, errors.New("a Correlation needs Gaussian outputs, and a row for each")
		}
		m.columns = append(m.columns, slices.Repeat([]Output{o}, o.width())...)
	}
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
	out := &Mixture{columns: mixtures[0].columns}
	for _, m := range mixtures {
		if !slices.Equal(m.columns, out.columns) {
			return nil, errors.New("the mixtures have different outputs: average models of one kind")
		}
		for _, g := range m.groups {
			out.groups = append(out.groups, group{g.Components, g.factor / float64(len(mixtures))})
		}
	}
	return out, nil
}

type component struct {
	weight          float64
	location, scale []float64
	correlation     *mat.Cholesky
	flow            flow
}

func (m *Mixture) part(c component, output int) part {
	return part{m.columns[output], c.weight, c.location[output], c.scale[output], c.flow}
}

// components yields those that have any weight.
func (m *Mixture) components() iter.Seq[component] {
	return func(yield func(component) bool) {
		for _, g := range m.groups {
			for k, w := range g.Weights {
				if w > 0 && !yield(component{w * g.factor, g.Locations.RawRowView(k), g.Scales.RawRowView(k), g.Correlation, g.Flow}) {
					return
				}
			}
		}
	}
}

// Outputs returns the number of columns of y.
func (m *Mixture) Outputs() int { return len(m.columns) }

// Mean returns E[y]. For a binary output or a category's level, that is its probability.
func (m *Mixture) Mean() []float64 {
	mean := make([]float64, m.Outputs())
	for c := range m.components() {
		for j := range mean {
			mean[j] += c.weight * m.part(c, j).mean()
		}
	}
	return mean
}

// LogProb returns log p(y), for a whole y.
func (m *Mixture) LogProb(y []float64) float64 {
	var terms []float64
	for c := range m.components() {
		term := math.Log(c.weight) + m.realLogDensity(c, y)
		for j, o := range m.columns {
			if !o.isReal() && (o.Kind != learn.CategoryColumn || y[j] != 0) { // A category counts its own level alone.
				term += m.part(c, j).logProb(y[j])
			}
		}
		terms = append(terms, term)
	}
	return floats.LogSumExp(terms)
}

// realLogDensity is that of the real outputs alone, in one component.
func (m *Mixture) realLogDensity(c component, y []float64) (sum float64) {
	if c.correlation == nil {
		for j, o := range m.columns {
			if o.isReal() {
				sum += m.part(c, j).logProb(y[j])
			}
		}
		return sum
	}
	z, solved := mat.NewVecDense(len(y), nil), mat.NewVecDense(len(y), nil)
	for j, scale := range c.scale {
		z.SetVec(j, (y[j]-c.location[j])/scale)
		sum -= math.Log(scale * math.Sqrt(2*math.Pi))
	}
	_ = c.correlation.SolveVecTo(solved, z) // It can report only a poor condition, and still solves.
	return sum - (mat.Dot(z, solved)+c.correlation.LogDet())/2
}

// Marginal returns the distribution of one column of y, whatever the others are.
func (m *Mixture) Marginal(output int) Marginal {
	out := Marginal{family: m.columns[output]}
	for c := range m.components() {
		out.parts = append(out.parts, m.part(c, output))
	}
	return out
}

// String gives the mixture's size and, with few outputs, its mean.
func (m *Mixture) String() string {
	text := fmt.Sprintf("a mixture of %d components over %d outputs", len(slices.Collect(m.components())), m.Outputs())
	if m.Outputs() <= 8 {
		text += fmt.Sprintf(", with the mean %.4g", m.Mean())
	}
	return text
}
