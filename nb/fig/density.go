package fig

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/plotter"
)

const (
	densityCells = 96 // on each side of the mesh
	fewestDraws  = 20
	largestShare = 0.99
)

// Density adds contours about the densest regions that hold these shares of the points: by default 68% and
// 95%. The matrix has two columns, and a point in each row. The smoothing is chosen by cross-validation,
// so that modes stay apart.
func (p *Plot) Density(label string, points mat.Matrix, shares ...float64) *Plot {
	if len(shares) == 0 {
		shares = []float64{0.68, 0.95}
	}
	if slices.ContainsFunc(shares, func(share float64) bool { return !(share > 0 && share <= largestShare) }) {
		return p.fail(fmt.Errorf("the density's shares are %v: keep each above 0 and up to %v", shares, largestShare))
	}
	return p.columns(label, points, func(label string, x, y []float64) *Plot {
		finite := p.finite(label, x, y)
		if len(finite) < fewestDraws {
			return p.fail(fmt.Errorf("series %q has %d points, too few for a density: give at least %d, or draw them with Cloud", label, len(finite), fewestDraws))
		}
		c, err := densityContours(finite, shares)
		if err != nil {
			return p.fail(fmt.Errorf("series %q: %w", label, err))
		}
		return p.addSeries(label, c)
	})
}

// bulk returns a range that holds all but the farthest values, widened by a share of itself on each side.
func bulk(sorted []float64, widening float64) (lo, hi float64) {
	lo, hi = quantile(sorted, 0.002), quantile(sorted, 0.998)
	// Heavy tails would leave the middle a few cells.
	if inner, outer := quantile(sorted, 0.025), quantile(sorted, 0.975); inner < outer {
		lo, hi = max(lo, inner-(outer-inner)), min(hi, outer+(outer-inner))
	}
	if lo == hi {
		return padded(lo, hi, false)
	}
	return lo - widening*(hi-lo), hi + widening*(hi-lo)
}

// densityContours bins the points and blurs the counts with a Gaussian. A share's level is the quantile of
// the density at the points themselves (Hyndman, 1996), each left out of its own estimate.
func densityContours(points plotter.XYs, shares []float64) (contours, error) {
	const n = densityCells
	var axes [2][]float64
	var cells [2][]int // of each point; −1 if it is off the mesh
	for k, coordinate := range []plotter.Valuer{plotter.XValues{XYer: points}, plotter.YValues{XYer: points}} {
		values, _ := plotter.CopyValues(coordinate) // They are finite.
		lo, hi := bulk(sortedFinite(values), 0.15)
		if axes[k] = Span(lo, hi, n); !isOrdered(axes[k]) {
			return contours{}, fmt.Errorf("float64 cannot divide the range from %v to %v: shift or scale the values", lo, hi)
		}
		for _, v := range values {
			cell := math.Round((v - lo) / (hi - lo) * (n - 1))
			if !(cell >= 0 && cell < n) {
				cell = -1
			}
			cells[k] = append(cells[k], int(cell))
		}
	}
	counts := make([]float64, n*n)
	for i, column := range cells[0] {
		if row := cells[1][i]; row >= 0 && column >= 0 {
			counts[row*n+column]++
		}
	}

	density, own := smooth(counts)
	atPoints := make([]float64, len(points)-int(floats.Sum(counts)), len(points))
	for i, count := range counts {
		for range int(count) {
			atPoints = append(atPoints, density[i]-own)
		}
	}
	slices.Sort(atPoints)
	var levels []float64
	for _, share := range shares {
		levels = append(levels, max(quantile(atPoints, 1-share), own/100))
	}
	c := contoursOf(axes[0], axes[1], density, levels)
	c.extent = slices.Concat(slices.Concat(c.levels...)...)
	return c, nil
}

// smooth widens the blur along x and along y for as long as that raises the leave-one-out likelihood. own
// is what a point adds to its own cell.
func smooth(counts []float64) (density []float64, own float64) {
	floor := 0.01 * floats.Sum(counts) / float64(len(counts)) // keeps a stray point from choosing the width
	widths, best := [2]float64{1, 1}, math.Inf(-1)
	improves := func(tried [2]float64) bool {
		across, down := gaussian(tried[0]), gaussian(tried[1])
		blurred, peak, score := blur(counts, across, down), floats.Max(across)*floats.Max(down), 0.0
		for i, count := range counts {
			if count > 0 {
				score += count * math.Log(max(blurred[i]-peak, 0)+floor)
			}
		}
		if score <= best {
			return false
		}
		density, own, widths, best = blurred, peak, tried, score
		return true
	}
	for widened := improves(widths); widened; {
		widened = false
		for k := range widths {
			wider := widths
			if wider[k] *= 1.3; wider[k] < densityCells/8 && improves(wider) {
				widened = true
			}
		}
	}
	return density, own
}

// gaussian returns a kernel whose standard deviation is that many cells.
func gaussian(width float64) []float64 {
	reach := int(math.Ceil(3.5 * width))
	kernel := make([]float64, 2*reach+1)
	for k := range kernel {
		kernel[k] = math.Exp(-0.5 * math.Pow(float64(k-reach)/width, 2))
	}
	floats.Scale(1/floats.Sum(kernel), kernel)
	return kernel
}

// blur convolves the mesh's rows with one kernel, and its columns with the other.
func blur(counts, across, down []float64) []float64 {
	const n = densityCells
	rows, blurred := make([]float64, n*n), make([]float64, n*n)
	for i, count := range counts {
		if column, reach := i%n, len(across)/2; count > 0 {
			from, to := max(column-reach, 0), min(column+reach+1, n)
			floats.AddScaled(rows[i-column+from:i-column+to], count, across[from-column+reach:to-column+reach])
		}
	}
	for row := range n {
		for k, weight := range down {
			if other := row + k - len(down)/2; other >= 0 && other < n {
				floats.AddScaled(blurred[other*n:][:n], weight, rows[row*n:][:n])
			}
		}
	}
	return blurred
}
