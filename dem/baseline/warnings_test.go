package baseline_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/baseline"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// edited returns 500 Gaussian rows of four columns, each changed by edit.
func edited(edit func(i int, row []float64)) *mat.Dense {
	x := array.Normal(rand.New(rand.NewPCG(1, 0)), 1, 500, 4).Matrix()
	for i := range 500 {
		edit(i, x.RawRowView(i))
	}
	return x
}

// tied gives the first columns of the first rows one value.
func tied(rows, columns int, value float64) *mat.Dense {
	return edited(func(i int, row []float64) {
		if i < rows {
			copy(row, array.Full(value, columns).Values)
		}
	})
}

func TestBadDataIsRefusedOrWarnedOf(t *testing.T) {
	ctx, gaussian := devicetest.Go(t), math.Inf(1)
	for _, c := range []struct {
		want    string
		freedom float64
		x       *mat.Dense
	}{
		{"150 of the 500 rows are identical", 0, tied(150, 4, 0.1)},
		{"150 of the 500 rows are identical", 0, tied(150, 4, 0)},
		{"fix Freedom well above 1.71", 1, tied(150, 4, 0.1)},
		{"one line or plane", 0, tied(400, 2, 0.1)},
		{"one line or plane", 0, tied(400, 2, 0)},
		{"column 0 of the data (counted from 0) has a value 1e+06", gaussian, tied(1, 1, 999999)},
		{"column 2 of the data (counted from 0) is constant", gaussian, edited(func(i int, row []float64) { row[2] = math.Nextafter(0.3, float64(i%2)) })},
		{"only two values", gaussian, edited(func(i int, row []float64) { row[1] = float64(i % 2) })},
		{"is 0 in 60% of the cases", gaussian, tied(300, 1, 0)},
		{"column 3 of the data (counted from 0) is a linear function", gaussian, edited(func(_ int, row []float64) { row[3] = row[0] })},
		{"column 3 of the data (counted from 0) is a linear function", 0, edited(func(_ int, row []float64) { row[3] = row[0] + 1e-5*row[3] })},
		{"overflows", 0, tied(1, 1, 1e200)},
	} {
		m, err := baseline.FitStudentT(ctx, baseline.StudentTConfig{Freedom: c.freedom}, c.x)
		said := fmt.Sprint(err)
		if err == nil {
			path := filepath.Join(t.TempDir(), "model")
			said = fmt.Sprint(m.Save(path), device.Must(device.Must(baseline.Load[baseline.StudentT](path)).LogLikelihood(ctx, c.x)).Warnings)
		}
		if !strings.Contains(said, c.want) {
			t.Errorf("got %q, want %q", said, c.want)
		}
	}
}

func TestSoundDataIsFittedWithNoWarning(t *testing.T) {
	ctx := devicetest.Go(t)
	fit := func(freedom float64, x *mat.Dense) learn.Estimate {
		return device.Must(device.Must(baseline.FitStudentT(ctx, baseline.StudentTConfig{Freedom: freedom}, x)).LogLikelihood(ctx, x))
	}
	plain := fit(0, tied(0, 0, 0))
	inOtherUnits := fit(0, edited(func(_ int, row []float64) { floats.Mul(row, []float64{1e-8, 1e8, 1, 1}) }))
	if math.Abs(inOtherUnits.Value-plain.Value) > 1e-9 {
		t.Errorf("the likelihood is %v, and %v in units of the same volume", plain.Value, inOtherUnits.Value)
	}
	for name, e := range map[string]learn.Estimate{"plain": plain, "a few ties": fit(0, tied(20, 4, 0.1)),
		"many ties at a high ν": fit(10, tied(45, 4, 0.1)), "an outlier under heavy tails": fit(0, tied(1, 1, 999999))} {
		if len(e.Warnings) > 0 || math.Abs(e.Value-plain.Value) > 0.6 {
			t.Errorf("%s: %v with %q, where plain data has %v", name, e, e.Warnings, plain)
		}
	}
}

func TestSVMOnBadData(t *testing.T) {
	ctx, y := devicetest.Go(t), make([]int, 500)
	x := edited(func(i int, row []float64) {
		y[i], row[0], row[1] = i%2, row[0]+float64(8*(i%2)), math.Nextafter(0.3, float64(i%2))
	})
	x.Set(0, 2, 999999)
	svm := device.Must(baseline.FitSVM(ctx, baseline.SVMConfig{}, learn.Labelled{X: x, Labels: y}))
	accuracy := device.Must(svm.Accuracy(ctx, x, y))
	if accuracy.Value < 0.99 || math.Abs(svm.Weights.At(1, 0)) > 1e-6 || !strings.Contains(fmt.Sprint(accuracy.Warnings), "column 2") {
		t.Errorf("accuracy %v with %q, and a weight of %v on rounding", accuracy, accuracy.Warnings, svm.Weights.At(1, 0))
	}
}
