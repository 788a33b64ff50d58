package fig

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The legend sits in rows under the plot, where it hides no data.
const (
	legendRowGap   = 4
	thumbWidth     = 20
	entryGap       = 18
	maxLegendLines = 4
)

type legendEntry struct {
	name
	pen    pen
	thumbs []plot.Thumbnailer
	text   block
}

// repeats is true of the same series in another panel.
func (e legendEntry) repeats(other legendEntry) bool {
	return e.name == other.name && e.pen == other.pen
}

func (e legendEntry) width() vg.Length { return thumbWidth + e.text.width + entryGap }

func legendRows(entries []legendEntry, width vg.Length) (rows [][]legendEntry) {
	var used vg.Length
	for _, e := range entries {
		e.text = newBlock(e.label, textStyle(labelSize-1), width-thumbWidth-4, maxLegendLines)
		if used += e.width(); len(rows) == 0 || used > width {
			rows, used = append(rows, nil), e.width()
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], e)
	}
	return rows
}

func rowHeight(row []legendEntry) (height int) {
	for _, e := range row {
		height = max(height, e.text.height())
	}
	return height + legendRowGap
}

// A swatch is a block of colour in the legend, laid on in that many coats.
type swatch struct {
	colour color.Color
	coats  int
}

func (s swatch) Thumbnail(c *draw.Canvas) {
	c.SetColor(s.colour)
	for range s.coats {
		c.Fill(c.Path())
	}
}

// A footer is the legend, and under it any notice about the figure itself.
type footer struct {
	rows   [][]legendEntry
	notice block
}

func newFooter(entries []legendEntry, notice string, width int) footer {
	room := vg.Length(width - 2*margin)
	return footer{legendRows(entries, room), newBlock(notice, textStyle(tickSize), room, 4)}
}

func (f footer) height() (height int) {
	for _, row := range f.rows {
		height += rowHeight(row)
	}
	if len(f.notice.lines) > 0 {
		height += f.notice.height() + margin/2
	}
	return height
}

func (f footer) labels() (labels []block) {
	for _, e := range slices.Concat(f.rows...) {
		labels = append(labels, e.text)
	}
	return labels
}

// draw draws at the bottom of c.
func (f footer) draw(c draw.Canvas) {
	f.notice.placed(vg.Point{X: margin, Y: margin / 2}, text.XLeft, text.YBottom).draw(c, c.Min)
	top := c.Min.Y + vg.Length(f.height())
	for _, row := range f.rows {
		x := c.Center().X + entryGap/2 - 2
		for _, e := range row {
			x -= e.width() / 2
		}
		for _, e := range row {
			box := draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{Min: vg.Point{X: x, Y: top - 12}, Max: vg.Point{X: x + thumbWidth, Y: top - 2}}}
			for _, thumb := range e.thumbs {
				thumb.Thumbnail(&box)
			}
			e.text.draw(c, vg.Point{X: x + thumbWidth + 4, Y: top})
			x += e.width()
		}
		top -= vg.Length(rowHeight(row))
	}
}
