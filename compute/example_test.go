package compute_test

import (
	"context"
	"fmt"
	"log"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/compute"
)

func ExampleEval() {
	x, w := mat.NewDense(1, 2, []float64{1, 2}), mat.NewDense(2, 1, []float64{3, 4})
	out, err := compute.Eval(context.Background(), func(in []*Node) []*Node {
		square := ReduceAllSum(Square(MatMul(in[0], in[1])))
		return []*Node{square, Gradient(square, in[1])[0]}
	}, x, w)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out[0].At(0, 0), mat.Col(nil, 0, out[1]))
	// Output: 121 [22 44]
}

// Newton's method for √2 and √9, with the loop in Go. Only the first call compiles.
func ExampleCompile() {
	improve := compute.Compile(func(in []*Node) []*Node {
		root, square := in[0], in[1]
		return []*Node{DivScalar(Add(root, Div(square, root)), 2)}
	})
	defer improve.Close()

	root, square := mat.NewDense(1, 2, []float64{1, 1}), mat.NewDense(1, 2, []float64{2, 9})
	for range 6 {
		out, err := improve.Call(context.Background(), root, square)
		if err != nil {
			log.Fatal(err)
		}
		root = out[0]
	}
	fmt.Printf("%.4f\n", root.RawRowView(0))
	// Output: [1.4142 3.0000]
}

// Langevin dynamics on the energy (x − 3)²/2, for 5,000 chains at once, with the loop in the graph.
func ExampleLoop() {
	const stepSize = 0.02
	out, err := compute.Eval(context.Background(), func(in []*Node) []*Node {
		start, rng := in[0], compute.NewRand(in[1])
		return compute.Loop(500, []*Node{start}, func(_ *Node, state []*Node) []*Node {
			x := state[0]
			energy := DivScalar(ReduceAllSum(Square(AddScalar(x, -3))), 2)
			drift := MulScalar(Gradient(energy, x)[0], -stepSize)
			noise := MulScalar(rng.Normal(x.Shape()), math.Sqrt(2*stepSize))
			return []*Node{Add(x, Add(drift, noise))}
		})
	}, mat.NewDense(5000, 1, nil), compute.Seed(1))
	if err != nil {
		log.Fatal(err)
	}
	mean, deviation := stat.MeanStdDev(out[0].RawMatrix().Data, nil)
	fmt.Printf("mean %.1f, deviation %.1f\n", mean, deviation)
	// Output: mean 3.0, deviation 1.0
}
