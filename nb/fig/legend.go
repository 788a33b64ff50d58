package fig

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The legend sits in rows under the plot, where it hides no data.
const (
	legendRowHeight = 18
	thumbWidth      = 20
	entryGap        = 18
)

type legendEntry struct {
	label  string
	thumbs []plot.Thumbnailer
}

func (e legendEntry) width() vg.Length {
	return thumbWidth + textStyle(labelSize-1).Width(e.label) + entryGap
}

func legendRows(entries []legendEntry, width vg.Length) (rows [][]legendEntry) {
	var used vg.Length
	for _, e := range entries {
		if used += e.width(); len(rows) == 0 || used > width {
			rows, used = append(rows, nil), e.width()
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], e)
	}
	return rows
}

func drawLegend(c draw.Canvas, rows [][]legendEntry) {
	for i, row := range rows {
		x, y := c.Center().X+entryGap/2, vg.Length(legendRowHeight*(len(rows)-i)-legendRowHeight/2+2)
		for _, e := range row {
			x -= e.width() / 2
		}
		for _, e := range row {
			box := draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{Min: vg.Point{X: x, Y: y - 5}, Max: vg.Point{X: x + thumbWidth, Y: y + 5}}}
			for _, thumb := range e.thumbs {
				thumb.Thumbnail(&box)
			}
			c.FillText(aligned(textStyle(labelSize-1), text.XLeft, text.YCenter), vg.Point{X: x + thumbWidth + 4, Y: y + 1}, e.label)
			x += e.width()
		}
	}
}
