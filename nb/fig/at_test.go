package fig

import (
	"image"
	"image/color"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// centreOf returns the middle of the pixels that have exactly this colour.
func centreOf(picture image.Image, colour color.NRGBA) (x, y float64) {
	var n float64
	for j := range picture.Bounds().Dy() {
		for i := range picture.Bounds().Dx() {
			if at(picture, i, j) == color.RGBA(colour) {
				x, y, n = x+float64(i)+0.5, y+float64(j)+0.5, n+1
			}
		}
	}
	return x / n, y / n
}

func TestAtFindsTheDataUnderADrawnPoint(t *testing.T) {
	dot := func() *Plot {
		return New("A title", "x", "y").Reference("ends", []float64{1, 10}, []float64{10, 100}).Points("", []float64{3}, []float64{70})
	}
	grid := NewGrid("", learn.Shape{Height: 2, Width: 2}).Row("", mat.NewDense(1, 4, nil))
	for name, f := range map[string]Figure{
		"automatic": dot(), "fixed": dot().XRange(0, 5).YRange(50, 80), "log": dot().LogX().LogY(),
		"panels": Stack(grid, Beside(New("", "", ""), grid, dot())),
	} {
		picture, err := f.Image()
		if err != nil {
			t.Fatal(err)
		}
		px, py := centreOf(picture, okabeIto[0])
		if x, y, ok := At(f, px, py); !ok || math.Abs(x-3) > 0.03 || math.Abs(y-70) > 0.7 {
			t.Errorf("%s: the point (3, 70) is read as (%v, %v), %v", name, x, y, ok)
		}
		if _, _, ok := At(f, 10, 10); ok {
			t.Errorf("%s: the corner is inside the axes", name)
		}
	}
}
