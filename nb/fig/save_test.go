package fig

import (
	"bytes"
	"encoding/xml"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/manymodes/manymodes/learn"
)

func saved(t *testing.T, name string, f Figure, dpi int) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new", name)
	must(0, Save(path, f, SaveOptions{DPI: dpi}))
	return must(os.ReadFile(path))
}

func blackOverWhite() *Grid {
	return NewGrid("", learn.Shape{Height: 2, Width: 1}).Zoom(10).Row("", mat.NewDense(1, 2, []float64{0, 1}))
}

func TestAPNGHasTheChosenResolution(t *testing.T) {
	f := Beside(blackOverWhite(), New("", "", "").Points("", []float64{1}, []float64{2}))
	screen, file := must(f.Image()), saved(t, "a.PNG", f, 216)
	picture := must(png.Decode(bytes.NewReader(file)))
	x, y := centreOf(screen, okabeIto[0])
	if picture.Bounds().Size() != screen.Bounds().Size().Mul(3) || at(picture, int(3*x), int(3*y)) != color.RGBA(okabeIto[0]) {
		t.Errorf("%v is not %v three times over", picture.Bounds(), screen.Bounds())
	}
	if edge := 3 * (margin + 10); at(picture, 30, edge-1).R != 0 || at(picture, 30, edge).R != 255 {
		t.Error("a picture's pixels are blurred or moved")
	}
	if !bytes.Contains(file, []byte("pHYs\x00\x00\x21\x38")) { // 8,504 dots a metre
		t.Error("the resolution is not recorded")
	}
}

func TestAnSVGKeepsTextAsText(t *testing.T) {
	f := Stack(WithAlt(New("<b>σ & τ</b>", "", ""), "An <empty> plot."), WithAlt(blackOverWhite(), "Two squares."), New("", "", ""))
	var file struct {
		Title  string     `xml:"title"`
		Texts  []string   `xml:"g>text"`
		Images []struct{} `xml:"g>image"`
	}
	must(0, xml.Unmarshal(saved(t, "a.svg", f, 0), &file))
	if file.Title != "An <empty> plot. Two squares." || !slices.Contains(file.Texts, "<b>σ & τ</b>") || len(file.Images) != 1 {
		t.Errorf("the file has %+v", file)
	}
}

func TestAPDFIsAPageOfTheFiguresSize(t *testing.T) {
	file := string(saved(t, "a.pdf", Stack(New("σ²", "x", "").Band("", Span(0, 1, 2), Span(0, 1, 2), Span(1, 2, 2)), ridge([]float64{1, 100})), 0))
	for _, want := range []string{"%PDF-", "/MediaBox [0 0 440.00 640.00]", "/Subtype /Image", "/ca 0.220", "%%EOF"} {
		if !strings.Contains(file, want) {
			t.Errorf("the file lacks %q", want)
		}
	}
	var canvas recorder.Canvas
	drawPixels(draw.Canvas{Canvas: surface{&canvas, asPDF, 1, 1}}, bounds(image.Pt(1, 2)), blackOverWhite().tile([]float64{0, 1}))
	if at(canvas.Actions[0].(*recorder.DrawImage).Image, 0, 0).R != 255 {
		t.Error("the picture is not turned over for gonum to turn back")
	}
}

func TestAFailedSaveNamesTheCauseAndKeepsTheOldFile(t *testing.T) {
	folder, good := t.TempDir(), New("", "", "")
	for _, c := range []struct {
		name, cause string
		f           Figure
		dpi         int
	}{
		{"a.jpg", ".pdf, .svg or .png", good, 0}, {"a.png", "from 10 to 1918", good, 5000}, {"a.png", "DPI is -1", good, -1},
		{"a.pdf", "lower first", New("", "", "").XRange(1, 0), 0}, {"a.svg", "nil", WithAlt(nil, "a"), 0},
	} {
		path := filepath.Join(folder, c.name)
		must(0, os.WriteFile(path, []byte("old"), 0o644))
		if err := Save(path, c.f, SaveOptions{DPI: c.dpi}); err == nil || !strings.Contains(err.Error(), c.cause) || string(must(os.ReadFile(path))) != "old" {
			t.Errorf("%s: got %v, want an error with %q", c.name, err, c.cause)
		}
	}
}
