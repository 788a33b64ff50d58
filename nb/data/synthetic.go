package data

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/manymodes/manymodes/learn"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Synthetic is one of the three one-to-many problems in Table 1 of the SFNN paper. The paper only
// pictures B and C, so those two are reconstructions.
type Synthetic int

// The problems of Table 1.
const (
	SetA Synthetic = iota // Bishop (1994): y ~ U(0, 1); x = y + 0.3 sin 2πy + U(−0.1, 0.1)
	SetB                  // y ~ U(−4.6, 4.6); x = sin 3y + 3 exp(−y²/2) + N(0, 0.1²)
	SetC                  // x ~ U(0, 1); k in {0, 1, 2}; y = 0.3 + 0.2k + 0.05 sin(2πx + 2k) + N(0, 0.008²)
)

const (
	noiseA    = 0.1
	noiseB    = 0.1
	rangeB    = 4.6
	noiseC    = 0.008
	branchesC = 3
)

func curveA(y float64) float64 { return y + 0.3*math.Sin(2*math.Pi*y) }
func curveB(y float64) float64 { return math.Sin(3*y) + 3*math.Exp(-y*y/2) }
func curveC(x float64, k int) float64 {
	return 0.3 + 0.2*float64(k) + 0.05*math.Sin(2*math.Pi*x+2*float64(k))
}

// String returns the paper's letter for the set: "A", "B" or "C".
func (s Synthetic) String() string {
	if s < SetA || s > SetC {
		return fmt.Sprintf("Synthetic(%d)", int(s))
	}
	return "ABC"[s : s+1]
}

// Draw returns n cases, named "bishop", "reconstructed-B" or "reconstructed-C". It returns none if
// n is not positive or s is not one of the three sets.
func (s Synthetic) Draw(n int, seed uint64) learn.Pairs {
	pairs := learn.Pairs{Name: "reconstructed-" + s.String()}
	if s == SetA {
		pairs.Name = "bishop"
	}
	if n <= 0 || s < SetA || s > SetC {
		return pairs
	}
	random := newRandom(seed, streamSynthetic)
	x, y := make([]float64, n), make([]float64, n)
	for i := range n {
		switch s {
		case SetA:
			y[i] = random.Float64()
			x[i] = curveA(y[i]) + noiseA*(2*random.Float64()-1)
		case SetB:
			y[i] = rangeB * (2*random.Float64() - 1)
			x[i] = curveB(y[i]) + noiseB*random.NormFloat64()
		case SetC:
			x[i] = random.Float64()
			y[i] = curveC(x[i], random.IntN(branchesC)) + noiseC*random.NormFloat64()
		}
	}
	pairs.X, pairs.Y = mat.NewDense(n, 1, x), mat.NewDense(n, 1, y)
	return pairs
}

// LogDensity returns the true log p(y|x), which no model beats on average. It is −Inf where the
// pair cannot occur.
func (s Synthetic) LogDensity(x, y float64) float64 {
	switch s {
	case SetA:
		return logDensityA(x, y)
	case SetB:
		return logDensityB(x, y)
	case SetC:
		return logDensityC(x, y)
	}
	return math.NaN()
}

// logDensityA is uniform on the y whose curve passes within the noise of x. The curve rises, falls
// and rises, so that set's length is found by bisection on each of the three pieces.
func logDensityA(x, y float64) float64 {
	if y < 0 || y > 1 || math.Abs(x-curveA(y)) > noiseA {
		return math.Inf(-1)
	}
	turn := math.Acos(-1/(0.6*math.Pi)) / (2 * math.Pi)
	length := 0.0
	for _, piece := range [][2]float64{{0, turn}, {1 - turn, turn}, {1 - turn, 1}} {
		length += math.Abs(invertA(x+noiseA, piece[0], piece[1]) - invertA(x-noiseA, piece[0], piece[1]))
	}
	return -math.Log(length)
}

// invertA returns the y at which the curve, rising from low to high, is nearest to x.
func invertA(x, low, high float64) float64 {
	for range 48 {
		if middle := (low + high) / 2; curveA(middle) < x {
			low = middle
		} else {
			high = middle
		}
	}
	return (low + high) / 2
}

// nodesB is set B's curve on an even grid. The integrand's narrowest peak spans four steps a standard deviation.
var nodesB = sync.OnceValue(func() []float64 {
	nodes := make([]float64, 2001)
	for i := range nodes {
		nodes[i] = curveB(rangeB * (2*float64(i)/float64(len(nodes)-1) - 1))
	}
	return nodes
})

// logDensityB is Bayes' rule, p(x|y) / ∫ p(x|y′) dy′, with the integral by Simpson's rule.
func logDensityB(x, y float64) float64 {
	if math.Abs(y) > rangeB {
		return math.Inf(-1)
	}
	energy := func(curve float64) float64 { return (x - curve) * (x - curve) * (0.5 / (noiseB * noiseB)) }
	nodes := nodesB()
	least := math.Inf(1)
	for _, curve := range nodes {
		if e := energy(curve); e < least {
			least = e
		}
	}
	sum := 0.0
	for i, curve := range nodes {
		if e := energy(curve) - least; e < 30 {
			weight := float64(2 + 2*(i%2))
			if i == 0 || i == len(nodes)-1 {
				weight = 1
			}
			sum += weight * math.Exp(-e)
		}
	}
	step := 2 * rangeB / float64(len(nodes)-1)
	return least - energy(curveB(y)) - math.Log(sum*step/3)
}

func logDensityC(x, y float64) float64 {
	var terms [branchesC]float64
	for k := range terms {
		z := (y - curveC(x, k)) / noiseC
		terms[k] = -z * z / 2
	}
	return floats.LogSumExp(terms[:]) - math.Log(branchesC*noiseC*math.Sqrt(2*math.Pi))
}

// Each use of randomness has its own stream, so that one seed can serve them all.
const (
	streamSynthetic uint64 = iota + 1
	streamToy
	streamPatches
	streamSubspace
	streamCorrupt
	streamBinarise
	streamShuffle
	streamTable
	streamDequantize
)

func newRandom(seed, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }
