package fig

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	plotWidth, plotHeight = 440, 320
	maxSheetWidth         = 720 // unless asked for, since a notebook's page is little wider
	minPanelHeight        = 200
)

func (s *Sheet) scene(to format) (scene, error) {
	frames, legend, err := s.frames()
	if err != nil {
		return scene{}, err
	}
	var labels, descriptions []string
	for _, entry := range legend {
		labels = append(labels, entry.label)
	}
	shows := listed("It shows", labels)
	for _, f := range frames {
		labels, descriptions = append(labels, f.labels()...), append(descriptions, f.description())
	}
	columns, rows := min(s.columns, len(s.plots)), (len(s.plots)-1)/s.columns+1
	size, zoom := s.askedSize(columns), s.page.zoom()
	inner := times(size, 1/zoom)
	foot := newFooter(legend, noticeOfLetters(to, labels...), inner.X)
	if !s.page.inInches() || size.Y == 0 {
		inner.Y = cmp.Or(inner.Y, s.usualHeight(inner.X, columns, rows)) + foot.height()
		size.Y = times(inner, zoom).Y
	}
	panels := bounds(inner)
	panels.Min.Y = vg.Length(foot.height())
	if err := lineUp(frames, columns, rows, panels); err != nil {
		return scene{}, err
	}
	if s.page.inInches() {
		if err := checkWhole(frames, foot); err != nil {
			return scene{}, err
		}
	}

	out := scene{size: inner, rows: onePanel(inner, strings.Join(descriptions, " ")+shows)}
	out.draw = func(c draw.Canvas) {
		c.SetColor(color.White)
		c.Fill(c.Path())
		for _, f := range frames {
			f.draw(c)
		}
		foot.draw(c)
	}
	out.at = func(px, py float64) (x, y float64, ok bool) {
		for i := 0; i < len(frames) && !ok; i++ {
			x, y, ok = frames[i].at(vg.Point{X: vg.Length(px), Y: vg.Length(float64(inner.Y) - py)})
		}
		return x, y, ok
	}
	if s.page.inInches() && to == onScreen {
		return out, nil
	}
	return out.zoomed(size), nil
}

// askedSize has a height of zero if that is left open.
func (s *Sheet) askedSize(columns int) image.Point {
	return cmp.Or(s.page.points, s.page.pixels, image.Pt(min(columns*plotWidth, maxSheetWidth), 0))
}

func (s *Sheet) usualHeight(width, columns, rows int) int {
	if s.aspect > 0 {
		return int(s.aspect * float64(width*rows/columns))
	}
	return rows * max(width/columns*plotHeight/plotWidth, minPanelHeight)
}

// lineUp gives all the frames areas of one size, in rows and columns that fill the rectangle. Labels
// wrap to the area, and the area is what the labels leave, so it widens the insets until they suffice.
func lineUp(frames []*frame, columns, rows int, whole vg.Rectangle) error {
	share := vg.Point{X: whole.Size().X / vg.Length(columns), Y: whole.Size().Y / vg.Length(rows)}
	left, right, bottom, top := make([]vg.Length, columns), make([]vg.Length, columns), make([]vg.Length, rows), make([]vg.Length, rows)
	sum := func(lists ...[]vg.Length) (total vg.Length) {
		for _, l := range slices.Concat(lists...) {
			total += l
		}
		return total
	}
	for used := vg.Length(-1); used != sum(left, right, bottom, top); {
		used = sum(left, right, bottom, top)
		// Whole pixels keep lines and heat maps sharp.
		size := vg.Point{X: vg.Length(int(whole.Size().X-sum(left, right)) / columns), Y: vg.Length(int(whole.Size().Y-sum(bottom, top)) / rows)}
		if size.X < 10 || size.Y < 10 {
			return frames[0].blame(errors.New("the labels leave no room for the data: make the figure larger, or the font smaller"))
		}
		for _, f := range frames {
			i, j := f.row, f.column
			corner := vg.Point{X: whole.Min.X + sum(left[:j+1], right[:j]) + vg.Length(j)*size.X, Y: whole.Max.Y - sum(top[:i+1], bottom[:i]) - vg.Length(i+1)*size.Y}
			f.area, f.inset = vg.Rectangle{Min: corner, Max: corner.Add(size)}, inset{left[j], right[j], bottom[i], top[i]}
		}
		for _, f := range frames {
			need, err := f.layOut(share)
			if err != nil {
				return f.blame(err)
			}
			i, j := f.row, f.column
			left[j], right[j], bottom[i], top[i] = max(left[j], need.left), max(right[j], need.right), max(bottom[i], need.bottom), max(top[i], need.top)
		}
	}
	return nil
}

// checkWhole refuses a label that has been cut, which a figure for print must not have.
func checkWhole(frames []*frame, foot footer) error {
	blocks := foot.labels()
	for _, f := range frames {
		blocks = append(blocks, f.trim.blocks...)
	}
	if i := slices.IndexFunc(blocks, func(b block) bool { return b.cut }); i >= 0 {
		return fmt.Errorf("the label %.60q does not fit: shorten it, make the figure larger, or make the font smaller", blocks[i].label)
	}
	return nil
}
