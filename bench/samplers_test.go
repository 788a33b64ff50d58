package bench

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"codeberg.org/sbinet/npyio"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

var (
	exchange = flag.String("exchange", "", "the folder in which samples, a SPoT and targets are left for samplers.py")
	draws    = flag.Int("draws", 1000, "of each chain in BenchmarkMixing")
)

// timeCompiled times a call that compiles nothing, by repeating it if it did. It returns the first call's time too.
func timeCompiled(call func() time.Duration) (warm, first time.Duration) {
	before := device.Compilations()
	if first = call(); device.Compilations() == before {
		return first, first
	}
	return call(), first
}

// BenchmarkMixing times ChEES from its start to its last draw. samplers.py counts the effective samples.
func BenchmarkMixing(b *testing.B) {
	if *exchange == "" {
		b.Skip("needs -exchange")
	}
	b.Run("gaussian", func(b *testing.B) {
		deviations := mat.NewDense(1, 100, floats.LogSpan(make([]float64, 100), 0.01, 100))
		timeSampler(b, "gaussian", mcmc.Target{Dim: 100, Params: []*mat.Dense{deviations}, Energy: func(v *Node, p []*Node) *Node {
			return MulScalar(ReduceSum(Square(Div(v, p[0])), 1), 0.5)
		}})
	})
	b.Run("spot", func(b *testing.B) { timeSampler(b, "spot", trainedSPoT(b).Target()) })
}

func timeSampler(b *testing.B, name string, target mcmc.Target) {
	ctx, release := device.SharePrograms(b.Context())
	defer release()
	var chains *mcmc.Chains
	warm, _ := timeCompiled(func() (lastDraw time.Duration) {
		start := time.Now()
		watched := learn.WithProgress(ctx, func(learn.Progress) { lastDraw = time.Since(start) })
		chains = device.Must(mcmc.Sample(watched, target, mcmc.HMC{Chains: 32, Warmup: 200, Draws: *draws, Kernel: mcmc.ChEES{Rescalings: 2, LocalSteps: name == "spot"}, Seed: 1}))
		return lastDraw
	})
	b.Log(chains)
	b.ReportMetric(warm.Seconds(), "seconds")
	b.ReportMetric(float64(chains.Count), "chains")
	file := device.Must(os.Create(filepath.Join(*exchange, name+".npy")))
	if err := errors.Join(npyio.Write(file, chains.Samples), file.Close()); err != nil {
		b.Fatal(err)
	}
}

// trainedSPoT is 63-64-64 on 8×8 patches of the built-in photographs. The peer reads its parameters,
// and checks its own energy against ours.
func trainedSPoT(b *testing.B) *dem.Model {
	photographs, _ := data.Photographs()
	patches := device.Must(photographs.Patches(data.PatchOptions{Size: 8, Count: 50_000, Seed: 1})).Pixels
	whitened := device.Must(device.Must(data.FitWhitener(patches, data.WhitenOptions{Components: 63})).Apply(patches))
	ctx := learn.WithCheckpoints(context.Background(), *exchange)
	model := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Hidden: []int{64, 64}, Plan: "M1-M2-M12", Steps: 1000, Chains: 100, Leapfrogs: 10, Rescalings: 1,
		Stages: map[string]dem.Stage{"M1": {Rate: 0.03}}}), whitened))
	p, point := model.Parameters(), learn.Rows(whitened, 0)
	text := device.Must(json.Marshal(map[string]any{"sigma": p.Sigma, "b": p.B, "alpha": p.Alpha, "biases": p.Biases,
		"weights": [][]float64{p.Weights[0].RawMatrix().Data, p.Weights[1].RawMatrix().Data},
		"point":   point.RawRowView(0), "energy": device.Must(model.FreeEnergy(ctx, point))[0]}))
	if err := os.WriteFile(filepath.Join(*exchange, "spot.json"), text, 0o644); err != nil {
		b.Fatal(err)
	}
	return model
}
