package mcmc

import (
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A product is the base for modes too many to list, which arise when each of many coordinates has
// a few wells. Its whitened coordinates are independent, and each is a mixture of its own.
type product struct {
	frame     frame
	marginals []*mixture // of one dimension each
}

const maxWells = 8 // of one coordinate

// fitProduct returns nil if no coordinate has more than one well.
func fitProduct(trails []trail, f frame) *product {
	p, split := &product{frame: f}, false
	for d := range trails[0].middle {
		line := make([]trail, len(trails))
		for i, t := range trails {
			line[i] = trail{chain: t.chain, middle: t.middle[d : d+1]}
			for _, u := range t.points {
				line[i].points = append(line[i].points, u[d:d+1])
			}
		}
		wells := divide(line, maxWells-1)
		p.marginals, split = append(p.marginals, &mixture{centre: []float64{0}, frame: unitFrame(1), components: wells}), split || len(wells) > 1
	}
	if !split {
		return nil
	}
	return p
}

func (p *product) logZ() float64 { return 0 }

func (p *product) draw(n int, rng *rand.Rand) *mat.Dense {
	u := mat.NewDense(n, len(p.marginals), nil)
	for d, marginal := range p.marginals {
		u.SetCol(d, marginal.draw(n, rng).RawMatrix().Data)
	}
	return p.frame.move(u)
}

func column(m *mat.Dense, j int) *mat.Dense { return mat.DenseCopyOf(m.ColView(j)) }

func (p *product) energies(points *mat.Dense) []float64 {
	u, energies := p.frame.whiten(points), slices.Repeat([]float64{p.frame.logVolume()}, points.RawMatrix().Rows)
	for d, marginal := range p.marginals {
		floats.Add(energies, marginal.energies(column(u, d)))
	}
	return energies
}

func (p *product) adapted(points *mat.Dense, weights []float64) base {
	next, u := &product{frame: p.frame}, p.frame.whiten(points)
	for d, marginal := range p.marginals {
		next.marginals = append(next.marginals, marginal.refit(column(u, d), weights))
	}
	return next
}

// productParams is a product on the device, in the terms of mixtureParams.
type productParams[T any] struct {
	inverse, logVolume                 T
	means, precisions, offsets, powers T // [wells, D]
}

func (p *productParams[T]) fields() []*T {
	return []*T{&p.inverse, &p.logVolume, &p.means, &p.precisions, &p.offsets, &p.powers}
}

func (p *product) params() []array.Array {
	dim, wells := len(p.marginals), 0
	for _, marginal := range p.marginals {
		wells = max(wells, len(marginal.components))
	}
	out := productParams[array.Array]{inverse: array.FromMatrix(p.frame.inverse), logVolume: array.Full(p.frame.logVolume()),
		means: array.Zeros(wells, dim), precisions: array.Zeros(wells, dim), offsets: array.Full(-outside, wells, dim), powers: array.Zeros(wells, dim)}
	for d, marginal := range p.marginals {
		for k, c := range marginal.components {
			out.means.Values[k*dim+d], out.precisions.Values[k*dim+d] = c.mean[0], 1/(c.freedom*c.variance[0])
			out.offsets.Values[k*dim+d], out.powers.Values[k*dim+d] = math.Log(c.weight)+c.logPeak(), c.power()
		}
	}
	return flatten(out.fields())
}

// density unrolls the wells, so that all but the last sum is elementwise.
func (*product) density(params []*Node) Density {
	var p productParams[*Node]
	unflatten(p.fields(), params)
	return Density{at: func(v *Node) Point {
		u := apply(v, p.inverse, ops.Times)
		var logDensities, slopes []*Node
		for k := range ops.Dim(p.means, 0) {
			well := func(x *Node) *Node { return SliceAxis(x, 0, AxisRange(k, k+1)) }
			z := Sub(u, well(p.means))
			spread := OnePlus(Mul(Square(z), well(p.precisions)))
			logDensities = append(logDensities, Sub(well(p.offsets), Mul(well(p.powers), Log(spread))))
			slopes = append(slopes, Div(Mul(z, MulScalar(Mul(well(p.powers), well(p.precisions)), 2)), spread))
		}
		peak, total, slope := logDensities[0], ZerosLike(u), ZerosLike(u)
		for _, logDensity := range logDensities[1:] {
			peak = Max(peak, logDensity)
		}
		for k, logDensity := range logDensities {
			share := Exp(Sub(logDensity, peak))
			total, slope = Add(total, share), Add(slope, Mul(share, slopes[k]))
		}
		return Point{Position: v, Energy: Sub(p.logVolume, ReduceSum(Add(peak, Log(total)), 1)),
			Gradient: apply(Div(slope, total), p.inverse, ops.TimesT)}
	}}
}
