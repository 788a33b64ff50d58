package compute_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/learn"
)

// column returns n values of f as a matrix with one column.
func column(n int, f func(i int) float64) *mat.Dense {
	m := mat.NewDense(n, 1, nil)
	for i := range n {
		m.Set(i, 0, f(i))
	}
	return m
}

// A mixture density network from scratch. Its data has two modes: y is x or −x, with noise.
func ExampleTrain() {
	ctx, rng := context.Background(), rand.New(rand.NewPCG(1, 2))
	x := column(2000, func(int) float64 { return 1 + 2*rng.Float64() })
	y := column(2000, func(i int) float64 { return float64(1-i%2*2)*x.At(i, 0) + 0.2*rng.NormFloat64() })

	// mixture returns each case's components, as [cases, 2].
	mixture := func(p compute.Nodes, x *Node) (logWeight, mean, logDeviation *Node) {
		layer := func(name string, x *Node) *Node { return Add(MatMul(x, p.Get(name)), p.Get(name+" bias")) }
		hidden := Tanh(layer("hidden", x))
		return LogSoftmax(layer("weight", hidden)), layer("mean", hidden), layer("deviation", hidden)
	}

	mdn, err := compute.Train(ctx, compute.Training{
		Params: compute.Params{
			"hidden": compute.Weights(1, 16), "hidden bias": compute.Biases(16),
			"weight": compute.Weights(16, 2), "weight bias": compute.Biases(2),
			"mean": compute.Weights(16, 2), "mean bias": compute.Biases(2),
			"deviation": compute.Weights(16, 2), "deviation bias": compute.Biases(2),
		},
		Loss: func(step *compute.Step) *Node {
			logWeight, mean, logDeviation := mixture(step.Params, step.Batch.Get("x"))
			z := Div(Sub(step.Batch.Get("y"), mean), Exp(logDeviation))
			logNormal := Sub(MulScalar(AddScalar(Square(z), math.Log(2*math.Pi)), -0.5), logDeviation)
			return Neg(ReduceAllMean(compute.LogSumExp(Add(logWeight, logNormal), 1)))
		},
		Steps: 2000,
	}, compute.Values{"x": x, "y": y})
	if err != nil {
		log.Fatal(err)
	}

	means := mdn.Params.Compile(func(p compute.Nodes, in []*Node) []*Node {
		_, mean, _ := mixture(p, in[0])
		return []*Node{mean}
	})
	out, err := means.Call(ctx, mat.NewDense(1, 1, []float64{2}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("at x = 2 the modes are %.1f and %.1f\n", mat.Min(out[0]), mat.Max(out[0]))
	// Output: at x = 2 the modes are -2.0 and 2.0
}

// Persistent contrastive divergence from scratch, on an energy whose answer is known: a Gaussian's.
func ExampleTrain_contrastive() {
	const stepSize = 0.005
	rng := rand.New(rand.NewPCG(1, 2))
	data := column(5000, func(int) float64 { return 2 + 0.5*rng.NormFloat64() })

	energy := func(p compute.Nodes, v *Node) *Node {
		return DivScalar(Square(Div(Sub(v, p.Get("mean")), Exp(p.Get("log deviation")))), 2)
	}
	model, err := compute.Train(context.Background(), compute.Training{
		Params: compute.Params{"mean": compute.Biases(1), "log deviation": compute.Biases(1)},
		State:  compute.Values{"chains": mat.NewDense(100, 1, nil)},
		Loss: func(step *compute.Step) *Node {
			chains := compute.Loop(20, []*Node{step.State.Get("chains")}, func(_ *Node, state []*Node) []*Node {
				v := state[0] // One Langevin step.
				drift := MulScalar(Gradient(ReduceAllSum(energy(step.Params, v)), v)[0], -stepSize)
				return []*Node{Add(Add(v, drift), MulScalar(step.Rand.Normal(v.Shape()), math.Sqrt(2*stepSize)))}
			})[0]
			step.Keep("chains", chains)
			return Sub(ReduceAllMean(energy(step.Params, step.Batch.Get("v"))), ReduceAllMean(energy(step.Params, StopGradient(chains))))
		},
	}, compute.Values{"v": data})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("mean %.1f, deviation %.1f\n", model.Params["mean"].At(0, 0), math.Exp(model.Params["log deviation"].At(0, 0)))
	// Output: mean 2.0, deviation 0.5
}

// bowl is least at θ = 3.
func bowl(optimizer learn.Optimizer) compute.Training {
	return compute.Training{Name: "bowl", Params: compute.Params{"θ": compute.Biases(1)}, Optimizer: optimizer,
		Loss: func(step *compute.Step) *Node { return Square(AddScalar(step.Params.Get("θ"), -3)) }}
}

// Every model's Config takes the same optimiser.
func ExampleTrain_optimizer() {
	fit, err := compute.Train(context.Background(), bowl(learn.Optimizer{
		Rate: 0.1, Beta2: 0.99, ClipNorm: 1, Warmup: 50,
		CustomSchedule: learn.NewSchedule(func(progress float64) float64 { return math.Pow(0.001, progress) }),
	}), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", fit.Params["θ"].At(0, 0))
	// Output: 3.000
}

// A plain Go program names a folder for its checkpoints. This one is interrupted, and runs again.
func ExampleTrain_checkpoints() {
	dir, err := os.MkdirTemp("", "checkpoints")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, training := learn.WithCheckpoints(context.Background(), dir), bowl(learn.Optimizer{Rate: 0.1})

	interrupted, interrupt := context.WithCancel(ctx) // A real program has signal.NotifyContext.
	_, err = compute.Train(learn.WithProgress(interrupted, func(learn.Progress) { interrupt() }), training, nil)
	fmt.Println(err)

	fit, err := compute.Train(learn.WithProgress(ctx, func(p learn.Progress) {
		if p.Note != "" {
			fmt.Println(p.Note)
		}
	}), training, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", fit.Params["θ"].At(0, 0))
	// Output:
	// bowl stopped at step 1 of 1000: context canceled
	// bowl resumes at step 1 of 1000.
	// 3.000
}

// A search for a rate at which training does not diverge.
func ExampleTrain_divergence() {
	for rate := 10.0; ; rate /= 100 {
		_, err := compute.Train(context.Background(), bowl(learn.Optimizer{Method: learn.SGD, Rate: rate}), nil)
		fmt.Printf("rate %v: %v\n", rate, err)
		if !errors.Is(err, learn.ErrDiverged) {
			break
		}
	}
	// Output:
	// rate 10: bowl diverged at step 16 of 1000: lower the learning rate tenfold, and check the data's scale
	// rate 0.1: <nil>
}
