package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func testBases() map[string]base {
	sheared := frame{mat.NewDense(2, 2, []float64{2, 1, 0, 0.5}), mat.NewDense(2, 2, []float64{0.5, -1, 0, 2})}
	part := func(weight, freedom float64, meansAndVariances ...float64) component {
		dim := len(meansAndVariances) / 2
		return component{student: student{meansAndVariances[:dim], meansAndVariances[dim:], freedom}, weight: weight}
	}
	line := func(wells ...component) *mixture { return &mixture{[]float64{0}, unitFrame(1), wells} }
	return map[string]base{
		"Gaussian":      device.Must((&Gaussian{Mean: []float64{1, 0}, Covariance: mat.NewDense(2, 2, []float64{2, 1, 1, 1})}).factor(2)),
		"one component": &mixture{[]float64{1, -1}, diagonalFrame([]float64{2, 0.5}), []component{part(1, 8, 0, 1, 1, 2)}},
		"mixture":       &mixture{[]float64{1, -1}, sheared, []component{part(0.5, 8, 0, 1, 1, 2), part(0.3, 16, -2, 0, 0.3, 1), part(0.2, 256, 2, 2, 0.5, 0.5)}},
		"product":       &product{sheared, []*mixture{line(part(0.3, 8, -2, 0.3), part(0.7, 32, 1, 1)), line(part(1, 16, 0, 2))}},
	}
}

// A base that draws from one density and reports another would bias every estimate.
func TestEachBaseIsOneDensity(t *testing.T) {
	axis := floats.Span(make([]float64, 301), -30, 30)
	mesh := mat.NewDense(len(axis)*len(axis), 2, nil)
	mesh.Apply(func(i, j int, _ float64) float64 { return axis[[]int{i / len(axis), i % len(axis)}[j]] }, mesh)
	for name, b := range testBases() {
		var mass, entropy float64
		for _, energy := range b.energies(mesh) {
			p := 0.04 * math.Exp(-energy-b.logZ())
			mass, entropy = mass+p, entropy+p*energy
		}
		draws := b.draw(40_000, rand.New(rand.NewPCG(1, 0)))
		if mean := floats.Sum(b.energies(draws)) / 40_000; math.Abs(mass-1) > 1e-4 || math.Abs(mean-entropy) > 0.02 {
			t.Errorf("%s: mass %v; mean energy %v by drawing and %v by quadrature", name, mass, mean, entropy)
		}
		checkGraph(t, name, b, mat.DenseCopyOf(draws.Slice(0, 20, 0, 2)))
	}
}

func TestMixtureGradientInManyDimensions(t *testing.T) {
	const dim = manyDimensions
	rng, m := rand.New(rand.NewPCG(1, 0)), &mixture{centre: make([]float64, dim), frame: unitFrame(dim)}
	for _, variance := range []float64{0.5, 1, 2} {
		m.components = append(m.components, component{student: student{array.Normal(rng, 0.3, dim).Values, slices.Repeat([]float64{variance}, dim), 8}, weight: 1.0 / 3})
	}
	checkGraph(t, "a mixture", m, m.draw(20, rng))
}

// checkGraph compares the graph's energy with the host's, and its gradient with the energy's own.
func checkGraph(t *testing.T, name string, b base, points *mat.Dense) {
	out := device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
		at := b.density(in[1:]).At(in[0])
		return []*Node{at.Energy, at.Gradient, Gradient(ReduceAllSum(at.Energy), in[0])[0]}
	}, slices.Concat([]array.Array{array.FromMatrix(points)}, b.params())...))
	if !floats.EqualApprox(out[0].Values, b.energies(points), 1e-4) || !floats.EqualApprox(out[1].Values, out[2].Values, 1e-4) {
		t.Errorf("%s: the graph's energy or gradient differs", name)
	}
}

func TestAModeThatOneSearchFoundIsDoubted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for finders, want := range map[int]bool{1: true, 2: false} {
		records := make([]points[array.Array], 7)
		for r := range records {
			records[r] = points[array.Array]{position: array.Normal(rng, 1, 40, 1), energy: array.Zeros(40)}
			floats.AddConst(50, records[r].position.Values[:finders])
		}
		p := path{base: fitBase(trailsOf(records, unitFrame(1)), unitFrame(1))}
		diagnostics := p.warningsAfter(points[array.Array]{position: array.Array{Dims: []int{2, 1}, Values: []float64{0, 50}}}, []float64{0, 0})
		if strings.Contains(strings.Join(diagnostics, ""), "only one of two independent searches") != want {
			t.Errorf("with %d chains in the far mode, the diagnostics are %q", finders, diagnostics)
		}
	}
}

// Chains that hardly move each look like a mode. Their coordinates share one scale, which a product would miss.
func TestStuckChainsOfManyScalesGetAStudentT(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	places := array.Normal(rng, 1, 128, 30)
	for _, row := range rowsOf(places.Matrix()) {
		floats.Scale(math.Exp(1.5*rng.NormFloat64()), row)
	}
	records := make([]points[array.Array], 7)
	for r := range records {
		records[r] = points[array.Array]{position: array.Normal(rng, 0.001, 128, 30), energy: array.Zeros(128)}
		floats.Add(records[r].position.Values, places.Values)
	}
	if m, ok := fitBase(trailsOf(records, unitFrame(30)), unitFrame(30)).(*mixture); !ok || m.components[0].freedom > 2 {
		t.Errorf("the base is %+v", m)
	}
}
