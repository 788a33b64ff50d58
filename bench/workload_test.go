package bench

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

// One operation is one call of the workload of the same name in peers/jax_peer.py.
func BenchmarkWorkload(b *testing.B) {
	b.Run("sfnn-step", func(b *testing.B) { timeUpdates(b, peerNet(128, 32, 50), noise(100, 2304), 1) })
	b.Run("sfnn-eval", sfnnEval)
	b.Run("sfnn-small", func(b *testing.B) { timeUpdates(b, peerNet(32, 8, 30), noise(100, 1), 100) })
	b.Run("dem-update", demUpdate)
	b.Run("ais", ais)
	b.Run("matmul", matmul)
}

// timeCalls compiles with a first call, and reports the median of the others, as the peers do.
func timeCalls(b *testing.B, call func()) {
	call()
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		call()
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(1e3*times[len(times)/2].Seconds(), "median-ms")
}

func normal(seed uint64, rows, columns int) *mat.Dense {
	return array.Normal(rand.New(rand.NewPCG(seed, 0)), 1, rows, columns).Matrix()
}

func noise(cases, width int) learn.Pairs {
	return learn.Pairs{X: normal(1, cases, width), Y: normal(2, cases, width)}
}

func peerNet(width, stochastic, samples int) sfnn.Config {
	return sfnn.Paper(sfnn.Config{Hidden: slices.Repeat([]int{width}, 4), Stochastic: []int{0, stochastic, stochastic, 0},
		Samples: samples, Batch: 100, Steps: 1, InitialDeviation: 0.1,
		Optimizer: learn.Optimizer{Method: learn.SGD, Schedule: learn.Constant, Rate: 1e-4, Momentum: 0.9}})
}

// timeUpdates times count updates in one call of the very program that sfnn.Fit compiles.
func timeUpdates(b *testing.B, cfg sfnn.Config, data learn.Pairs, count int) {
	device.Must(sfnn.Fit(train.WithProbe(b.Context(), func(advance func(count int)) {
		timeCalls(b, func() { advance(count) })
	}), cfg, data))
}

// sfnnEval goes through the public method, so it includes checking and sending the data.
func sfnnEval(b *testing.B) {
	ctx, data := b.Context(), noise(20, 2304)
	model := device.Must(sfnn.Fit(ctx, peerNet(128, 32, 1), data))
	timeCalls(b, func() { device.Must(model.LogLikelihood(ctx, data, sfnn.Inference{Samples: 1000})) })
}

func matmul(b *testing.B) {
	program := device.Compile(b.Context(), func(in []*Node) []*Node {
		product := MatMul(in[0], in[1])
		return []*Node{product, Slice(product, AxisElem(0), AxisElem(0))}
	})
	defer program.Close()
	inputs := device.Put(array.FromMatrix(normal(1, 1024, 1024)), array.FromMatrix(normal(2, 1024, 1024)))
	defer device.Free(inputs...)
	timeCalls(b, func() {
		out := device.Must(program.Run(inputs...))
		device.Must(device.Get(out[1])) // This waits for the device.
		device.Free(out...)
	})
}
