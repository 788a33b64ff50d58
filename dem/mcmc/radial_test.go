package mcmc_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// contrasts has v₀ ~ N(0, 1). The rest of v has a uniform direction, and log ‖v₁…‖ ~ N(0, 1).
func contrasts(dim int) mcmc.Target {
	return mcmc.Target{Dim: dim, Energy: func(v *Node, _ []*Node) *Node {
		first := Reshape(Slice(v, AxisRange(), AxisElem(0)), -1)
		logLength := MulScalar(Log(ReduceSum(Square(Slice(v, AxisRange(), AxisRange(1))), 1)), 0.5)
		return Add(MulScalar(Add(Square(first), Square(logLength)), 0.5), MulScalar(logLength, float64(dim-1)))
	}}
}

func TestRadialKeepsTheDensityAndCrossesItsScales(t *testing.T) {
	const dim, chains = 20, 100
	axis := append([]float64{-3}, slices.Repeat([]float64{0}, dim-1)...)
	run := func(kernel mcmc.Kernel) (c *mcmc.Chains, logLengths []float64, memory float64) {
		c = device.Must(mcmc.Sample(devicetest.Go(t), contrasts(dim), mcmc.HMC{Kernel: kernel, Mass: mcmc.UnitMass, Chains: chains, Warmup: 60, Draws: 80}))
		for row := range slices.Chunk(c.Samples.RawMatrix().Data, dim) {
			logLengths = append(logLengths, math.Log(floats.Norm(row[1:], 2)))
		}
		return c, logLengths, stat.Correlation(logLengths[chains:], logLengths[:len(logLengths)-chains], nil)
	}
	c, logLengths, memory := run(mcmc.Radial{Leapfrogs: 6, Rescalings: 1, Axis: axis})
	mean, spread := stat.MeanStdDev(logLengths, nil)
	near(t, "the mean log length", mean, 0, 0.08)
	near(t, "its deviation", spread, 1, 0.06)
	near(t, "the deviation along the axis", deviation(c.Samples, 0), 1, 0.04)
	if _, _, plain := run(mcmc.Hamiltonian{Leapfrogs: 6}); 1-memory < 5*(1-plain) {
		t.Errorf("the log length's autocorrelation is %v, and %v with plain HMC", memory, plain)
	}
}

func TestRadialAnnealsToTheExactLogZ(t *testing.T) {
	z := device.Must(mcmc.AIS(devicetest.Go(t), gaussian(0.2, 0.3, 0.1), mcmc.Annealing{Kernel: mcmc.Radial{Leapfrogs: 4}, Base: standard(3), Runs: 1000, Temperatures: 50}))
	near(t, "log Z", z.Value, gaussianLogZ(0.2, 0.3, 0.1), min(0.15, 3*z.StdErr))
}

func TestRadialExplainsBadSettings(t *testing.T) {
	for want, kernel := range map[string]mcmc.Radial{
		"Power is 0.5": {Power: 0.5}, "Power is NaN": {Power: math.NaN()}, "Leapfrogs is -1": {Leapfrogs: -1},
		"no direction": {Axis: []float64{0, 0}}, "Axis has 3 numbers": {Axis: []float64{1, 0, 0}},
	} {
		if _, err := mcmc.Sample(devicetest.Go(t), gaussian(1, 1), mcmc.HMC{Kernel: kernel}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
