package data

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
)

// Toy is a distribution of points in the plane, for drawing energy landscapes. Each is centred on
// the origin, and nearly all of its points lie within ±3.
type Toy int

// The toy distributions.
const (
	Ring   Toy = iota // eight Gaussians of standard deviation 0.2 on a circle of radius 2
	Moons             // two interlocking half circles
	Spiral            // two arms
	Cross             // two oblique heavy-tailed arms, like a pair of filter responses
)

// String returns the set's name, as tables and figures should call it.
func (t Toy) String() string {
	if t < Ring || t > Cross {
		return fmt.Sprintf("Toy(%d)", int(t))
	}
	return [...]string{"ring", "moons", "spiral", "cross"}[t]
}

// Draw returns n points, n×2. It returns nil if n is not positive or t is not one of the toys.
func (t Toy) Draw(n int, seed uint64) *mat.Dense {
	if n <= 0 || t < Ring || t > Cross {
		return nil
	}
	random := newRandom(seed, streamToy)
	points := mat.NewDense(n, 2, nil)
	for i := range n {
		var x, y, noise float64
		side := float64(2*random.IntN(2) - 1)
		switch t {
		case Ring:
			sin, cos := math.Sincos(float64(random.IntN(8)) * math.Pi / 4)
			x, y, noise = 2*cos, 2*sin, 0.2
		case Moons:
			sin, cos := math.Sincos(math.Pi * random.Float64())
			x, y, noise = side*1.5*(cos-0.5), side*1.5*(sin-0.25), 0.15
		case Spiral:
			along := math.Sqrt(random.Float64()) // even along the arm
			sin, cos := math.Sincos(2 * math.Pi * along)
			x, y, noise = side*2.4*along*cos, side*2.4*along*sin, 0.12
		case Cross:
			a := 0.5 * side * random.ExpFloat64()
			b := 0.5 * float64(2*random.IntN(2)-1) * random.ExpFloat64()
			x, y = 0.95*a+0.3*b, 0.3*a+0.95*b
		}
		points.Set(i, 0, x+noise*random.NormFloat64())
		points.Set(i, 1, y+noise*random.NormFloat64())
	}
	return points
}
