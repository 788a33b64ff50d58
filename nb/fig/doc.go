// Package fig draws the notebooks' figures: plots (on gonum/plot), grids of pictures, and panels
// of either. [Subplots] lines up plots as one figure for a paper.
//
// Colours are Okabe and Ito's, and heat maps run from white to dark blue, so figures
// stay readable with any colour vision.
//
// Methods chain. A mistake, such as lists of unequal length, is kept and returned by Image, and
// so is reported where the figure is shown. [Save] writes a figure as PDF, SVG or PNG.
package fig

import (
	"image"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Figure can draw itself.
type Figure interface {
	Image() (image.Image, error)
}

// Col returns a copy of column j of m.
func Col(m mat.Matrix, j int) []float64 { return mat.Col(nil, j, m) }

// Span returns n evenly spaced values from lo to hi. n must be at least 2.
func Span(lo, hi float64, n int) []float64 { return floats.Span(make([]float64, n), lo, hi) }
