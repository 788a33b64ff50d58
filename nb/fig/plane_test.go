package fig

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestALandscapeIsTheMapOfItsDensity(t *testing.T) {
	axis, points := []float64{-1, 2}, mat.NewDense(2, 2, []float64{0, 1, 0.5, -0.5})
	x, y := []float64{0, 0.5}, []float64{1, -0.5}
	got, err := PNG(Landscape("", axis, []float64{900, 902, math.Inf(1), math.NaN()}).Cloud("a", points).Path("b", points))
	if err != nil {
		t.Fatal(err)
	}
	want, err := PNG(Plane("", -1, 2).Heat("density ÷ its peak", axis, axis, []float64{1, math.Exp(-2), 0, math.NaN()}).Points("a", x, y).Line("b", x, y))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("the pictures differ (%v)", err)
	}
}

func TestAPlaneRefusesWhatIsNotInIt(t *testing.T) {
	for want, plot := range map[string]*Plot{
		"has 3 columns": Plane("", 0, 1).Cloud("", mat.NewDense(1, 3, nil)),
		"no matrix":     Plane("", 0, 1).Path("", (*mat.Dense)(nil)),
		"at least two":  Landscape("", nil, nil),
		"for each row":  Landscape("", []float64{0, 1}, nil),
	} {
		if _, err := plot.Image(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
