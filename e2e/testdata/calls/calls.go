// Calls does the same work as a plain program and, without its first and last lines, in a cell. It prints
// each workload's name, its seconds without compilation, and a digest of its result's bits.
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
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/nb/fig"
	"github.com/manymodes/manymodes/sfnn"
)

func report(name string, seconds float64, result any) {
	fmt.Printf("workload %s %.5f %x\n", name, seconds, sha256.Sum256(fmt.Appendf(nil, "%b", result)))
}

func repeat(name string, count int, call func(t int) any) {
	result, start := call(0), time.Now()
	for t := range count {
		result = call(t + 1)
	}
	report(name, time.Since(start).Seconds(), result)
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

// train times a fit from its first report after compilation.
func train(name string, cfg sfnn.Config, pairs learn.Pairs) {
	var start time.Time
	var first int
	ctx := learn.WithProgress(context.Background(), func(p learn.Progress) {
		if first == 0 {
			start, first = time.Now(), p.Done
		}
	})
	model := nb.Must(sfnn.Fit(ctx, cfg, pairs))
	report(name, time.Since(start).Seconds()*float64(cfg.Steps)/float64(max(1, cfg.Steps-first)), model.Curves()[0].Values)
}

// workloads takes about a tenth of a second for each, times size. At size 0 it leaves out the large ones.
func workloads(size int) {
	ctx := context.Background()
	update, state, moons := compute.Compile(contrastiveStep), []*mat.Dense{filled(12, 12), filled(300, 2)}, data.Moons.Draw(2000, 1)
	repeat("lesson-7", 5+100*size, func(t int) any {
		state = nb.Must(update.Call(ctx, state[0], state[1], moons, compute.Seed(uint64(t))))
		return state[0].RawMatrix().Data
	})
	train("small-training", sfnn.Config{Hidden: []int{32, 32, 32, 32}, Stochastic: []int{0, 8, 8, 0}, Samples: 30, Batch: 100, Steps: 5 + 150*size},
		data.SetA.Draw(3000, 1))

	own := nb.Must(NewExec(nb.Must(backends.New()), func(x *Node) *Node { return Tanh(x) }))
	repeat("own-tiny-call", 5+2000*size, func(t int) any { return nb.Must(own.Exec1([]float64{0.5, 1 / float64(t+1)})).Value() })
	if size == 0 {
		return
	}
	train("large-training", sfnn.Config{Hidden: []int{128, 128, 128, 128}, Stochastic: []int{0, 32, 32, 0}, Samples: 50, Batch: 100, Steps: 10 * size},
		learn.Pairs{X: filled(200, 2304), Y: filled(200, 2304)})
	double, large := compute.Compile(func(in []*Node) []*Node { return []*Node{MulScalar(in[0], 2)} }), filled(5000, 5000)
	repeat("100-MB-each-way", 1+size/5, func(int) any { return nb.Must(double.Call(ctx, large))[0].RawRowView(4999)[:9] })
}

func main() { workloads(nb.Must(strconv.Atoi(os.Args[1]))) }
