package mcmc_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// flatAndSharp has Z = 4. A quarter of it is N(0, 0.02² I), and the rest is a Gaussian whose deviations
// run from 0.3 to 3. Few directions suit the second, so early on a path it looks far the lighter.
func flatAndSharp(dim int) mcmc.Target {
	return mcmc.Target{Dim: dim, Energy: func(v *Node, _ []*Node) *Node {
		logDensity := func(deviations []float64) *Node {
			z, constant := Div(v, ConvertDType(Const(v.Graph(), [][]float64{deviations}), v.DType())), 0.0
			for _, d := range deviations {
				constant -= math.Log(d * math.Sqrt(2*math.Pi))
			}
			return AddScalar(MulScalar(ReduceSum(Square(z), 1), -0.5), constant)
		}
		flat, sharp := logDensity(slices.Repeat([]float64{0.02}, dim)), logDensity(floats.LogSpan(make([]float64, dim), 0.3, 3))
		return Neg(LogAddExp(flat, AddScalar(sharp, math.Log(3))))
	}}
}

func TestAStratifiedAISWeighsModesOfEveryContrast(t *testing.T) {
	const dim = 12
	cfg := mcmc.Precision{Kernel: mcmc.Radial{Leapfrogs: 5}, Temperatures: 100, Near: mat.NewDense(1, dim, slices.Repeat([]float64{0.02}, dim))}
	b := device.Must(mcmc.EstimateLogZ(devicetest.XLA(t), flatAndSharp(dim), cfg))
	t.Log(b, b.Forward.EffectiveRuns)
	near(t, "log Z", b.Value, math.Log(4), 3*b.StdErr)
	near(t, "log Z in reverse", b.Reverse.Value, math.Log(4), 0.15)
	var flat float64
	for v := range slices.Chunk(b.Samples.RawMatrix().Data, dim) {
		if floats.Norm(v, 2) < 0.3 {
			flat += 1 / float64(b.Samples.RawMatrix().Rows)
		}
	}
	near(t, "the share of flat samples", flat, 0.25, 0.06)
	if len(b.Warnings) > 0 {
		t.Error(b)
	}
}

func TestAStratifiedAISIsExactAboutAnyAxis(t *testing.T) {
	for _, axis := range [][]float64{nil, {-2, 1, 2}} {
		cfg := mcmc.Precision{Kernel: mcmc.Radial{Leapfrogs: 3, Axis: axis}, Temperatures: 16, Error: 0.06}
		b := device.Must(mcmc.EstimateLogZ(devicetest.Go(t), gaussian(0.5, 0.3, 1), cfg))
		near(t, "log Z", b.Value, gaussianLogZ(0.5, 0.3, 1), min(0.15, 3*b.StdErr))
		if len(b.Warnings) > 0 {
			t.Errorf("about %v: %v", axis, b)
		}
	}
}

func TestAStratifiedAISWarnsOfMassBeyondItsReach(t *testing.T) {
	cfg := mcmc.Precision{Kernel: mcmc.Radial{Leapfrogs: 1}, Temperatures: 2, Error: 0.2}
	for _, deviation := range []float64{1e-4, 1e3} {
		target := gaussian(deviation, deviation)
		cfg.Near = nil
		if b := device.Must(mcmc.EstimateLogZ(devicetest.Go(t), target, cfg)); !strings.Contains(b.String(), "more may lie beyond") {
			t.Errorf("a deviation of %v gives %v", deviation, b)
		}
		cfg.Near = mat.NewDense(2, 2, []float64{0, 0, deviation / 4, deviation})
		b := device.Must(mcmc.EstimateLogZ(devicetest.Go(t), target, cfg))
		near(t, "log Z with Near", b.Value, gaussianLogZ(deviation, deviation), 0.3)
	}
}

func TestAStratifiedAISExplainsBadSettings(t *testing.T) {
	for want, cfg := range map[string]mcmc.Precision{
		"Temperatures is -1": {Kernel: mcmc.Radial{}, Temperatures: -1},
		"Axis has 3 numbers": {Kernel: mcmc.Radial{Axis: []float64{1, 0, 0}}},
		"no direction":       {Kernel: mcmc.Radial{Axis: []float64{0, 0}}},
		"Near":               {Kernel: mcmc.Radial{}, Near: mat.NewDense(1, 3, nil)},
	} {
		if _, err := mcmc.EstimateLogZ(devicetest.Go(t), gaussian(1, 1), cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := mcmc.EstimateLogZ(devicetest.Go(t), gaussian(1), mcmc.Precision{Kernel: mcmc.Radial{}}); err == nil {
		t.Error("a line, on which no run could change its sign, was surveyed")
	}
}
