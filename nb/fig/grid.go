package fig

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/manymodes/manymodes/learn"
)

const (
	tileGap        = 2
	maxGridPixels  = 50_000_000
	maxRowLabel    = 260
	maxGridTitle   = 640 // unless the grid is wider
	minFooterWidth = 300
)

// A Grid is rows of small pictures. Values are drawn from black at 0 to white at 1, and
// NaN and ±Inf in magenta.
type Grid struct {
	title    string
	shape    learn.Shape
	rows     []gridRow
	headings []string
	zoom     int
	signed   bool
	levels   [2]float64 // drawn as black and as white
}

type gridRow struct {
	label    string
	pictures [][]float64
}

// NewGrid returns an empty grid for pictures of one shape.
func NewGrid(title string, shape learn.Shape) *Grid {
	return &Grid{title: title, shape: shape, zoom: max(1, 56/max(shape.Width, 1)), levels: [2]float64{0, 1}}
}

// Row adds one row that holds every picture of the matrices, each picture being a matrix row.
// In a colour grid, a picture with one value a pixel is drawn grey.
func (g *Grid) Row(label string, pictures ...mat.Matrix) *Grid {
	g.rows = append(g.rows, gridRow{label, pictureList(pictures...)})
	return g
}

// Wrap adds the pictures in as many rows as it takes, with the label on the first.
func (g *Grid) Wrap(label string, perRow int, pictures mat.Matrix) *Grid {
	for list := pictureList(pictures); len(list) > 0; label = "" {
		n := min(max(perRow, 1), len(list))
		g.rows, list = append(g.rows, gridRow{label, list[:n]}), list[n:]
	}
	return g
}

// Headings writes a few words over each column, from the first on. A heading may run on over
// the columns to its right that have none.
func (g *Grid) Headings(headings ...string) *Grid { g.headings = headings; return g }

// Zoom draws each value as a square of that many pixels. The default makes pictures about 50 wide.
func (g *Grid) Zoom(factor int) *Grid { g.zoom = max(factor, 1); return g }

// Signed draws zero as mid-grey and scales each picture by its own largest magnitude, for filters
// and patches.
func (g *Grid) Signed() *Grid { g.signed = true; return g }

// Levels sets the values that are drawn as black and as white, which are 0 and 1 at first. Narrower
// levels bring out dim pictures, and all the pictures stay comparable.
func (g *Grid) Levels(black, white float64) *Grid { g.levels = [2]float64{black, white}; return g }

func pictureList(matrices ...mat.Matrix) (list [][]float64) {
	for _, m := range matrices {
		if dense, ok := m.(*mat.Dense); m == nil || (ok && dense == nil) {
			continue
		}
		rows, _ := m.Dims()
		for i := range rows {
			list = append(list, mat.Row(nil, i, m))
		}
	}
	return list
}

func (g *Grid) check() (columns int, err error) {
	if s := g.shape; s.Height < 1 || s.Width < 1 || (s.Channels != 0 && s.Channels != 1 && s.Channels != 3) {
		return 0, fmt.Errorf("the shape is %+v: give a height, a width, and 1 or 3 channels", s)
	}
	if span := g.levels[1] - g.levels[0]; span == 0 || !isFinite(span) {
		return 0, fmt.Errorf("the levels are %v: give two finite values that differ", g.levels)
	}
	for _, row := range g.rows {
		columns = max(columns, len(row.pictures))
		for _, p := range row.pictures {
			if len(p) != g.shape.Size() && len(p) != g.shape.Height*g.shape.Width {
				return 0, fmt.Errorf("row %q has a picture of %d values, and the shape %+v needs %d", row.label, len(p), g.shape, g.shape.Size())
			}
		}
	}
	if float64(columns*len(g.rows)*g.shape.Height*g.shape.Width)*math.Pow(float64(g.zoom), 2) > maxGridPixels {
		return 0, fmt.Errorf("%d rows of %d pictures are too many to draw: show fewer", len(g.rows), columns)
	}
	return columns, nil
}

// Image draws the grid.
func (g *Grid) Image() (image.Image, error) { return imageOf(g) }

func (g *Grid) scene(to format) (scene, error) {
	columns, err := g.check()
	if err != nil {
		return scene{}, fmt.Errorf("grid %q: %w", g.title, err)
	}
	labels, titles := textStyle(labelSize-1), textStyle(titleSize)
	tile := image.Pt(g.shape.Width*g.zoom, g.shape.Height*g.zoom)
	across, down := tile.X+tileGap, tile.Y+tileGap
	left, top := margin, margin
	rowLabels, hasMissing := make([]block, len(g.rows)), false
	texts := append([]string{g.title}, g.headings...)
	for i, row := range g.rows {
		if rowLabels[i] = newBlock(row.label, labels, maxRowLabel, linesIn(vg.Length(down), labels)); row.label != "" {
			left, texts = max(left, 2*margin+int(rowLabels[i].width)), append(texts, row.label)
		}
		for _, picture := range row.pictures {
			hasMissing = hasMissing || slices.ContainsFunc(picture, func(v float64) bool { return !isFinite(v) })
		}
	}
	width := left + columns*across
	title := newBlock(g.title, titles, vg.Length(max(width-margin, maxGridTitle)), 3)
	if g.title != "" {
		top += title.height() + margin/2
	}
	width = max(width, margin+int(title.width)) + margin
	headings, headingHeight := make([]block, len(g.headings)), 0
	for j, heading := range g.headings {
		room := width - left - j*across
		if next := slices.IndexFunc(g.headings[j+1:], func(h string) bool { return h != "" }); next >= 0 {
			room = (next+1)*across - tileGap
		}
		headings[j] = newBlock(heading, labels, vg.Length(room), 3)
		headingHeight = max(headingHeight, headings[j].height()+tileGap)
	}
	top += headingHeight

	var entries []legendEntry
	if hasMissing {
		entries = append(entries, legendEntry{name: name{label: missingLabel}, thumbs: []plot.Thumbnailer{missingSwatch}})
	}
	notice := noticeOfLetters(to, texts...)
	if hasMissing || notice != "" {
		width = max(width, minFooterWidth)
	}
	foot := newFooter(entries, notice, width)

	drawGrid := func(c draw.Canvas) {
		write := func(b block, x, y int, xAlign text.XAlignment, yAlign text.YAlignment) {
			b.placed(vg.Point{X: vg.Length(x), Y: c.Size().Y - vg.Length(y)}, xAlign, yAlign).draw(c, c.Min)
		}
		write(title, margin, margin, text.XLeft, text.YTop)
		for j, heading := range headings {
			write(heading, left+j*across, top-tileGap, text.XLeft, text.YBottom)
		}
		for i, row := range g.rows {
			write(rowLabels[i], left-margin, top+i*down+down/2, text.XRight, text.YCenter)
			for j, picture := range row.pictures {
				drawPixels(c, part(c, image.Pt(left+j*across, top+i*down), tile).Rectangle, g.tile(picture))
			}
		}
		foot.draw(c)
	}
	size := image.Pt(width, top+len(g.rows)*down+margin+foot.height())
	return scene{size: size, draw: drawGrid, rows: onePanel(size, g.description(columns))}, nil
}

// tile returns a picture with one pixel for each of its own.
func (g *Grid) tile(picture []float64) image.Image {
	gain := 1 / (g.levels[1] - g.levels[0])
	offset := -gain * g.levels[0]
	if g.signed {
		peak := 1e-30
		for _, v := range picture {
			if isFinite(v) {
				peak = max(peak, math.Abs(v))
			}
		}
		offset, gain = 0.5, 0.5/peak
	}
	tile := image.NewRGBA(image.Rect(0, 0, g.shape.Width, g.shape.Height))
	channels := len(picture) / (g.shape.Height * g.shape.Width)
	for i := range g.shape.Height * g.shape.Width {
		pixel, colour := picture[i*channels:][:channels], missingColour
		if !slices.ContainsFunc(pixel, func(v float64) bool { return !isFinite(v) }) {
			level := func(c int) uint8 { return uint8(255*min(max(offset+gain*pixel[c%channels], 0), 1) + 0.5) }
			colour = color.RGBA{level(0), level(1), level(2), 0xff}
		}
		tile.SetRGBA(i%g.shape.Width, i/g.shape.Width, colour)
	}
	return tile
}
