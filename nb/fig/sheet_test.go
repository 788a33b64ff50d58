package fig

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/manymodes/manymodes/learn"
)

// laidOut returns a sheet's frames, lined up in panels of the usual size.
func laidOut(t *testing.T, s *Sheet) []*frame {
	t.Helper()
	frames, _, err := s.frames()
	if rows := (len(s.plots)-1)/s.columns + 1; err == nil {
		err = lineUp(frames, s.columns, rows, bounds(image.Pt(s.columns*plotWidth, rows*plotHeight)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return frames
}

// recorded returns what drawing a figure for a file does.
func recorded(f Figure) []recorder.Action {
	var canvas recorder.Canvas
	must(0, must(sceneOf(f, asSVG)).drawOn(&canvas, asSVG, dotsPerInch))
	return canvas.Actions
}

func written(f Figure) (texts []string) {
	for _, action := range recorded(f) {
		if fill, ok := action.(*recorder.FillString); ok {
			texts = append(texts, fill.String)
		}
	}
	return texts
}

var unit = []float64{0, 1}

func TestPanelsLineUpAndShareTheirAxes(t *testing.T) {
	wide := New("A title\nof two lines", "x", "y").Line("", unit, []float64{-123456, 0})
	plots := []*Plot{wide, New("", "x", "y").Line("", unit, unit), New("", "x", "z").Line("", []float64{5, 9}, unit), nil}
	frames := laidOut(t, Subplots(2, plots...).ShareX(EachColumn).ShareY(EachRow))
	a, b, c := frames[0], frames[1], frames[2]
	if a.area.Min.Y != b.area.Min.Y || a.area.Min.X != c.area.Min.X || a.area.Size() != b.area.Size() || a.area.Size() != c.area.Size() {
		t.Errorf("the areas are %v, %v and %v", a.area, b.area, c.area)
	}
	if a.drawn.Y.Min != b.drawn.Y.Min || a.drawn.Y.Max < 1 || c.drawn.Y.Min < -1 || a.drawn.X.Max < 9 || c.drawn.X.Min > 0 || b.drawn.X.Max > 2 {
		t.Error("the ranges are not those of each row and column")
	}
	if got := []bool{a.x.unlabelled, b.x.unlabelled, c.x.unlabelled, a.y.unlabelled, b.y.unlabelled}; !slices.Equal(got, []bool{true, false, false, false, true}) || b.y.label != "" {
		t.Errorf("the hidden labels are %v", got)
	}
	if alone := laidOut(t, Subplots(1, plots[1]))[0]; alone.drawn.Y.Min < -1 || alone.y.label != "y" {
		t.Error("sharing has changed a plot")
	}
}

func TestALabelHasOneStyleAndOneEntryInAllPanels(t *testing.T) {
	left := New("", "", "").Line("a", unit, unit).Band("", unit, unit, unit).Line("b", unit, unit).Style(Style{Line: Dotted})
	right := New("", "", "").Line("b", unit, unit).Line("c", unit, unit).Style(Style{Colour: RGB(0x123456)}).Line("a", unit, unit)
	_, legend, _ := Subplots(2, left, right).frames()
	pens := pensOf([]*Plot{left, right})
	want := []pen{{Vermilion, Dotted, 0, Plus, 1}, {color.NRGBA{0x12, 0x34, 0x56, 0xff}, 0, 0, Triangle, 1}, {Blue, 0, 0, Circle, 1}}
	if len(legend) != 3 || !slices.Equal(pens[right], want) || !slices.Equal(pens[left], []pen{want[2], want[0]}) {
		t.Errorf("%d entries have the pens %v", len(legend), pens)
	}
}

func TestAStyleChangesOnlyWhatItNames(t *testing.T) {
	plotters := func(p *Plot) []any {
		return []any{laidOut(t, Subplots(1, p))[0].plotters[1], len(laidOut(t, Subplots(1, p))[0].plotters) - 1}
	}
	got := plotters(New("", "", "").Line("", unit, unit).Style(Style{Line: Dashed}).Style(Style{Weight: 2, Marker: Square}))
	if line := got[0].(*plotter.Line); line.Color != Blue || line.Width != 3.6 || !slices.Equal(line.Dashes, []vg.Length{10, 6}) || got[1] != 2 {
		t.Errorf("the line is %+v, of %v plotters", line.LineStyle, got[1])
	}
	got = plotters(New("", "", "").Line("", unit, unit).Style(Style{Line: NoLine, Marker: Cross}))
	if dots := got[0].(*plotter.Scatter); dots.Shape != (draw.CrossGlyph{}) || got[1] != 1 {
		t.Errorf("the points are %+v, of %v plotters", dots.GlyphStyle, got[1])
	}
}

func TestAFigureHasTheInchesAndTheFontAskedFor(t *testing.T) {
	p := New("", "steps", "").Points("a", []float64{3}, []float64{7}).XRange(0, 10).YRange(0, 10)
	sheet := Subplots(2, New("", "", ""), p).Inches(7, 2.25).FontSize(8)
	if file := string(saved(t, "a.pdf", sheet, 0)); !strings.Contains(file, "/MediaBox [0 0 504.00 162.00]") {
		t.Error("the page is not 7 by 2.25 inches")
	}
	for _, action := range recorded(sheet) {
		if fill, ok := action.(*recorder.FillString); ok && fill.String == "steps" && math.Abs(float64(fill.Font.Size)-8) > 0.02 {
			t.Errorf("the label has %v points", fill.Font.Size)
		}
	}
	if file := string(must(encode(blackOverWhite(), asPDF, SaveOptions{Width: 3.5}))); !strings.Contains(file, "/MediaBox [0 0 252.00 ") {
		t.Error("the grid is not 3.5 inches wide")
	}
	for width, f := range map[int]Figure{819: sheet, 440: p.FontSize(20)} {
		picture := must(f.Image())
		px, py := centreOf(picture.(*image.RGBA).SubImage(image.Rect(0, 0, width, picture.Bounds().Dy()-30)), Blue)
		if x, y, _ := At(f, px, py); picture.Bounds().Dx() != width || math.Hypot(x-3, y-7) > 0.05 {
			t.Errorf("the point (3, 7) is read as (%v, %v), in %v", x, y, picture.Bounds())
		}
	}
}

func TestNoLabelIsCutOrOverlapsAtAColumnsWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("test log-likelihood of the held-out cases (nats) stochastic units in each hybrid layer σ² wake-sleep")
	label := func(most int) (text string) {
		for {
			word := words[random.IntN(len(words))]
			if len(text)+len(word) > most {
				return strings.TrimSpace(text)
			}
			text += " " + word
		}
	}
	letters := func(texts ...string) string { return strings.ReplaceAll(strings.Join(texts, ""), " ", "") }
	for trial := range 30 {
		columns := 1 + trial%2*2
		var plots []*Plot
		var all []string
		for range columns {
			texts := []string{label(60), label(60), label(60), label(90), label(20), label(20), label(20)}
			p := New(texts[0], texts[1], texts[2]).Line(texts[3], unit, []float64{0, math.Pow10(random.IntN(9) - 4)})
			if trial%3 == 0 {
				p.XCategories(texts[4:]...)
				all = append(all, texts[4:]...)
			}
			plots, all = append(plots, p), append(all, texts[:4]...)
		}
		sheet := Subplots(columns, plots...).Inches([]float64{3.25, 7}[trial%2], 3.25)
		page := letters(written(sheet)...)
		for _, text := range all {
			if !strings.Contains(page, letters(text)) {
				t.Errorf("%q is not written whole", text)
			}
		}
		frames, _, _ := sheet.frames()
		whole := bounds(times(sheet.page.points, 1/sheet.page.zoom()))
		must(0, lineUp(frames, columns, 1, whole))
		var boxes []vg.Rectangle
		for _, f := range frames {
			boxes = append(boxes, f.area)
			for _, b := range f.trim.blocks {
				box := b.box().Add(f.area.Min)
				meets := func(o vg.Rectangle) bool {
					return min(box.Max.X, o.Max.X)-max(box.Min.X, o.Min.X) > 1 && min(box.Max.Y, o.Max.Y)-max(box.Min.Y, o.Min.Y) > 1
				}
				if box.Min.X < 0 || box.Min.Y < 0 || box.Max.X > whole.Max.X || box.Max.Y > whole.Max.Y || slices.ContainsFunc(boxes, meets) {
					t.Errorf("trial %d: %q at %v is off the page, or over something else", trial, b.label, box)
				}
				boxes = append(boxes, box)
			}
		}
	}
}

func TestTicksAndCategoriesAreAsGiven(t *testing.T) {
	y := []learn.Estimate{{Value: 1}, {Value: 2}}
	p := New("", "", "").Estimates("", unit, y).Estimates("", unit, y).XCategories("EM", "VIMCO").YTicks([]float64{2.5, 0.125})
	if got := written(p); !slices.Equal(got, []string{"EM", "VIMCO", "0.125", "2.5"}) {
		t.Errorf("the labels are %q", got)
	}
	var places []float64
	for _, one := range laidOut(t, Subplots(1, p))[0].plotters {
		if _, joined := one.(*plotter.Line); joined {
			t.Error("categories are joined by a line")
		} else if dots, ok := one.(*plotter.Scatter); ok {
			places = append(places, dots.XYs[0].X)
		}
	}
	if !slices.Equal(places, []float64{-0.1, 0.1}) {
		t.Errorf("the series stand at %v", places)
	}
}

func TestMistakesOfLayoutAreNamed(t *testing.T) {
	plain := func() *Plot { return New("", "", "") }
	for want, f := range map[string]Figure{
		"at least one of each": Subplots(0, plain()),
		"other ticks":          Subplots(2, plain().XCategories("a"), plain().XCategories("b")).ShareX(AllPanels),
		"from 0.5 to 50":       plain().Inches(504, 200),
		"from 4 to 72":         Subplots(1, plain()).FontSize(math.NaN()),
		"does not fit":         New(strings.Repeat("long ", 80), "", "").Inches(3, 2),
		"no room for the data": New("a", "b", "c").Inches(1, 0.5).FontSize(12),
		"side by side":         plain().XCategories(slices.Repeat([]string{"name"}, 80)...),
		"a label for each":     plain().XTicks(unit, "a"),
		"values that differ":   plain().YTicks([]float64{1, 1}),
		"no series to style":   plain().Style(Style{}),
		"Weight from":          plain().Line("", unit, unit).Style(Style{Weight: -1}),
		"the levels are":       blackOverWhite().Levels(1, 1),
	} {
		if _, err := f.Image(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
