package fig

import (
	"cmp"
	"fmt"
	"image"
	"math"
)

const printFontSize = 9 // points

// A page is the size of a plot or a sheet, and of its lettering.
//
// Every figure is laid out with labels of labelSize, and then zoomed so that they have the size asked
// for. Lines, markers and margins thus keep their proportion to the text.
type page struct {
	pixels   image.Point // without the legend; zero if a sheet is left to choose
	points   image.Point // with the legend; zero unless the size is in inches, and Y may be zero even then
	fontSize float64
}

func (p *page) setPixels(width, height int) error {
	if width < 100 || height < 100 || width > 10000 || height > 10000 {
		return fmt.Errorf("the size is %d by %d: keep each from 100 to 10,000 pixels", width, height)
	}
	p.pixels, p.points = image.Pt(width, height), image.Point{}
	return nil
}

func (p *page) setInches(width, height float64) error {
	if fits := func(v float64) bool { return v >= 0.5 && v <= 50 }; !fits(width) || height != 0 && !fits(height) {
		return fmt.Errorf("the size is %v by %v inches: keep each from 0.5 to 50, or leave the height at 0", width, height)
	}
	p.points = image.Pt(int(math.Round(width*dotsPerInch)), int(math.Round(height*dotsPerInch)))
	return nil
}

func (p *page) setFontSize(points float64) error {
	if !(points >= 4 && points <= 72) {
		return fmt.Errorf("the font size is %v: keep it from 4 to 72 points", points)
	}
	p.fontSize = points
	return nil
}

func (p page) inInches() bool { return p.points.X > 0 }

func (p page) zoom() float64 {
	if p.inInches() {
		return cmp.Or(p.fontSize, printFontSize) / labelSize
	}
	return cmp.Or(p.fontSize, labelSize) / labelSize
}

// Size sets the size in pixels, which is 440 by 320 at first. The legend adds to the height.
func (p *Plot) Size(width, height int) *Plot { return p.fail(p.page.setPixels(width, height)) }

// Inches sets the size of the saved figure, with its legend, to the nearest point. A height of 0 is
// chosen to suit the width. On screen the figure is enlarged, so that it can be read.
func (p *Plot) Inches(width, height float64) *Plot { return p.fail(p.page.setInches(width, height)) }

// FontSize sets the size in points of the axes' labels: by default 13, or 9 with Inches. The other
// text, the lines and the markers keep their proportion to it.
func (p *Plot) FontSize(points float64) *Plot { return p.fail(p.page.setFontSize(points)) }

// Size is [Plot.Size] for all the panels together.
func (s *Sheet) Size(width, height int) *Sheet { return s.fail(s.page.setPixels(width, height)) }

// Inches is [Plot.Inches] for all the panels together.
func (s *Sheet) Inches(width, height float64) *Sheet { return s.fail(s.page.setInches(width, height)) }

// FontSize is [Plot.FontSize] for all the panels.
func (s *Sheet) FontSize(points float64) *Sheet { return s.fail(s.page.setFontSize(points)) }
