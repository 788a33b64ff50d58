package baseline

import (
	"context"
	"encoding"
	"os"
	"runtime"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/device/devicetest"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

type trained interface {
	encoding.BinaryMarshaler
	Sample(context.Context, *mat.Dense, uint64) (*mat.Dense, error)
}

// pinnedFits cover each training graph. testdata/format1.checkpoints holds what release 2af74a1 made of them.
// They have Columns, as Select gives, which must change nothing even where y is 0 or 1.
func pinnedFits() map[string]func(context.Context) (trained, error) {
	data, held := subjects(4, 1), subjects(2, 2)
	binary := learn.Pairs{X: data.X, Y: array.Zeros(data.Len(), 2).Matrix()}
	binary.Y.Apply(func(i, j int, _ float64) float64 { return float64((i >> j) & 1) }, binary.Y)
	for _, p := range []*learn.Pairs{&data, &held, &binary} {
		p.Columns = &learn.Columns{X: make([]learn.Column, p.X.RawMatrix().Cols), Y: make([]learn.Column, p.Y.RawMatrix().Cols)}
	}
	net := func(cfg sfnn.Config, data learn.Pairs) func(context.Context) (trained, error) {
		if cfg.Steps, cfg.Batch, cfg.Samples, cfg.Recognition = 3, 4, 3, 2; cfg.Hidden == nil {
			cfg.Hidden, cfg.Stochastic = []int{2, 3, 3, 2}, []int{0, 2, 1, 0}
		}
		return func(ctx context.Context) (trained, error) { return sfnn.Fit(ctx, cfg, data) }
	}
	return map[string]func(context.Context) (trained, error){
		"EM":         net(sfnn.Config{Validation: held, Snapshots: 1}, data),
		"VIMCO":      net(sfnn.Config{Estimator: sfnn.VIMCO, Output: sfnn.Bernoulli, Validation: binary}, binary),
		"through":    net(sfnn.Config{Estimator: sfnn.StraightThrough, SigmoidMean: true, InitialDeviation: 0.1}, binary),
		"Gumbel":     net(sfnn.Config{Estimator: sfnn.Gumbel, Hidden: []int{2, 5}, Stochastic: []int{2, 2}, Skip: true}, data),
		"wake-sleep": net(sfnn.Config{Estimator: sfnn.WakeSleep, Output: sfnn.StudentT, Validation: held}, data),
		"MLP":        net(sfnn.Config{Hidden: []int{2}, Stochastic: []int{0}, Validation: held}, data),
		"MDN": func(ctx context.Context) (trained, error) {
			return FitMDN(ctx, MDNConfig{Hidden: []int{2, 2}, Components: 2, Steps: 3, Validation: held}, data)
		},
		"C-GRBM": func(ctx context.Context) (trained, error) {
			return FitCGRBM(ctx, CGRBMConfig{Hidden: 1, GibbsSteps: 2, Sparsity: 0.2, Steps: 3}, data)
		},
	}
}

func TestCheckpointsOfFormat1AreFoundAndTrainingStillAgreesWithThem(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("a checkpoint is named by its data, which other processors round differently")
	}
	ctx, dir, x := devicetest.Go(t), t.TempDir(), subjects(1, 3).X
	if err := os.CopyFS(dir, os.DirFS("testdata/format1.checkpoints")); err != nil {
		t.Fatal(err)
	}
	for name, fit := range pinnedFits() {
		before := device.Compilations()
		stored := device.Must(fit(store.WithDir(ctx, dir)))
		if device.Compilations() != before {
			t.Errorf("%s trained again, so its graph is not the one that the checkpoint was made with", name)
		}
		got, want := device.Must(device.Must(fit(ctx)).Sample(ctx, x, 1)), device.Must(stored.Sample(ctx, x, 1))
		if !floats.EqualApprox(got.RawMatrix().Data, want.RawMatrix().Data, 1e-5) {
			t.Errorf("%s draws %v, and the stored one %v", name, got.RawMatrix().Data, want.RawMatrix().Data)
		}
	}
}
