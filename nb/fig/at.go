package fig

import (
	"image"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// At returns the data coordinates under the point (px, py) of f's Image, in pixels from its top
// left corner. ok is false outside the axes of every plot.
func At(f Figure, px, py float64) (x, y float64, ok bool) {
	switch f := f.(type) {
	case *Plot:
		if l, err := f.layout(); err == nil {
			return l.at(px, py)
		}
	case panels:
		var corner image.Point
		for _, panel := range f.figures {
			if x, y, ok = At(panel, px-float64(corner.X), py-float64(corner.Y)); ok || panel == nil {
				return x, y, ok
			}
			picture, err := panel.Image()
			if err != nil {
				break
			}
			size := picture.Bounds().Size()
			corner = corner.Add(image.Pt(size.X*f.direction.X, size.Y*f.direction.Y))
		}
	}
	return 0, 0, false
}

func (l plotLayout) at(px, py float64) (x, y float64, ok bool) {
	whole := draw.Canvas{Rectangle: vg.Rectangle{Max: vg.Point{X: vg.Length(l.size.X), Y: vg.Length(l.size.Y)}}}
	area := l.plot.DataCanvas(l.frame(whole))
	across := (px - float64(area.Min.X)) / float64(area.Size().X)
	up := (float64(l.size.Y) - py - float64(area.Min.Y)) / float64(area.Size().Y)
	if !(across >= 0 && across <= 1 && up >= 0 && up <= 1) {
		return 0, 0, false
	}
	return valueAt(l.plot.X, across), valueAt(l.plot.Y, up), true
}

// valueAt returns the value at a fraction of an axis's length.
func valueAt(axis plot.Axis, fraction float64) float64 {
	if _, linear := axis.Scale.(plot.LinearScale); linear {
		return axis.Min + fraction*(axis.Max-axis.Min)
	}
	return math.Exp((1-fraction)*math.Log(axis.Min) + fraction*math.Log(axis.Max))
}
