package sfnn_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn"
)

// fitAndScore returns a net's log-likelihood on new cases.
func fitAndScore(cfg sfnn.Config, draw func(n int, seed uint64) learn.Pairs) float64 {
	model, err := sfnn.Fit(context.Background(), cfg, draw(1000, 1))
	if err != nil {
		log.Fatal(err)
	}
	score, err := model.LogProb(context.Background(), draw(500, 2))
	if err != nil {
		log.Fatal(err)
	}
	return score.Value
}

// softsign is a/(1 + |a|).
func softsign(a *Node) *Node { return Div(a, OnePlus(Abs(a))) }

func ExampleActivatorFunc() {
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{16, 8, 16}, Stochastic: []int{0, 3, 0}, Samples: 10, Steps: 600})
	cfg.Activation, cfg.Custom.Activation = learn.Tanh, sfnn.ActivatorFunc(softsign) // It starts as tanh would.
	fmt.Println("well above a Gaussian's 0.1:", fitAndScore(cfg, data.SetA.Draw) > 0.4)
	// Output: well above a Gaussian's 0.1: true
}

// laplace is p(y) = exp(−|y − μ|/b) / 2b. The net reads out each μ, and each log b is shared by all cases.
type laplace struct{}

func (laplace) Standardized() bool { return true }

func (laplace) Start(y *mat.Dense) sfnn.OutputStart {
	_, outputs := y.Dims()
	return sfnn.OutputStart{Readout: make([]float64, outputs), Shared: make([]float64, outputs)}
}

func (laplace) logScale(given sfnn.Given) *Node { return Reshape(given.Shared(), 1, 1, -1) }

func (laplace) Mean(given sfnn.Given) *Node { return given.Readout() }

func (d laplace) LogProb(y *Node, given sfnn.Given) *Node {
	distance := Div(Abs(Sub(y, given.Readout())), Exp(d.logScale(given)))
	return Neg(Add(distance, AddScalar(d.logScale(given), math.Ln2)))
}

// Rand adds the difference of two exponential variables to μ.
func (d laplace) Rand(given sfnn.Given, rng *compute.Rand) *Node {
	mean := given.Readout()
	return Add(mean, Mul(Exp(d.logScale(given)), Log(Div(rng.Uniform(mean.Shape()), rng.Uniform(mean.Shape())))))
}

func ExampleDistribution() {
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{16, 8, 16}, Stochastic: []int{0, 3, 0}, Samples: 10, Steps: 1000})
	cfg.Custom.Output = laplace{}
	fmt.Println("well above a Gaussian's 0.1:", fitAndScore(cfg, data.SetA.Draw) > 0.4)
	// Output: well above a Gaussian's 0.1: true
}

// reinforce is the score-function gradient of eq. 3's logarithm L: ∇L + (L − baseline) Σₘ ∇log p(h⁽ᵐ⁾|x).
// The baseline is L from a second forward pass, so it adds no bias.
type reinforce struct{}

func (reinforce) Objective(b sfnn.Batch) (surrogate, estimate *Node) {
	bound := func(p sfnn.Pass) *Node {
		peak := StopGradient(ReduceMax(p.LogLikelihood, -1))
		return Add(peak, Log(ReduceMean(Exp(Sub(p.LogLikelihood, InsertAxes(peak, -1))), -1)))
	}
	pass := b.Forward(b.Draw)
	l := bound(pass)
	credit := StopGradient(Sub(l, bound(b.Forward(b.Draw))))
	return ReduceAllMean(Add(l, Mul(credit, ReduceSum(pass.LogPrior(), -1)))), ReduceAllMean(l)
}

func ExampleGradientEstimator() {
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{16, 8, 16}, Stochastic: []int{0, 3, 0}, Activation: learn.Tanh, Samples: 10, Steps: 1000})
	cfg.Custom.Estimator = reinforce{}
	fmt.Println("well above a Gaussian's 0.1:", fitAndScore(cfg, data.SetA.Draw) > 0.4)
	// Output: well above a Gaussian's 0.1: true
}

// convolution slides 3×3 filters over a square grey picture, with no padding.
type convolution struct{ side, filters int }

func (c convolution) units() int { return (c.side - 2) * (c.side - 2) * c.filters }

func (c convolution) Start(inputs, units int, rng *rand.Rand) ([]*mat.Dense, error) {
	if inputs != c.side*c.side || units != c.units() {
		return nil, fmt.Errorf("this convolution maps %d pixels to %d units", c.side*c.side, c.units())
	}
	kernel, biases := mat.NewDense(9, c.filters, nil), mat.NewDense(1, c.filters, nil)
	kernel.Apply(func(int, int, float64) float64 { return rng.NormFloat64() / 3 }, kernel)
	return []*mat.Dense{kernel, biases}, nil
}

func (c convolution) Logits(below *Node, params []*Node) *Node {
	kernel, biases := Reshape(params[0], 3, 3, 1, c.filters), Reshape(params[1], 1, 1, 1, c.filters)
	maps := Convolve(Reshape(below, -1, c.side, c.side, 1), kernel).Strides(1).NoPadding().Done() // The go backend needs the strides stated.
	return Reshape(Add(maps, biases), -1, c.units())
}

// dots are 5×5 pictures of one dot. y is its row or its column, so it has two modes.
func dots(n int, seed uint64) learn.Pairs {
	rng, p := rand.New(rand.NewPCG(seed, 0)), learn.Pairs{X: mat.NewDense(n, 25, nil), Y: mat.NewDense(n, 1, nil)}
	for i := range n {
		place := []int{rng.IntN(5), rng.IntN(5)}
		p.X.Set(i, 5*place[0]+place[1], 1)
		p.Y.Set(i, 0, float64(place[rng.IntN(2)])+0.1*rng.NormFloat64())
	}
	return p
}

func ExampleLayer() {
	first := convolution{side: 5, filters: 4}
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{first.units(), 16, 16}, Stochastic: []int{0, 2, 0}, Activation: learn.ReLU,
		Scaling: learn.Scaling{Shared: true}, Samples: 8, Steps: 800})
	cfg.Custom.Layers = map[int]sfnn.Layer{0: first}
	fmt.Println("above any one Gaussian:", fitAndScore(cfg, dots) > -0.5)
	// Output: above any one Gaussian: true
}

func ExampleLoadCustom() {
	dir, err := os.MkdirTemp("", "sfnn")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	parts, path := sfnn.Custom{Output: laplace{}}, filepath.Join(dir, "laplace.model")
	model, err := sfnn.Fit(context.Background(), sfnn.Paper(sfnn.Config{Hidden: []int{4}, Stochastic: []int{2}, Steps: 5, Custom: parts}), data.SetA.Draw(100, 1))
	if err == nil {
		err = model.Save(path)
	}
	if err == nil {
		model, err = sfnn.LoadCustom(path, parts)
	}
	fmt.Println(model.Step(), err)
	// Output: 5 <nil>
}
