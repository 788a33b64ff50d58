package fig

import (
	"image/color"
	"strings"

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
		e.label = wrap(e.label, textStyle(labelSize-1), width-thumbWidth-4, 1)
		if used += e.width(); len(rows) == 0 || used > width {
			rows, used = append(rows, nil), e.width()
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], e)
	}
	return rows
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

func missingEntry() legendEntry {
	return legendEntry{missingLabel, []plot.Thumbnailer{swatch{missingColour, 1}}}
}

// A footer is the legend, and under it any notice about the figure itself.
type footer struct {
	rows   [][]legendEntry
	notice string
}

func newFooter(entries []legendEntry, notice string, width int) footer {
	room := vg.Length(width - 2*margin)
	return footer{legendRows(entries, room), wrap(notice, textStyle(tickSize), room, 4)}
}

func (f footer) noticeHeight() int {
	if f.notice == "" {
		return 0
	}
	return (1+strings.Count(f.notice, "\n"))*lineHeight(textStyle(tickSize)) + margin/2
}

func (f footer) height() int { return legendRowHeight*len(f.rows) + f.noticeHeight() }

// draw draws at the bottom of c.
func (f footer) draw(c draw.Canvas) {
	c.FillText(aligned(textStyle(tickSize), text.XLeft, text.YBottom), c.Min.Add(vg.Point{X: margin, Y: margin / 2}), f.notice)
	c.Min.Y += vg.Length(f.noticeHeight())
	for i, row := range f.rows {
		x, y := c.Center().X+entryGap/2, c.Min.Y+vg.Length(legendRowHeight*(len(f.rows)-i)-legendRowHeight/2+2)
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
