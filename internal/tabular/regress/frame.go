package regress

import (
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A frame says, for each output of each case, what a mixture's components do not: its support, and the doubt beyond their own noise.
// It is an input and not a constant, so that the folds of a table share a graph. It has these blocks, each as wide as Y, in standard units.
const (
	cellLower = iota // of the latent values that give y
	cellUpper
	windowLow // where the latent variable is cut off
	windowHigh
	extraVariance // of unseen levels, and of inputs beyond the training range
	inflation     // the factor on the whole variance
	frameBlocks
)

// far stands for infinity in a frame.
const far = 1e4

// A form is what a graph must know of an output's support.
type form struct{ low, high, cells, circular bool }

func (s Coding) form(j int) form {
	w := s.warp(j)
	low, high := w.Window()
	return form{!math.IsInf(low, 0), !math.IsInf(high, 0), w.Support.Step > 0 || w.Support.Atoms != nil, w.Support.Circular}
}

// Framed reports whether cases have a frame. Samples are then drawn on the host, from the predictive distribution.
func (s Coding) Framed() bool { return s.Warps != nil || s.Range != nil }

func (c Cases) frameAt(i, block, j int) *float64 {
	return &c.Frame.Values[i*c.Frame.Dims[1]+block*c.Frame.Dims[1]/frameBlocks+j]
}

func (s Coding) standardY(j int, u float64) float64 {
	return min(max((u-s.YMean[j])/s.YScale[j], -far), far)
}

// newFrame fills in all but the cells.
func (s Coding) newFrame(x *mat.Dense) array.Array {
	if !s.Framed() {
		return array.Array{}
	}
	c := Cases{Frame: array.Zeros(x.RawMatrix().Rows, frameBlocks*s.Outputs())}
	var distances *mat.Dense
	if s.Range != nil {
		distances = s.distances(x)
	}
	for j := range s.Outputs() {
		low, high := s.warp(j).Window()
		for i := range c.Frame.Dims[0] {
			*c.frameAt(i, windowLow, j), *c.frameAt(i, windowHigh, j), *c.frameAt(i, inflation, j) = s.standardY(j, low), s.standardY(j, high), 1
			if s.Inflation != nil {
				*c.frameAt(i, inflation, j) = s.Inflation[j]
			}
			for k := 0; s.Range != nil && j < len(s.Range.Reach) && k < len(s.Range.Reach[j]); k++ {
				doubt := distances.At(i, k) * s.Range.Reach[j][k]
				*c.frameAt(i, extraVariance, j) += doubt * doubt
			}
		}
	}
	for _, e := range s.Effects {
		for i := range c.Frame.Dims[0] {
			_, variance := e.Posterior(x.At(i, e.Column))
			*c.frameAt(i, extraVariance, e.Output) += variance
		}
	}
	return c.Frame
}

// fillCells completes the frame, and returns what each value of y takes from a log density in going from standard units to the data's.
func (s Coding) fillCells(c Cases, y *mat.Dense) (logVolumes array.Array) {
	logVolumes = array.Zeros(c.Len(), s.Outputs())
	for j := range s.Outputs() {
		w, logScale := s.warp(j), math.Log(s.YScale[j])
		for i := range c.Len() {
			lower, upper := w.Cell(y.At(i, j))
			if lower == upper && (!present(c.Known) || c.Known.Values[i*s.Outputs()+j] == 1) {
				logVolumes.Values[i*s.Outputs()+j] = logScale - w.LogSlope(y.At(i, j))
			}
			*c.frameAt(i, cellLower, j), *c.frameAt(i, cellUpper, j) = s.standardY(j, lower), s.standardY(j, upper)
		}
	}
	return logVolumes
}

// A Frame is some columns of a frame in a graph, with axes that broadcast against the outputs' distributions.
type Frame struct {
	form
	blocks [frameBlocks]*Node
}

// Frame returns that of the columns from:to of Y, which have one form, for distributions of the given rank.
func (s Coding) Frame(frame *Node, from, to, rank int) (f Frame) {
	for frame.Rank() < rank {
		frame = InsertAxes(frame, 1)
	}
	f.form = s.form(from)
	for block := range f.blocks {
		f.blocks[block] = ops.Columns(frame, block*s.Outputs()+from, block*s.Outputs()+to)
	}
	return f
}

// Widen returns a variance with the frame's doubt added.
func (f Frame) Widen(variance *Node) *Node {
	return Mul(Add(variance, f.blocks[extraVariance]), f.blocks[inflation])
}

// A Latent is the distribution of an output's latent variable in a graph.
type Latent struct {
	Location   *Node
	LogDensity func(u *Node) *Node
	Standard   func(u *Node) *Node // takes u to a standard Gaussian or logistic variable
	Logistic   bool
}

// LogProb returns the log probability of y's cell, or the log density at y if it has none, within the window.
func (f Frame) LogProb(y *Node, d Latent) *Node {
	lower, upper, low, high := f.blocks[cellLower], f.blocks[cellUpper], f.blocks[windowLow], f.blocks[windowHigh]
	if f.circular { // The window lies about the location, in whole cells, and y is moved into it.
		period, step := Sub(high, low), Sub(upper, lower)
		low = Sub(d.Location, MulScalar(period, 0.5))
		if f.cells {
			nearest := func(a *Node) *Node { return Floor(AddScalar(a, 0.5)) }
			cells := Sub(nearest(Div(Sub(d.Location, y), step)), AddScalar(Floor(AddScalar(MulScalar(Div(period, step), 0.5), 0.25)), 0.5))
			low = StopGradient(Add(y, Mul(step, cells)))
		}
		y, high = Sub(y, StopGradient(Mul(period, Floor(Div(Sub(y, low), period))))), Add(low, period)
		lower, upper = Sub(y, MulScalar(step, 0.5)), Add(y, MulScalar(step, 0.5))
	}
	logProb := d.LogDensity(y)
	if f.cells {
		isCell := BroadcastToDims(GreaterThan(upper, lower), logProb.Shape().Dimensions...)
		from := d.Standard(lower)
		logProb = Where(isCell, d.logBetween(from, Where(isCell, d.Standard(upper), OnePlus(from))), logProb)
	}
	switch {
	case f.low && f.high:
		return Sub(logProb, d.logBetween(d.Standard(low), d.Standard(high)))
	case f.low:
		return Sub(logProb, d.logCDF(Neg(d.Standard(low))))
	case f.high:
		return Sub(logProb, d.logCDF(d.Standard(high)))
	}
	return logProb
}

func (d Latent) logCDF(z *Node) *Node {
	if d.Logistic {
		return Neg(ops.Log1pExp(Neg(z)))
	}
	return logNormalCDF(z)
}

// logBetween returns log(F(b) − F(a)). It mirrors the two into the lower tail, where that does not cancel.
func (d Latent) logBetween(a, b *Node) *Node {
	mirror := GreaterThan(Add(a, b), ZerosLike(a))
	top, bottom := d.logCDF(Where(mirror, Neg(a), b)), d.logCDF(Where(mirror, Neg(b), a))
	return Add(top, logOneMinusExp(ClipScalar(Sub(top, bottom), 1e-7, 30)))
}

// logNormalCDF returns log Φ(z), to float32's precision in both tails. With x = |z|/√2 and t = 1/(1 + x/2), erfc x is
// t·exp(P(t) − x²) for Press et al.'s polynomial P, and that also gives the gradient φ/Φ with no cancelling.
func logNormalCDF(z *Node) *Node {
	fixed := StopGradient(z)
	x := MulScalar(Abs(fixed), 1/math.Sqrt2)
	t := Reciprocal(OnePlus(MulScalar(x, 0.5)))
	polynomial := ZerosLike(t)
	for _, c := range []float64{0.17087277, -0.82215223, 1.48851587, -1.13520398, 0.27886807, -0.18628806, 0.09678418, 0.37409196, 1.00002368, -1.26551223} {
		polynomial = AddScalar(Mul(polynomial, t), c)
	}
	ratio, bell := MulScalar(Mul(t, Exp(polynomial)), 0.5), Exp(Neg(Square(x))) // Φ(−|z|) is their product.
	negative, upper := LessThan(fixed, ZerosLike(fixed)), OneMinus(Mul(ratio, bell))
	value := Sub(Log(Where(negative, ratio, upper)), Where(negative, Square(x), ZerosLike(x)))
	slope := MulScalar(Where(negative, Reciprocal(ratio), Div(bell, upper)), 1/math.Sqrt(2*math.Pi))
	return ops.WithGradient(value, z, func(v *Node) *Node { return Mul(v, slope) })
}
