package fig

import (
	"errors"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	axisGap    = 2 // from the data to an axis's line
	tickLength = 4
)

// A trim is what stands around a panel's data: its axes, ticks, labels and title. Places are counted
// from the lower left corner of the data's area.
type trim struct {
	lines  [][]vg.Point
	blocks []block
}

func (t *trim) draw(c draw.Canvas) {
	for _, line := range t.lines {
		c.StrokeLines(draw.LineStyle{Color: color.Black, Width: 0.5}, []vg.Point{line[0].Add(c.Min), line[1].Add(c.Min)})
	}
	for _, b := range t.blocks {
		b.draw(c, c.Min)
	}
}

// An inset is a length on each side of a rectangle.
type inset struct{ left, right, bottom, top vg.Length }

// cover widens the inset about an area of that size, until it holds the box.
func (in inset) cover(box vg.Rectangle, size vg.Point) inset {
	return inset{max(in.left, -box.Min.X), max(in.right, box.Max.X-size.X), max(in.bottom, -box.Min.Y), max(in.top, box.Max.Y-size.Y)}
}

// layOut makes the trim for the frame's present area and inset, and returns the inset that it needs.
// On each side, a label may take a quarter of the share of the sheet that the panel has.
func (f *frame) layOut(share vg.Point) (need inset, err error) {
	size := f.area.Size()
	over := f.overhang(size)
	axisX, axisY := -over.left-axisGap, -over.bottom-axisGap
	f.trim = trim{lines: [][]vg.Point{{{Y: axisY}, {X: size.X, Y: axisY}}}}
	need = inset{-axisX + tickLength, over.right, -axisY + tickLength, over.top}
	add := func(blocks ...block) {
		for _, b := range blocks {
			if len(b.lines) > 0 {
				f.trim.blocks, need = append(f.trim.blocks, b), need.cover(b.box(), size)
			}
		}
	}

	across, errX := f.ticksAcross(axisY, share)
	up, errY := f.ticksUp(axisX, share)
	add(across...)
	add(up...)

	// A label is centred on the data, but slides along to stay within the panel.
	slide := func(label string, style text.Style, from, to, length, depth vg.Length) (block, vg.Length) {
		b := newBlock(label, style, to-from, linesIn(depth/4, style))
		return b, min(max(length/2, from+b.width/2), to-b.width/2)
	}
	from, to := min(margin-f.inset.left, 0), size.X+max(f.inset.right-margin, 0)
	title, middle := slide(f.plot.title, textStyle(titleSize), from, to, size.X, share.Y)
	add(title.placed(vg.Point{X: middle, Y: size.Y + over.top + 5}, text.XCenter, text.YBottom))
	xLabel, middle := slide(f.x.label, textStyle(labelSize), from, to, size.X, share.Y)
	// The axes' labels stand at the panel's edge, so that they line up with its neighbours'.
	bottom := need.bottom
	add(xLabel.placed(vg.Point{X: middle, Y: -max(bottom+1, f.inset.bottom-margin/2-vg.Length(xLabel.height()))}, text.XCenter, text.YTop))
	yLabel, middle := slide(f.y.label, textStyle(labelSize), -bottom, size.Y+4, size.Y, share.X)
	yLabel.style.Rotation = math.Pi / 2
	edge := -axisX + tickLength
	for _, b := range up {
		edge = max(edge, -b.box().Min.X)
	}
	add(yLabel.placed(vg.Point{X: -max(edge+3, f.inset.left-margin-vg.Length(yLabel.height())), Y: middle}, text.XCenter, text.YBottom))

	round := func(l vg.Length) vg.Length { return vg.Length(math.Ceil(float64(l) - 1e-6)) }
	return inset{round(need.left + margin), round(need.right + margin), round(need.bottom + margin/2), round(need.top + margin)}, errors.Join(errX, errY)
}

var errCrowded = errors.New("the ticks' labels do not fit side by side: give fewer, or make the figure larger")

// ticksAcross draws the x axis's ticks, and returns their labels. Those that the user gave are all
// kept: they wrap, and are turned if a word is too wide.
func (f *frame) ticksAcross(axisY vg.Length, share vg.Point) (labels []block, err error) {
	style, length := textStyle(tickSize), f.area.Size().X
	ticks := f.x.shownTicks(&f.drawn.X, length, func(label string) vg.Length { return style.Width(label) + 8 })
	room := min(leastApart(&f.drawn.X, ticks, length), length)
	turned := slices.ContainsFunc(ticks, func(t plot.Tick) bool {
		return f.x.ticks != nil && slices.ContainsFunc(strings.Fields(t.Label), func(word string) bool { return style.Width(word) > room-4 })
	})
	for _, t := range ticks {
		x := length * vg.Length(f.drawn.X.Norm(t.Value))
		f.trim.lines = append(f.trim.lines, []vg.Point{{X: x, Y: axisY}, {X: x, Y: axisY - tickLength}})
		at := vg.Point{X: x, Y: axisY - tickLength - 1}
		switch {
		case f.x.unlabelled:
		case f.x.ticks == nil:
			labels = append(labels, newBlock(t.Label, style, unlimited, 1).placed(at, text.XCenter, text.YTop))
		case !turned:
			labels = append(labels, newBlock(t.Label, style, room-4, linesIn(share.Y/4, style)).placed(at, text.XCenter, text.YTop))
		case room < tickSize:
			return nil, errCrowded
		default:
			b := newBlock(t.Label, style, share.Y/2, linesIn(room, style))
			b.style.Rotation = math.Pi / 2
			labels = append(labels, b.placed(at.Sub(vg.Point{Y: 2}), text.XRight, text.YCenter))
		}
	}
	return labels, nil
}

// ticksUp draws the y axis, and returns its ticks' labels.
func (f *frame) ticksUp(axisX vg.Length, share vg.Point) (labels []block, err error) {
	style, length := textStyle(tickSize), f.area.Size().Y
	if f.y.bare {
		f.drawn.Y.Tick.Marker = plot.ConstantTicks{}
		return nil, nil
	}
	f.trim.lines = append(f.trim.lines, []vg.Point{{X: axisX}, {X: axisX, Y: length}})
	ticks := f.y.shownTicks(&f.drawn.Y, length, func(string) vg.Length { return tickSize + 2 })
	room, width := min(leastApart(&f.drawn.Y, ticks, length), length), unlimited
	if f.y.ticks != nil {
		width = 0.4 * share.X
	}
	for _, t := range ticks {
		y := length * vg.Length(f.drawn.Y.Norm(t.Value))
		f.trim.lines = append(f.trim.lines, []vg.Point{{X: axisX, Y: y}, {X: axisX - tickLength, Y: y}})
		if !f.y.unlabelled {
			b := newBlock(t.Label, style, width, linesIn(room, style))
			labels = append(labels, b.placed(vg.Point{X: axisX - tickLength - 2, Y: y}, text.XRight, text.YCenter))
		}
	}
	if len(labels) > 1 && room < tickSize {
		return nil, errCrowded
	}
	return labels, nil
}

// leastApart returns the shortest way between two ticks, which are in rising order.
func leastApart(a *plot.Axis, ticks []plot.Tick, length vg.Length) vg.Length {
	least := unlimited
	for i := 1; i < len(ticks); i++ {
		least = min(least, length*vg.Length(a.Norm(ticks[i].Value)-a.Norm(ticks[i-1].Value)))
	}
	return least
}
