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
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

var sheared = frame{mat.NewDense(2, 2, []float64{2, 1, 0, 0.5}), mat.NewDense(2, 2, []float64{0.5, -1, 0, 2})}

func part(weight, freedom float64, f frame, mean ...float64) component {
	return component{student: student{mean, f, freedom}, weight: weight}
}

func testMixtures() map[string]*mixture {
	thin, unit := diagonalFrame([]float64{0.5, 1.5}), unitFrame(2)
	return map[string]*mixture{
		"one component": {metric: unit, full: true, components: []component{part(1, 8, sheared, 0, 1)}},
		"diagonal":      {metric: unit, components: []component{part(0.7, 8, thin, 0, 1), part(0.3, 32, unit, 1, -1)}},
		"full":          {metric: unit, full: true, components: []component{part(0.5, 8, sheared, 0, 1), part(0.3, 16, thin, -2, 0), part(0.2, 256, unit, 2, 2)}},
	}
}

// A base that draws from one density and reports another would bias every estimate.
func TestEachBaseIsOneDensity(t *testing.T) {
	axis := floats.Span(make([]float64, 241), -30, 30)
	mesh := mat.NewDense(len(axis)*len(axis), 2, nil)
	mesh.Apply(func(i, j int, _ float64) float64 { return axis[[]int{i / len(axis), i % len(axis)}[j]] }, mesh)
	bases := map[string]base{"Gaussian": device.Must((&Gaussian{Mean: []float64{1, 0}, Covariance: mat.NewDense(2, 2, []float64{2, 1, 1, 1})}).factor(2))}
	for name, m := range testMixtures() {
		bases[name] = m
	}
	for name, b := range bases {
		at := func(points *mat.Dense) []array.Array {
			return device.Must(device.Eval(devicetest.Go(t), func(in []*Node) []*Node {
				at := b.density(in[1:]).At(in[0])
				return []*Node{at.Energy, at.Gradient, Gradient(ReduceAllSum(at.Energy), in[0])[0]}
			}, slices.Concat([]array.Array{array.FromMatrix(points)}, b.params())...))
		}
		var mass, entropy float64
		for _, energy := range at(mesh)[0].Values {
			p := 0.0625 * math.Exp(-energy-b.logZ())
			mass, entropy = mass+p, entropy+p*energy
		}
		drawn := at(b.draw(40_000, rand.New(rand.NewPCG(1, 0))))
		if mean := stat.Mean(drawn[0].Values, nil); math.Abs(mass-1) > 1e-4 || math.Abs(mean-entropy) > 0.02 {
			t.Errorf("%s: mass %v; mean energy %v by drawing and %v by quadrature", name, mass, mean, entropy)
		}
		if !floats.EqualApprox(drawn[1].Values, drawn[2].Values, 1e-3) {
			t.Errorf("%s: the gradient is not the energy's", name)
		}
	}
}

// The mixtures overlap, and none fits the target, so each move and jump needs its whole correction.
func TestChartsAreExactUnderAnyMixture(t *testing.T) {
	target := Target{Dim: 2, Energy: func(v *Node, _ []*Node) *Node { return ReduceSum(Square(Square(v)), 1) }}
	for name, b := range testMixtures() {
		ctx := devicetest.Go(t)
		m := newMover(ctx, path{transition: device.Must(shortTransition(target, nil)), base: b, charted: true}, 2048)
		stages := []stage{{0, -0.5}, {0.05, -0.5}, {0.2, -0.5}, {0.5, -1}, {1, -1}}
		run := device.Must(m.smc(ctx, plan{blocks: 2, island: 128, moves: 2, records: 4, stages: stages}, rand.New(rand.NewPCG(1, 0))))
		m.close()
		if miss := floats.LogSumExp(run.logWeights) - math.Log(32) - 2*math.Log(math.Gamma(0.25)/2); math.Abs(miss) > 0.06 {
			t.Errorf("%s: log Z is off by %v", name, miss)
		}
		if energy := stat.Mean(run.sample.energies, nil); math.Abs(energy-0.5) > 0.025 {
			t.Errorf("%s: the mean energy is %v, and not ½", name, energy)
		}
	}
}

func TestFitFindsAStudentTAndItsTails(t *testing.T) {
	for _, freedom := range []float64{2, 32} {
		truth := &mixture{components: []component{part(1, freedom, sheared, 3, -2)}}
		points := rowsOf(truth.draw(4000, rand.New(rand.NewPCG(1, 0))))
		c := cloud{points: points, weights: slices.Repeat([]float64{1}, 4000), energies: make([]float64, 4000), held: make([]bool, 4000), full: true}
		fit := fitStudent(c, unitFrame(2)).refit(c).refit(c)
		if loss := c.mean(truth.components[0].logDensities(points)) - c.mean(fit.logDensities(points)); loss > 0.01 || fit.freedom != freedom {
			t.Errorf("with %v degrees of freedom, the fit has %v and loses %v nats", freedom, fit.freedom, loss)
		}
	}
}

func TestMassInAModeThatOneChainFoundIsWarnedOf(t *testing.T) {
	m := &mixture{components: []component{part(0.5, 8, unitFrame(1), 0), part(0.5, 8, unitFrame(1), 50)}}
	m.components[1].lone = true
	for logWeight, want := range map[float64]bool{0: true, -9: false} {
		warnings := path{base: m}.warningsAfter(sample{points: [][]float64{{0}, {50}}, logWeights: []float64{0, logWeight}})
		if strings.Contains(strings.Join(warnings, ""), "only one chain") != want {
			t.Errorf("with a log weight of %v in the lone mode, the warnings are %q", logWeight, warnings)
		}
	}
}
