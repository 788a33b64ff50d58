package fig

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func drawn(t *testing.T, f Figure) image.Image {
	t.Helper()
	file, err := PNG(f)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func at(picture image.Image, x, y int) color.RGBA {
	return color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA)
}

func TestGridKeepsEveryColourOfAPhotograph(t *testing.T) {
	const side = 60
	rng, pixels := rand.New(rand.NewPCG(1, 1)), mat.NewDense(1, side*side*3, nil)
	pixels.Apply(func(int, int, float64) float64 { return float64(rng.IntN(256)) / 255 }, pixels)
	picture := drawn(t, NewGrid("", learn.Shape{Height: side, Width: side, Channels: 3}).Zoom(2).Row("", pixels))
	for i := range side * side {
		level := func(c int) uint8 { return uint8(math.Round(255 * pixels.At(0, 3*i+c))) }
		if got, want := at(picture, margin+2*(i%side)+1, margin+2*(i/side)), (color.RGBA{level(0), level(1), level(2), 255}); got != want {
			t.Fatalf("pixel %d is %v, want %v", i, got, want)
		}
	}
}

func TestHeatIsDarkWhereValuesAreHigh(t *testing.T) {
	axis := Span(0, 1, 5)
	mesh, values := Mesh(axis, axis), make([]float64, 25)
	for i := range values {
		values[i] = mesh.At(i, 0) + 2*mesh.At(i, 1)
	}
	picture := drawn(t, New("", "x", "y").Size(400, 400).Heat("", axis, axis, values))
	if a, b, c := at(picture, 100, 300).R, at(picture, 340, 300).R, at(picture, 100, 60).R; a <= b || b <= c {
		t.Errorf("brightness is %d at the origin, %d to the right and %d above", a, b, c)
	}
}

func TestAwkwardSeriesStillDraw(t *testing.T) {
	for _, y := range [][]float64{{}, {1}, {0, 0}, {1, math.NaN(), math.Inf(1)}, {1e-30, 2e-30}, {1e12, 1e12 + 1e-3}} {
		if size := drawn(t, Beside(New("", "", "").Line("", y, y), New("", "", "").Points("", y, y))).Bounds().Size(); size != image.Pt(880, 320) {
			t.Errorf("%v was drawn at %v", y, size)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, f := range map[string]Figure{
		"only positive":     New("", "", "").Line("", []float64{0, 1}, []float64{0, 1}).LogY(),
		"the lower first":   New("", "", "").XRange(2, 1),
		"for each row of":   Stack(New("", "", "").Heat("", Span(0, 1, 2), Span(0, 1, 2), nil)),
		"needs 4":           NewGrid("", learn.Shape{Height: 2, Width: 2}).Row("", mat.NewDense(1, 3, nil)),
		"one figure or mor": Beside(),
		"rise or fall":      New("", "", "").Heat("", []float64{0, 2, 1}, Span(0, 1, 2), make([]float64, 6)),
		"1 of high":         New("", "", "").Band("", nil, nil, []float64{1}),
		"cannot divide":     New("", "", "").Line("", Span(0, 1, 2), []float64{-1e308, 1e308}),
	} {
		if _, err := f.Image(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func Example() {
	x := Span(0, 3, 4)
	picture, err := New("Squares", "x", "y").Size(300, 200).Line("x²", x, []float64{0, 1, 4, 9}).Reference("x", x, x).Image()
	fmt.Println(picture.Bounds().Size(), err)
	// Output: (300,218) <nil>
}

func TestLevelsStretchTheGreyScale(t *testing.T) {
	tile := NewGrid("", learn.Shape{Height: 1, Width: 4}).Levels(0.2, 0.6).tile([]float64{0.1, 0.2, 0.3, 0.7})
	for x, want := range []uint8{0, 0, 64, 255} {
		if got := at(tile, x, 0).R; got != want {
			t.Errorf("pixel %d is %d, want %d", x, got, want)
		}
	}
}
