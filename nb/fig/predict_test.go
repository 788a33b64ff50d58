package fig

import (
	"image"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

func TestFanAndCalibrationDrawTheExactValues(t *testing.T) {
	var p predict.Prediction
	for _, mean := range []float64{2, 0} {
		m, err := predict.NewMixture(predict.Components{Weights: []float64{1}, Locations: mat.NewDense(1, 1, []float64{mean}), Scales: mat.NewDense(1, 1, []float64{1})})
		if err != nil {
			t.Fatal(err)
		}
		p.Cases = append(p.Cases, m)
	}
	picture := func(plot *Plot) image.Image {
		img, err := plot.Image()
		if err != nil {
			t.Fatal(err)
		}
		return img
	}
	x := []float64{0, 2}
	at := func(level float64) []float64 {
		z := distuv.UnitNormal.Quantile(level)
		return []float64{z, z + 2}
	}
	byHand := New("", "", "").Band("90%", x, at(0.05), at(0.95)).Band("50%", x, at(0.25), at(0.75)).Line("median", x, x)
	if !reflect.DeepEqual(picture(New("", "", "").Fan([]float64{2, 0}, p, 0)), picture(byHand)) {
		t.Error("the fan is not the Gaussians' quantiles")
	}
	all, half := learn.Mean([]float64{1, 1}), learn.Mean([]float64{1, 0}) // The second y lies between the 60% and 70% intervals' ends.
	byHand = New("", "probability of the central interval", "share of cases within it").XRange(0, 1).YRange(0, 1).
		Reference("calibrated", []float64{0, 1}, []float64{0, 1}).
		Estimates("model", []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95}, []learn.Estimate{half, half, half, half, half, half, all, all, all, all})
	if !reflect.DeepEqual(picture(Calibration("", p, 0, mat.NewDense(2, 1, []float64{2, 1}))), picture(byHand)) {
		t.Error("the calibration is not the cases' coverage")
	}
	if _, err := New("", "", "").Fan(x[:1], p, 0).Image(); err == nil {
		t.Error("a fan was drawn with too few x")
	}
}
