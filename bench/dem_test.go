package bench

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/energy"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/stage"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

var peerKernel = hmc.Kernel{Leapfrogs: 20, Rejection: 0.1}

// peerSPoT returns a SPoT with the peers' starting values.
func peerSPoT(rng *rand.Rand, dim int, hidden ...int) (energy.Net, []array.Array) {
	net := energy.Net{Family: energy.SPoT, Dim: dim, Hidden: hidden}
	var params []array.Array
	for _, dims := range net.Dims() {
		if len(dims) == 2 {
			params = append(params, array.Normal(rng, 0.05, dims...))
		} else {
			params = append(params, array.Zeros(dims...))
		}
	}
	return net, params
}

// demUpdate is one update of dem.Fit's joint stage: 176-600-600, 200 chains and 200 cases.
func demUpdate(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	net, params := peerSPoT(rng, 176, 600, 600)
	optimizer := learn.Optimizer{Method: learn.SGD, Schedule: learn.Constant, Rate: 1e-4, Momentum: 0.9}
	s := stage.Stage{Net: net, Free: net.Free([]int{1, 2}), Optimizer: device.Must(train.NewOptimizer(optimizer, 0, 1)),
		Objective: stage.Likelihood(net, 200), Kernel: peerKernel, FastRate: 1e-3}
	kept := append(params, array.Normal(rng, 1, 200, 176), array.Full(math.Log(0.02)))
	timeJob(b, s.Job(kept, array.Normal(rng, 1, 200, 176)), nil)
}

// ais is mcmc.AIS through 20 temperatures: 142-284, and 256 chains with the pilots among them.
func ais(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	net, params := peerSPoT(rng, 142, 284)
	field, params := net.Field(), net.MirrorArrays(params)
	path := hmc.Anneal{Energy: field.Energy, Gradient: field.Gradient, Params: params, Mean: array.Zeros(142), Precision: array.Full(1, 142),
		Start: array.Normal(rng, 1, 256, 142), LogStep: math.Log(0.02), Kernel: peerKernel}
	for k := range 21 {
		path.Betas = append(path.Betas, float64(k)/20)
	}
	prime := device.Compile(b.Context(), path.Prime)
	defer prime.Close()
	inputs := slices.Concat([]array.Array{path.Start}, params)
	timeJob(b, path.Job(device.Must(prime.Call(inputs...))), func() { device.Must(prime.Call(inputs...)) })
}

// timeJob times all of a job's steps, one call each as train.Run makes them, after prepare.
func timeJob(b *testing.B, job train.Job, prepare func()) {
	n := len(job.State)
	program := device.Compile(b.Context(), func(in []*Node) []*Node {
		step, seed := in[n], in[len(in)-1]
		next, metric := job.Update(slices.Clone(in[:n]), in[n+1:len(in)-1], step, ops.NewRand(seed, step))
		return append(next, OnePlus(step), metric)
	})
	defer program.Close()
	start, fixed := device.Put(append(job.State, array.Zeros())...), device.Put(append(job.Data, ops.Seed(1))...)
	defer device.Free(slices.Concat(start, fixed)...)
	timeCalls(b, func() {
		if prepare != nil {
			prepare()
		}
		out := device.Must(program.Run(slices.Concat(start, fixed)...))
		for range job.Steps - 1 {
			next := device.Must(program.Run(slices.Concat(out[:n+1], fixed)...))
			device.Free(out...)
			out = next
		}
		if metric := device.Must(device.Get(out[n+1])); !array.Finite(metric...) { // This also waits for the device.
			b.Fatal("the workload diverged")
		}
		device.Free(out...)
	})
}
