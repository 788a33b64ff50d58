package baseline

import (
	"cmp"
	"context"
	"encoding"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// conditional is what every model of p(y|x) has, the SFNN among them.
type conditional interface {
	predict.Model
	encoding.BinaryUnmarshaler
	Save(path string) error
	Export(path string) error
	Warnings() []string
	Columns() *learn.Columns
	Curves() []learn.Curve
	Seconds() float64
	String() string
}

func emptyLike(m conditional) conditional {
	return reflect.New(reflect.TypeOf(m).Elem()).Interface().(conditional)
}

func TestEveryConditionalModel(t *testing.T) {
	data := table(func(_ int, x, noise float64) (float64, float64) { return x, 10 + x + math.Copysign(2, noise) + noise })
	data.Columns = &learn.Columns{X: []learn.Column{{Name: "x"}}, Y: []learn.Column{{Name: "y"}}}
	grid := floats.Span(make([]float64, 601), -20, 40)
	line := learn.Pairs{X: learn.Rows(data.X, make([]int, len(grid))...), Y: mat.NewDense(len(grid), 1, grid)}
	for name, fit := range fitters {
		t.Run(name, func(t *testing.T) {
			ctx := devicetest.Go(t)
			m := device.Must(fit(ctx, 20, learn.Optimizer{}, data)).(conditional)
			logDensities := device.Must(m.LogProb(ctx, line)).Cases

			// Its density sums to 1, and its prediction and its samples have that density.
			mixture := device.Must(m.Predict(ctx, line.Head(1).X)).Cases[0]
			samples, mass := device.Must(m.Sample(ctx, line.X, 1)).RawMatrix().Data, 0.0
			floats.Argsort(samples, make([]int, len(samples)))
			for i, y := range grid {
				mass += 0.1 * math.Exp(logDensities[i])
				if got := mixture.LogProb([]float64{y}); logDensities[i] > -20 && math.Abs(got-logDensities[i]) > 2e-3 {
					t.Fatalf("at %v it predicts the log density %v, and scores %v", y, got, logDensities[i])
				}
				if share := stat.CDF(y+0.05, stat.Empirical, samples, nil); math.Abs(share-mass) > 0.08 {
					t.Fatalf("%v of the samples lie under %v, and %v of the mass", share, y, mass)
				}
			}
			if math.Abs(mass-1) > 0.01 {
				t.Errorf("the density sums to %v", mass)
			}

			// It comes back whole from its file.
			path, loaded := filepath.Join(t.TempDir(), "model"), emptyLike(m)
			if err := cmp.Or(m.Save(path), modelfile.Load(path, loaded), m.Export(path+".npz")); err != nil {
				t.Fatal(err)
			}
			if !floats.Equal(device.Must(loaded.LogProb(ctx, line)).Cases, logDensities) || loaded.String() != m.String() || loaded.Seconds() != m.Seconds() ||
				!reflect.DeepEqual(loaded.Columns(), data.Columns) || !reflect.DeepEqual(loaded.Curves(), m.Curves()) || !reflect.DeepEqual(settingsOf(loaded), settingsOf(m)) {
				t.Errorf("%v came back as %v", m, loaded)
			}

			// Bad input, and an empty model, give errors that say so.
			empty, wide := emptyLike(m), mat.NewDense(1, 2, nil)
			for want, errs := range map[string][]error{
				"needs 1 columns": {errorOf(m.Sample(ctx, wide, 0)), errorOf(m.Predict(ctx, wide)), errorOf(m.LogProb(ctx, learn.Pairs{X: wide, Y: wide}))},
				"model is empty": {errorOf(empty.Sample(ctx, wide, 0)), errorOf(empty.Predict(ctx, wide)), errorOf(empty.LogProb(ctx, line)),
					empty.Save(path), empty.Export(path)},
				"is empty": {errorOf(fit(ctx, 1, learn.Optimizer{}, learn.Pairs{}))},
			} {
				for i, err := range errs {
					if err == nil || !strings.Contains(err.Error(), want) {
						t.Errorf("call %d gave %v, want %q", i, err, want)
					}
				}
			}
		})
	}
}

func TestPredictionsOfSeveralOutputsHaveTheModelsDensity(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for name, fit := range fitters {
			if device.From(ctx).Kind != "go" && name != "MDN" {
				continue
			}
			m, test := device.Must(fit(ctx, 20, learn.Optimizer{}, subjects(30, 1))), subjects(2, 2)
			var got []float64
			for i, mixture := range device.Must(m.Predict(ctx, test.X)).Cases {
				got = append(got, mixture.LogProb(test.Y.RawRowView(i)))
			}
			if want := device.Must(m.LogProb(ctx, test)).Cases; !floats.EqualApprox(got, want, 1e-4) {
				t.Errorf("%s predicts the log densities %v, and scores %v", name, got, want)
			}
		}
	})
}

// settingsOf calls the model's Settings, whose type is its own.
func settingsOf(m any) any {
	out := reflect.ValueOf(m).MethodByName("Settings").Call(nil)
	if !out[1].IsNil() {
		panic(out[1].Interface())
	}
	return out[0].Interface()
}
