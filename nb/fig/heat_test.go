package fig

import (
	"image/color"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// ridge returns a heat map that is 1 at x = 100, but for the given values at its first nodes.
func ridge(x []float64, first ...float64) *Plot {
	y := Span(0, 1, 3)
	values := Col(Mesh(x, y), 0)
	for i, v := range values {
		values[i] = math.Exp(-math.Pow(math.Log(v/100), 2))
	}
	copy(values, first)
	return New("", "", "").Heat("", x, y, values)
}

func TestARidgeIsDrawnWhereItLies(t *testing.T) {
	for name, p := range map[string]*Plot{
		"log axis": ridge(Span(1, 1000, 1000)).LogX(), "log mesh": ridge([]float64{1, 10, 100, 1000}).LogX(),
		"uneven": ridge([]float64{1, 80, 100, 120, 300}), "falling": ridge([]float64{300, 120, 100, 80, 1}),
		"with gaps": ridge([]float64{1, 80, 100, 120, 300}, math.NaN(), math.Inf(1)),
	} {
		picture := must(p.Image())
		darkest, first, last := uint8(255), 0, 0
		for px := 60; px < 420; px++ {
			if red := at(picture, px, 60).R; red < darkest {
				darkest, first, last = red, px, px
			} else if red == darkest {
				last = px
			}
		}
		if x, _, _ := At(p, float64(first+last+1)/2, 60); math.Abs(x-100) > 3 || darkest > 20 {
			t.Errorf("%s: the darkest red is %d, at x = %v", name, darkest, x)
		}
	}
}

func TestGapsAreMarkedAndLeaveTheRest(t *testing.T) {
	for _, gap := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		p := ridge([]float64{1, 100, 200}, gap)
		if got := at(drawn(t, p), 50, 280); got != missingColour {
			t.Errorf("%v in a heat map is drawn as %v", gap, got)
		}
		picture := drawn(t, NewGrid("", learn.Shape{Height: 1, Width: 3}).Zoom(1).Signed().Row("", mat.NewDense(1, 3, []float64{-2, gap, 2})))
		for i, want := range []color.RGBA{{0, 0, 0, 255}, missingColour, {255, 255, 255, 255}} {
			if got := at(picture, margin+i, margin); got != want {
				t.Errorf("beside %v, pixel %d is %v, want %v", gap, i, got, want)
			}
		}
	}
}

func TestBandsDarkenWhereTheyNest(t *testing.T) {
	x, nan := []float64{3, 0, 1, 2, 4}, math.NaN()
	level := func(v float64) []float64 { return []float64{v, v, v, nan, v} }
	p := New("", "", "").Band("", x, level(-2), level(2)).Band("", x, level(-1), level(1))
	picture, locate, checked := must(p.Image()), must(p.scene(asPNG)).at, 0
	for px := 0; px < 440; px += 7 {
		for py := 0; py < 320; py += 7 {
			u, v, ok := locate(float64(px)+0.5, float64(py)+0.5)
			if !ok || math.Abs(u-math.Round(u)) < 0.1 || math.Abs(v-math.Round(v)) < 0.1 {
				continue
			}
			coats := math.Ceil(2 - math.Abs(v))
			if 1 < u && u < 3 || u < 0 || u > 4 {
				coats = 0
			}
			if checked++; math.Abs(float64(at(picture, px, py).R)-255*math.Pow(1-0x38/255.0, coats)) > 3 {
				t.Fatalf("(%v, %v) is %v, and should have %v coats", u, v, at(picture, px, py), coats)
			}
		}
	}
	if checked < 500 {
		t.Errorf("only %d pixels lie within the axes", checked)
	}
}

func BenchmarkPNG(b *testing.B) {
	x := Span(0, 1, 100)
	p := New("A title", "x", "y").Heat("F", x, x, Col(Mesh(x, x), 0)).Line("line", x, x)
	for b.Loop() {
		must(PNG(p))
	}
}
