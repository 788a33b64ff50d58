package ensemble_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/baseline"
	"github.com/manymodes/manymodes/sfnn/ensemble"
)

func Example() {
	ctx, train := context.Background(), data.SetA.Draw(1000, 1)
	model, err := ensemble.Fit(ctx, 3, func(ctx context.Context, seed uint64) (*baseline.MDN, error) {
		return baseline.FitMDN(ctx, baseline.PaperMDN(baseline.MDNConfig{Hidden: []int{16}, Components: 3, Steps: 1500, Seed: seed}), train)
	})
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := model.Predict(ctx, mat.NewDense(1, 1, []float64{0.5}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(prediction.Cases[0].Marginal(0).Modes(0.1)), "modes")
	// Output: 3 modes
}

func TestStoredEnsemblesScoreAsTheyDid(t *testing.T) {
	for want, m := range map[float64]learn.LogProber{
		0.493771:  device.Must(ensemble.Load[baseline.Flow]("testdata/flows.model")),
		-0.743739: device.Must(ensemble.Load[sfnn.Model]("testdata/variational.model")),
	} {
		if got := device.Must(m.LogProb(devicetest.Go(t), data.SetA.Draw(20, 2))); math.Abs(got.Value-want) > 1e-4 {
			t.Errorf("a %T scores %v; it scored %v when it was saved", m, got.Value, want)
		}
	}
}

func TestAnEnsembleIsTheMixtureOfItsMembers(t *testing.T) {
	ctx, test, path := devicetest.Go(t), data.SetA.Draw(4, 2), filepath.Join(t.TempDir(), "ensemble")
	var compiled []int64
	fitted := device.Must(ensemble.Fit(ctx, 3, func(ctx context.Context, seed uint64) (*sfnn.Model, error) {
		defer func() { compiled = append(compiled, device.Compilations()) }()
		return sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Hidden: []int{4}, Stochastic: []int{2}, Steps: 3, Seed: seed}), data.SetA.Draw(50, 1))
	}))
	if compiled[2] != compiled[0] {
		t.Errorf("the count of compilations went %v", compiled)
	}
	if err := fitted.Save(path); err != nil {
		t.Fatal(err)
	}
	e := device.Must(ensemble.Load[sfnn.Model](path))
	want := make([]float64, test.Len())
	for _, member := range fitted.Members {
		for i, v := range device.Must(member.LogProb(ctx, test)).Cases {
			want[i] += math.Exp(v) / 3
		}
	}
	mixtures := device.Must(e.Predict(ctx, test.X)).Cases
	for i, score := range device.Must(e.LogProb(ctx, test)).Cases {
		if predicted := mixtures[i].LogProb(test.Y.RawRowView(i)); math.Abs(score-math.Log(want[i])) > 1e-9 || math.Abs(predicted-score) > 1e-3 {
			t.Errorf("case %d scores %v and is predicted at %v, want %v", i, score, predicted, math.Log(want[i]))
		}
	}
	samples := device.Must(e.Sample(ctx, learn.Rows(test.X, make([]int, 5000)...), 1))
	if got, want := learn.Mean(mat.Col(nil, 0, samples)), mixtures[0].Mean()[0]; math.Abs(got.Value-want) > 4*got.StdErr {
		t.Errorf("the samples have the mean %v, want %v", got, want)
	}
	if _, err := ensemble.Load[baseline.MDN](path); err == nil {
		t.Error("SFNNs were loaded as MDNs")
	}
	if _, err := new(ensemble.Model[*sfnn.Model]).LogProb(ctx, test); err == nil {
		t.Error("an empty ensemble gave a score")
	}
}
