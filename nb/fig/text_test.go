package fig

import (
	"image/color"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

func TestLongLabelsLeaveRoomForTheData(t *testing.T) {
	for _, long := range []string{strings.Repeat("wind speed ", 24), strings.Repeat("W", 260), strings.Repeat("a\n", 130)} {
		p := New(long, long, long).Line(long, Span(0, 1, 2), Span(0, 1, 2))
		for _, corner := range [][2]float64{{170, 100}, {400, 200}} {
			if _, _, ok := At(p, corner[0], corner[1]); !ok {
				t.Errorf("with %.12q, the data does not reach %v", long, corner)
			}
		}
		grid := NewGrid(long, learn.Shape{Height: 2, Width: 2}).Headings(long).Row(long, mat.NewDense(1, 4, nil))
		if size := drawn(t, grid).Bounds().Size(); size.X > 700 || size.Y > 200 {
			t.Errorf("with %.12q, a grid of one picture takes %v", long, size)
		}
	}
	style := textStyle(labelSize)
	for lines, want := range map[int]string{1: "one two…", 2: "one two\nthree four"} {
		if got := strings.Join(newBlock("one two three four", style, style.Width("one two…")+2, lines).lines, "\n"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLettersComeFromASystemFontOrAreNoticed(t *testing.T) {
	own := systemFonts
	t.Cleanup(func() { systemFonts = own })
	systemFonts = &fontSearch{list: func() []string { return []string{"testdata/make_font.py", "testdata/square.ttf"} }}

	// The test font's one letter is a square, which lies in the middle of the title's line.
	picture := drawn(t, New("風", "", ""))
	if got := at(picture, 228, 15); got != color.RGBAModel.Convert(ink) || picture.Bounds().Dy() != 320 {
		t.Errorf("the title's middle is %v, and the size %v", got, picture.Bounds())
	}
	for label, want := range map[string]string{"풍속": "U+D48D, that no font", "हवा": "joined", "رياح": "joined", "σ² ≤ v₁ Вору\u200d": ""} {
		if got := noticeOfLetters(asPNG, "x", label); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: the notice is %q, want one with %q", label, got, want)
		}
		if taller := drawn(t, New("", label, "")).Bounds().Dy() > 320; taller != (want != "") {
			t.Errorf("%s: a notice is drawn: %v", label, taller)
		}
		if file := must(encode(New("", label, ""), asSVG, SaveOptions{})); !strings.Contains(string(file), label) || strings.Contains(string(file), "□") {
			t.Errorf("%s is not left to an SVG's viewer", label)
		}
	}
}
