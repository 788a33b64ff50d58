package fig

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

const maxCornerColumns = 12

// CornerOptions say what a corner plot shows beside its draws.
type CornerOptions struct {
	Names          []string   // of the columns; by default θ1, θ2, …
	Label          string     // of the draws in the legend; by default "draws"
	Reference      *mat.Dense // draws to compare with, such as those of the true posterior
	ReferenceLabel string     // by default "reference"
	Truth          []float64  // a value for each column, or NaN where it is unknown
	Shares         []float64  // of the draws within each contour, as for [Plot.Density]
}

// Corner plots the histogram of each column of the draws, and under those the density contours of each pair.
// The axes leave out the farthest 0.2% of the draws on each side, or up to 2.5% if the tails are heavy.
func Corner(draws *mat.Dense, options CornerOptions) *Sheet {
	n, err := options.check(draws)
	if err != nil {
		return Subplots(1).fail(fmt.Errorf("corner plot: %w", err))
	}
	type set struct {
		label string
		draws *mat.Dense
		style Style
	}
	sets := []set{{cmp.Or(options.Label, "draws"), draws, Style{Colour: Blue}}}
	if options.Reference != nil {
		sets = slices.Insert(sets, 0, set{cmp.Or(options.ReferenceLabel, "reference"), options.Reference, Style{Colour: Orange}})
	}
	names, truth := options.Names, options.Truth
	if len(truth) == 0 {
		truth = slices.Repeat([]float64{math.NaN()}, n)
	}
	ranges := make([][2]float64, n)
	for j := range n {
		if len(options.Names) == 0 {
			names = append(names, fmt.Sprint("θ", j+1))
		}
		ends := sortedFinite(truth[j : j+1])
		for _, s := range sets {
			values := sortedFinite(Col(s.draws, j))
			if len(values) == 0 {
				return Subplots(1).fail(fmt.Errorf("corner plot: %s has no finite value in the %s", names[j], s.label))
			}
			lo, hi := bulk(values, 0.05)
			ends = append(ends, lo, hi)
		}
		ranges[j][0], ranges[j][1] = padded(slices.Min(ends), slices.Max(ends), false)
	}

	plots := make([]*Plot, n*n)
	for i := range n {
		for j := range i + 1 {
			p := New("", names[j], "").XRange(ranges[j][0], ranges[j][1])
			for _, s := range sets {
				if i == j {
					p.Histogram(s.label, Col(s.draws, j))
				} else {
					var pair mat.Dense
					pair.Stack(s.draws.ColView(j).T(), s.draws.ColView(i).T())
					p.Density(s.label, pair.T(), options.Shares...)
				}
				if p.err == nil {
					p.Style(s.style)
				}
			}
			if p.y.bare = i == j; i > j {
				p.Labels("", names[j], names[i]).YRange(ranges[i][0], ranges[i][1]).HLine("", truth[i])
			}
			if isFinite(truth[j]) {
				p.VLine("truth", truth[j])
			}
			plots[i*n+j] = p
		}
	}
	sheet := Subplots(n, plots...).ShareX(EachColumn).ShareY(EachRow)
	sheet.aspect, sheet.page.pixels = 1, image.Pt(min(max(70+130*n, 320), maxSheetWidth), 0)
	return sheet
}

func (o CornerOptions) check(draws *mat.Dense) (columns int, err error) {
	if draws == nil || draws.IsEmpty() {
		return 0, errors.New("there are no draws: pass a matrix with a draw in each row")
	}
	switch _, columns = draws.Dims(); {
	case columns > maxCornerColumns:
		err = fmt.Errorf("the draws have %d columns: choose up to %d, and give a draw in each row", columns, maxCornerColumns)
	case len(o.Names) > 0 && len(o.Names) != columns:
		err = fmt.Errorf("there are %d Names for %d columns: give one for each", len(o.Names), columns)
	case len(o.Truth) > 0 && len(o.Truth) != columns:
		err = fmt.Errorf("there are %d values of Truth for %d columns: give one for each", len(o.Truth), columns)
	case o.Reference != nil && o.Reference.RawMatrix().Cols != columns:
		err = fmt.Errorf("the Reference has %d columns, and the draws have %d: give both the same", o.Reference.RawMatrix().Cols, columns)
	}
	return columns, err
}
