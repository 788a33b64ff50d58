package sfnn

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// twoLines is y = x ± 2 with noise of deviation 0.2. Its true score is −0.50, and one Gaussian's −2.12.
func twoLines(n int, seed uint64) learn.Pairs {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := learn.Pairs{Name: "two lines", X: mat.NewDense(n, 1, nil), Y: mat.NewDense(n, 1, nil)}
	for i := range n {
		p.X.Set(i, 0, rng.Float64())
		p.Y.Set(i, 0, p.X.At(i, 0)+float64(4*rng.IntN(2)-2)+0.2*rng.NormFloat64())
	}
	return p
}

func smallNet() Config {
	return Paper(Config{Hidden: []int{6, 6}, Stochastic: []int{3, 0}, Samples: 8, Batch: 32, Steps: 800, Optimizer: learn.Optimizer{Rate: 0.03}})
}

func TestEachEstimatorFindsBothModes(t *testing.T) {
	ctx, test := devicetest.Go(t), twoLines(500, 2)
	for e := EM; e <= Exact; e++ {
		cfg := smallNet()
		cfg.Estimator, cfg.Recognition = e, 8
		m := device.Must(Fit(ctx, cfg, twoLines(500, 1)))
		if got := must(m.LogLikelihood(ctx, test, Inference{Exact: true})); got.Value < -1.5 || got.Value > -0.5+4*got.StdErr {
			t.Errorf("%v scores %v", e, got)
		}
		effective := func(how Inference) float64 {
			return stat.Mean(device.Must(m.Posterior(ctx, test, how)).EffectiveSamples, nil)
		}
		if e == WakeSleep && effective(Inference{Samples: 100}) < 1.5*effective(Inference{Samples: 100, FromPrior: true}) {
			t.Error("the recognition network is no better a proposal than the prior")
		}
	}
}

func TestEachActivationFindsBothModes(t *testing.T) {
	ctx := devicetest.Go(t)
	for _, activation := range []learn.Activation{learn.Tanh, learn.ReLU, learn.Swish} {
		cfg := smallNet()
		cfg.Activation = activation
		if got := must(device.Must(Fit(ctx, cfg, twoLines(500, 1))).LogProb(ctx, twoLines(500, 2))); got.Value < -0.8 {
			t.Errorf("%v scores %v", activation, got)
		}
	}
}

func TestBackendsTrainAlike(t *testing.T) {
	cfg := smallNet()
	cfg.Steps, cfg.Validation = 10, twoLines(20, 2)
	xla, plain := device.Must(Fit(devicetest.XLA(t), cfg, twoLines(50, 1))), device.Must(Fit(devicetest.Go(t), cfg, twoLines(50, 1)))
	for i, curve := range xla.Curves() {
		expectNear(t, curve.Name, curve.Values, plain.Curves()[i].Values, 1e-3)
	}
}

func TestAwkwardTargetsGiveFiniteScoresAndWarnings(t *testing.T) {
	constant, outlier := twoLines(100, 1), twoLines(100, 1)
	constant.Y.Apply(func(int, int, float64) float64 { return 0.1 }, constant.Y)
	outlier.Y.Set(7, 0, 1e6)
	for want, p := range map[string]learn.Pairs{"is constant": constant, "from its median": outlier} {
		ctx, cfg := devicetest.Go(t), smallNet()
		cfg.Steps = 100
		got := must(device.Must(Fit(ctx, cfg, p)).LogLikelihood(ctx, p, Inference{Samples: 100}))
		if !strings.Contains(strings.Join(got.Warnings, ""), want) || math.IsInf(got.Value, 0) || math.IsNaN(got.Value) {
			t.Errorf("scored %v with the warnings %q, want one with %q", got, got.Warnings, want)
		}
	}
}

func TestErrorsSayWhatToChange(t *testing.T) {
	ctx, good := devicetest.Go(t), twoLines(20, 1)
	fit := func(cfg Config, p learn.Pairs) error { _, err := Fit(ctx, cfg, p); return err }
	score := func(m *Model, p learn.Pairs, how Inference) error { _, err := m.LogLikelihood(ctx, p, how); return err }
	holed, wide := twoLines(20, 1), randomPairs(Config{}, 20, 2, 1)
	holed.X.Set(3, 0, math.NaN())
	big := randomModel(t, Config{Hidden: []int{30}, Stochastic: []int{21}}, good)
	stopped, stop := context.WithCancel(ctx)
	stop()
	_, interrupted := Fit(stopped, Config{}, good)
	for want, err := range map[string]error{
		"X is empty":                fit(Config{}, learn.Pairs{}),
		"NaN at row 3":              fit(Config{}, holed),
		"20 rows and Y has 5":       fit(Config{}, learn.Pairs{X: good.X, Y: good.Head(5).Y}),
		"0 for none":                fit(Config{Hidden: []int{4}, Stochastic: []int{1, 1}}, good),
		"5 stochastic units of 4":   fit(Config{Hidden: []int{4}, Stochastic: []int{5}}, good),
		"unknown Activation(9)":     fit(Config{Activation: 9}, good),
		"Steps is -1":               fit(Paper(Config{Steps: -1}), good),
		"Samples to 2 or more":      fit(Config{Estimator: VIMCO, Samples: 1}, good),
		"binarise":                  fit(Config{Output: Bernoulli}, good),
		"rescale Y":                 fit(Config{SigmoidMean: true}, good),
		"Skip cannot":               fit(Config{Skip: true}, wide),
		"in Validation":             fit(Config{Validation: wide}, good),
		"will not fit in memory":    fit(Config{Estimator: EM, Samples: 1e9}, good),
		"setting of SGD":            fit(Config{Optimizer: learn.Optimizer{Momentum: 0.9}}, good),
		"lower the learning rate":   fit(Paper(Config{Steps: 200, Batch: 4, Optimizer: learn.Optimizer{Method: learn.SGD, Rate: 1e4}}), good),
		"canceled":                  interrupted,
		"the model needs 1 columns": score(big, wide, Inference{}),
		"takes up to 20":            score(big, good, Inference{Exact: true}),
		"1 for known":               score(big, good, Inference{Known: good.X}),
		"the model is empty":        score(&Model{}, good, Inference{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func storedNet() Config {
	cfg := smallNet()
	cfg.Estimator, cfg.Recognition, cfg.Snapshots, cfg.Validation = WakeSleep, 4, 2, twoLines(50, 3)
	return cfg
}

func TestSaveAndLoadLoseNothing(t *testing.T) {
	cfg, path := storedNet(), filepath.Join(t.TempDir(), "new", "net.model")
	cfg.Steps, cfg.Activation = 6, learn.Swish
	m := device.Must(Fit(devicetest.Go(t), cfg, twoLines(50, 1)))
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded := device.Must(Load(path))
	if !reflect.DeepEqual(loaded.fit.Run.Params, m.fit.Run.Params) || !reflect.DeepEqual(loaded.arch, m.arch) ||
		!reflect.DeepEqual(loaded.fit.History, m.fit.History) || !reflect.DeepEqual(loaded.snapshots[1:], m.snapshots[1:]) {
		t.Errorf("loaded %+v, want %+v", loaded, m)
	}
	whole := device.Must(os.ReadFile(path))
	flipped, newer := append([]byte{}, whole...), append([]byte{}, whole...)
	flipped[len(whole)-9]++
	newer[8] = 99
	for want, file := range map[string][]byte{"cut short": whole[:len(whole)/2], "damaged": flipped, "upgrade": newer, "not a manymodes": []byte("x,y")} {
		if err := new(Model).UnmarshalBinary(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestFileOfFormat1Opens(t *testing.T) {
	m, test := device.Must(Load("testdata/format1.model")), twoLines(500, 2)
	got := must(m.LogLikelihood(devicetest.Go(t), test, Inference{Samples: 200}))
	if math.Abs(got.Value-stat.Mean(likelihoodByHand(m, test), nil)) > 0.02 || got.Value < -0.8 || len(m.Snapshots()) != 3 || len(m.Curves()) != 2 {
		t.Errorf("the stored net scores %v, with %d snapshots and %d curves", got, len(m.Snapshots()), len(m.Curves()))
	}
}
