package compute_test

import (
	"context"
	"fmt"
	"log"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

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
