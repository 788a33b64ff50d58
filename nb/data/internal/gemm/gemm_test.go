package gemm

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// window returns a random matrix whose stride is not its width.
func window(random *rand.Rand, rows, columns int) *mat.Dense {
	m := mat.NewDense(rows+1, columns+3, nil)
	m.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, m)
	return m.Slice(1, rows+1, 2, columns+2).(*mat.Dense)
}

func TestProductsMatchGonum(t *testing.T) {
	defer func(had bool) { hasKernel = had }(hasKernel)
	random := rand.New(rand.NewPCG(1, 1))
	for _, hasKernel = range []bool{hasKernel, false} {
		for _, size := range [][3]int{{1, 1, 1}, {4, 256, 12}, {5, 3, 13}, {67, 257, 25}, {300, 141, 7}} {
			a, b := window(random, size[0], size[1]), window(random, size[1], size[2])
			var product, gram mat.Dense
			product.Mul(a, b)
			if !mat.EqualApprox(Mul(a, b), &product, 1e-11) {
				t.Errorf("kernel %v: wrong product at %v", hasKernel, size)
			}
			gram.Mul(a.T(), a)
			twice := mat.NewDense(size[1], size[1], nil)
			AddGram(twice, a)
			AddGram(twice, a)
			for i := range size[1] {
				for j := i; j < size[1]; j++ {
					if math.Abs(twice.At(i, j)-2*gram.At(i, j)) > 1e-10 {
						t.Fatalf("kernel %v: wrong Gram matrix at %v, entry %d, %d", hasKernel, size, i, j)
					}
				}
			}
		}
	}
}
