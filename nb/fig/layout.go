package fig

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func (p *Plot) scene(to format) (scene, error) {
	drawn := *p.plot
	for _, end := range p.barEnds {
		if end > 0 || !p.logY {
			drawn.Y.Min, drawn.Y.Max = min(drawn.Y.Min, end), max(drawn.Y.Max, end)
		}
	}
	err := errors.Join(p.err, settleAxis(&drawn.X, "x", p.xRange, p.logX, p.overHeat), settleAxis(&drawn.Y, "y", p.yRange, p.logY, p.overHeat))
	if err != nil {
		return scene{}, fmt.Errorf("plot %q: %w", drawn.Title.Text, err)
	}
	p.wrapLabels(&drawn)
	labels := []string{drawn.Title.Text, drawn.X.Label.Text, drawn.Y.Label.Text}
	for _, entry := range p.legend {
		labels = append(labels, entry.label)
	}
	foot := newFooter(p.legend, noticeOfLetters(to, labels...), p.width)
	size := image.Pt(p.width, p.height+foot.height())
	frame := func(c draw.Canvas) draw.Canvas {
		return draw.Crop(c, margin, -2*margin, vg.Length(foot.height())+margin/2, -margin)
	}
	area := thinTicks(&drawn, frame(draw.Canvas{Rectangle: bounds(size)}))

	drawPlot := func(c draw.Canvas) {
		drawn.Draw(frame(c))
		foot.draw(c)
	}
	at := func(px, py float64) (x, y float64, ok bool) {
		across := (px - float64(area.Min.X)) / float64(area.Size().X)
		up := (float64(size.Y) - py - float64(area.Min.Y)) / float64(area.Size().Y)
		if !(across >= 0 && across <= 1 && up >= 0 && up <= 1) {
			return 0, 0, false
		}
		return valueAt(drawn.X, across), valueAt(drawn.Y, up), true
	}
	return scene{size, drawPlot, at, onePanel(size, p.description(&drawn))}, nil
}

// wrapLabels fits the title and the axes' labels, and leaves most of the room to the data.
func (p *Plot) wrapLabels(drawn *plot.Plot) {
	const tickRoom = 55 // about what the other axis takes
	width, height := vg.Length(p.width-3*margin), vg.Length(p.height-2*margin)
	drawn.Title.Text = wrap(drawn.Title.Text, drawn.Title.TextStyle, width+margin, min(1+p.height/140, 3))
	if drawn.Title.Text != "" {
		height -= drawn.Title.TextStyle.Height(drawn.Title.Text)
	}
	drawn.X.Label.Text = wrap(drawn.X.Label.Text, drawn.X.Label.TextStyle, width-tickRoom, min(1+p.height/200, 2))
	drawn.Y.Label.Text = wrap(drawn.Y.Label.Text, drawn.Y.Label.TextStyle, height-tickRoom, min(1+p.width/200, 2))
}

// thinTicks drops ticks whose labels would touch, and returns the area that is left for the data.
func thinTicks(drawn *plot.Plot, frame draw.Canvas) vg.Rectangle {
	area := drawn.DataCanvas(frame)
	thinnedX := thin(&drawn.X, area.Size().X, func(label string) vg.Length { return drawn.X.Tick.Label.Width(label) + 8 })
	thinnedY := thin(&drawn.Y, area.Size().Y, func(string) vg.Length { return tickSize + 2 })
	if thinnedX || thinnedY {
		area = drawn.DataCanvas(frame)
	}
	return area.Rectangle
}

// thin keeps every second tick, or every third, until each label has the room that it needs.
func thin(axis *plot.Axis, length vg.Length, need func(label string) vg.Length) (thinned bool) {
	all := axis.Tick.Marker.Ticks(axis.Min, axis.Max)
	zero := max(slices.IndexFunc(all, func(t plot.Tick) bool { return t.Value == 0 }), 0)
	for every := 1; ; every++ {
		var kept plot.ConstantTicks
		fits := true
		for i := zero % every; i < len(all); i += every {
			if kept = append(kept, all[i]); i >= every {
				apart := length * vg.Length(axis.Norm(all[i].Value)-axis.Norm(all[i-every].Value))
				fits = fits && apart >= (need(all[i].Label)+need(all[i-every].Label))/2
			}
		}
		if fits {
			axis.Tick.Marker = kept
			return every > 1
		}
	}
}
