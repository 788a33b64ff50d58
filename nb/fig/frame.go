package fig

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A frame is a plot as it is drawn once, in one place of a sheet.
type frame struct {
	plot        *Plot
	row, column int
	x, y        axis
	drawn       *plot.Plot // has the axes, as gonum's plotters ask for them
	plotters    []plot.Plotter
	dodged      int

	area  vg.Rectangle // of the data
	trim  trim
	inset inset // from the area to the edges of the panel
}

func newFrame(p *Plot, row, column int) *frame {
	f := &frame{plot: p, row: row, column: column, x: p.x, y: p.y, drawn: plot.New()}
	f.drawn.TextHandler = letters
	for _, a := range []*axis{&f.x, &f.y} {
		a.lo, a.hi, a.tight = math.Inf(1), math.Inf(-1), p.overHeat
	}
	return f
}

func (f *frame) blame(err error) error { return fmt.Errorf("plot %q: %w", f.plot.title, err) }

// fill makes the plotters, widens the axes to their data, and returns their entries in the legend.
func (f *frame) fill(pens []pen) (legend []legendEntry) {
	grid, given := plotter.NewGrid(), namer{}
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	f.plotters = []plot.Plotter{grid}
	for _, l := range f.plot.layers {
		entry := legendEntry{name: given.next(l.label, false)}
		if l.series >= 0 {
			entry.pen = pens[l.series]
		}
		for _, one := range l.mark.plotters(entry.pen, f) {
			f.plotters = append(f.plotters, one)
			if ranger, ok := one.(plot.DataRanger); ok {
				xMin, xMax, yMin, yMax := ranger.DataRange()
				f.x.lo, f.x.hi, f.y.lo, f.y.hi = min(f.x.lo, xMin), max(f.x.hi, xMax), min(f.y.lo, yMin), max(f.y.hi, yMax)
			}
			if thumb, ok := one.(plot.Thumbnailer); ok {
				entry.thumbs = append(entry.thumbs, thumb)
			}
		}
		if l.label != "" {
			legend = append(legend, entry)
		}
	}
	return legend
}

// nextDodge returns how far from its category the next series of estimates stands.
func (f *frame) nextDodge() float64 {
	all := 0.0
	for _, l := range f.plot.layers {
		if t, ok := l.mark.(trace); ok && t.estimates && len(t.points) > 0 {
			all++
		}
	}
	f.dodged++
	return (float64(f.dodged) - (all+1)/2) * min(0.2, 0.7/all)
}

func (f *frame) settle() error {
	return errors.Join(f.plot.err, f.x.settle(&f.drawn.X, "x"), f.y.settle(&f.drawn.Y, "y"))
}

// overhang returns how far the shapes of the user's own plotters, such as bars, reach beyond an area of that size.
func (f *frame) overhang(size vg.Point) (over inset) {
	for _, l := range f.plot.layers {
		own, _ := l.mark.(readyMade)
		for _, one := range own {
			if boxer, ok := one.(plot.GlyphBoxer); ok {
				for _, b := range boxer.GlyphBoxes(f.drawn) {
					if b.X >= 0 && b.X <= 1 && b.Y >= 0 && b.Y <= 1 {
						over = over.cover(b.Add(vg.Point{X: vg.Length(b.X) * size.X, Y: vg.Length(b.Y) * size.Y}), size)
					}
				}
			}
		}
	}
	return over
}

func (f *frame) draw(c draw.Canvas) {
	c.Rectangle = f.area.Add(c.Min)
	f.trim.draw(c)
	for _, one := range f.plotters {
		one.Plot(c, f.drawn)
	}
}

// at returns the data at a point of the sheet, if that is inside the axes.
func (f *frame) at(point vg.Point) (x, y float64, ok bool) {
	across, up := float64((point.X-f.area.Min.X)/f.area.Size().X), float64((point.Y-f.area.Min.Y)/f.area.Size().Y)
	if !(across >= 0 && across <= 1 && up >= 0 && up <= 1) {
		return 0, 0, false
	}
	return valueAt(f.drawn.X, across), valueAt(f.drawn.Y, up), true
}

// labels returns all the user's text in the panel, but for the legend.
func (f *frame) labels() []string {
	labels := []string{f.plot.title, f.x.label, f.y.label}
	for _, t := range slices.Concat(f.x.ticks, f.y.ticks) {
		labels = append(labels, t.Label)
	}
	return labels
}
