// Calls does the same work as a plain program and, without its first and last lines, in a cell. It prints
// each workload's name, the seconds of a step, and a digest of its result's bits.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/gomlx/gomlx/backends"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/nb/fig"
	"github.com/manymodes/manymodes/sfnn"
)

// A workload returns the seconds of one of its steps.
type workload func() (seconds float64, result any)

func loop(count int, call func(t int) any) workload {
	return func() (float64, any) {
		result, start := call(0), time.Now()
		for t := range count {
			result = call(t + 1)
		}
		return time.Since(start).Seconds() / float64(count), result
	}
}

func filled(rows, columns int) *mat.Dense {
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(i, j int, _ float64) float64 { return float64((7*i+3*j*j)%101) / 101 }, m)
	return m
}

// contrastiveStep is that of lesson 7, the one lesson that makes a call for each step of a loop in Go.
func contrastiveStep(in []*Node) []*Node {
	θ, v, rng := in[0], in[1], compute.NewRand(in[3])
	energy := func(v *Node) *Node {
		centres := Reshape(ConstAsDType(v.Graph(), v.DType(), fig.Span(-2.75, 2.75, 12)), 1, 12)
		along := func(x *Node) *Node { return Exp(MulScalar(Square(Sub(x, centres)), -4)) }
		xy := Split(v, 1, 2)
		return Add(MulScalar(ReduceSum(Square(v), 1), 0.5), ReduceSum(Mul(MatMul(along(xy[0]), θ), along(xy[1])), 1))
	}
	kick := func(v, p *Node) *Node { return Sub(p, MulScalar(Gradient(ReduceAllSum(energy(v)), v)[0], 0.05)) }
	total := func(v, p *Node) *Node { return Add(energy(v), MulScalar(ReduceSum(Square(p), 1), 0.5)) }
	p := rng.Normal(v.Shape())
	end := compute.Loop(10, []*Node{v, p}, func(_ *Node, state []*Node) []*Node {
		p := kick(state[0], state[1])
		v := Add(state[0], MulScalar(p, 0.1))
		return []*Node{v, kick(v, p)}
	})
	gain := Sub(total(v, p), total(end[0], end[1]))
	v = StopGradient(Where(LessThan(Log(rng.Uniform(gain.Shape())), gain), end[0], v))
	loss := Sub(ReduceAllMean(energy(rng.Batch(300, in[2])[0])), ReduceAllMean(energy(v)))
	return []*Node{Sub(θ, MulScalar(Gradient(loss, θ)[0], 1.5)), v}
}

// training returns a workload that times a fit from its first report after compilation.
func training(cfg sfnn.Config, pairs learn.Pairs) workload {
	ctx, _ := device.SharePrograms(context.Background()) // Else each round of the plain program would compile.
	return func() (float64, any) {
		var start time.Time
		var first int
		model := nb.Must(sfnn.Fit(learn.WithProgress(ctx, func(p learn.Progress) {
			if first == 0 {
				start, first = time.Now(), p.Done
			}
		}), sfnn.Paper(cfg), pairs))
		return time.Since(start).Seconds() / float64(max(1, cfg.Steps-first)), model.Curves()[0].Values
	}
}

// measure runs each workload for some rounds, at a tiny size if there is only one. With two named pipes,
// it takes turns with another program: it reads a byte before each round, and writes one after.
func measure(rounds int, pipes ...string) {
	size := func(full int) int { return map[bool]int{true: 5, false: full}[rounds == 1] }
	var turns []*os.File
	for _, pipe := range pipes {
		turns = append(turns, nb.Must(os.OpenFile(pipe, os.O_RDWR, 0)))
	}
	run := func(name string, w workload) {
		for range rounds {
			if turns != nil {
				nb.Must(turns[0].Read(make([]byte, 1)))
			}
			seconds, result := w()
			fmt.Printf("workload %s %g %x\n", name, seconds, sha256.Sum256(fmt.Appendf(nil, "%b", result)))
			if turns != nil {
				nb.Must(turns[1].Write(make([]byte, 1)))
			}
		}
	}
	ctx := context.Background()
	update, state, moons := compute.Compile(contrastiveStep), []*mat.Dense{filled(12, 12), filled(300, 2)}, data.Moons.Draw(2000, 1)
	run("lesson-7", loop(size(200), func(t int) any {
		state = nb.Must(update.Call(ctx, state[0], state[1], moons, compute.Seed(uint64(t))))
		return state[0].RawMatrix().Data
	}))
	small := sfnn.Config{Hidden: []int{32, 32, 32, 32}, Stochastic: []int{0, 8, 8, 0}, Samples: 30, Batch: 100, Steps: size(200)}
	run("short-training", training(small, data.SetA.Draw(3000, 1)))
	own := nb.Must(NewExec(nb.Must(backends.New()), func(x *Node) *Node { return Tanh(x) }))
	run("tiny-call", loop(size(2000), func(t int) any { return nb.Must(own.Exec1([]float64{0.5, 1 / float64(t+1)})).Value() }))
	if rounds == 1 {
		return
	}
	small.Steps = 2000
	run("small-training", training(small, data.SetA.Draw(3000, 1)))
	run("large-training", training(sfnn.Config{Hidden: []int{128, 128, 128, 128}, Stochastic: []int{0, 32, 32, 0}, Samples: 50, Batch: 100, Steps: 20},
		learn.Pairs{X: filled(200, 2304), Y: filled(200, 2304)}))
	double, large := compute.Compile(func(in []*Node) []*Node { return []*Node{MulScalar(in[0], 2)} }), filled(5000, 2000)
	run("40-MB-each-way", loop(1, func(int) any { return nb.Must(double.Call(ctx, large))[0].RawRowView(4999)[:9] }))
}

func main() { measure(nb.Must(strconv.Atoi(os.Args[1])), os.Args[2:]...) }
