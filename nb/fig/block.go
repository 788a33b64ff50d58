package fig

import (
	"math"
	"sort"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const unlimited = vg.Length(1e6)

// A block is a label that has been broken into lines.
type block struct {
	label string
	lines []string
	cut   bool // The lines do not hold all of the label.
	style text.Style
	width vg.Length
	at    vg.Point
}

func lineHeight(style text.Style) int { return int(math.Ceil(float64(style.FontExtents().Height))) }

// linesIn returns how many lines fit a depth, and at least one.
func linesIn(depth vg.Length, style text.Style) int { return max(int(depth)/lineHeight(style), 1) }

// newBlock breaks a label into lines that fit the width, and cuts what is left over with an ellipsis.
func newBlock(label string, style text.Style, width vg.Length, maxLines int) block {
	b := block{label: label, style: aligned(style, text.XLeft, text.YTop)}
	if strings.Count(label, "\n") < maxLines && len(label) < 2000 && style.Width(label) <= width {
		if label != "" {
			b.lines, b.width = strings.Split(label, "\n"), style.Width(label)
		}
		return b
	}
	for rest := []rune(strings.Join(strings.Fields(label), " ")); len(rest) > 0 && !b.cut; {
		fitting := func(end string) int {
			return max(sort.Search(min(len(rest), int(width)), func(n int) bool { return style.Width(string(rest[:n+1])+end) > width }), 1)
		}
		n, end := fitting(""), ""
		if b.cut = n < len(rest) && len(b.lines) == maxLines-1; b.cut {
			n, end = fitting("…"), "…"
		} else if n < len(rest) {
			n = lastBreak(rest, n)
		}
		line := strings.TrimSpace(string(rest[:n])) + end
		b.lines, b.width, rest = append(b.lines, line), max(b.width, style.Width(line)), []rune(strings.TrimSpace(string(rest[n:])))
	}
	return b
}

// lastBreak returns the last place up to n where a line may end, or else n.
func lastBreak(letters []rune, n int) int {
	for i := n; i > 0; i-- {
		if letters[i] == ' ' || i > 1 && strings.ContainsRune("-/_", letters[i-1]) && letters[i-2] != ' ' {
			return i
		}
	}
	return n
}

func (b block) height() int { return len(b.lines) * lineHeight(b.style) }

// placed puts the block at a point. The alignments are along and across its lines, however it is turned.
func (b block) placed(at vg.Point, x text.XAlignment, y text.YAlignment) block {
	b.at, b.style = at, aligned(b.style, x, y)
	return b
}

// point returns the place that lies that far along the lines, and that far down from the block's top.
func (b block) point(along, down vg.Length) vg.Point {
	up := vg.Length(b.height())*vg.Length(1+b.style.YAlign) - down
	if b.style.Rotation != 0 { // by a right angle
		along, up = -up, along
	}
	return b.at.Add(vg.Point{X: along, Y: up})
}

func (b block) box() vg.Rectangle {
	start := b.width * vg.Length(b.style.XAlign)
	p, q := b.point(start, 0), b.point(start+b.width, vg.Length(b.height()))
	return vg.Rectangle{Min: vg.Point{X: min(p.X, q.X), Y: min(p.Y, q.Y)}, Max: vg.Point{X: max(p.X, q.X), Y: max(p.Y, q.Y)}}
}

func (b block) draw(c draw.Canvas, origin vg.Point) {
	for i, line := range b.lines {
		// With YBottom, gonum sets the baseline a tenth of the font's size above the point.
		down := vg.Length(i*lineHeight(b.style)) + 1.06*b.style.Font.Size
		c.FillText(aligned(b.style, b.style.XAlign, text.YBottom), origin.Add(b.point(0, down)), line)
	}
}
