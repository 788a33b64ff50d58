package sfnn_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

// plain is the convolution in float64.
func (c convolution) plain(below []float64, params []*mat.Dense) (logits []float64) {
	for row := range c.side - 2 {
		for column := range c.side - 2 {
			for f := range c.filters {
				sum := params[1].At(0, f)
				for k := range 9 {
					sum += params[0].At(k, f) * below[(row+k/3)*c.side+column+k%3]
				}
				logits = append(logits, sum)
			}
		}
	}
	return logits
}

// allCustom has convolutions in the stem, above a hybrid layer and at the output.
func allCustom() (sfnn.Config, sfnn.Twin) {
	layers := map[int]convolution{0: {5, 1}, 2: {3, 9}, 3: {3, 2}}
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{9, 9, 9}, Stochastic: []int{0, 2, 1}, Steps: 6, Batch: 4, Samples: 3,
		Custom: sfnn.Custom{Activation: sfnn.ActivatorFunc(softsign), Output: laplace{}, Layers: map[int]sfnn.Layer{}}})
	twin := sfnn.Twin{Layers: map[int]func([]float64, []*mat.Dense) []float64{},
		Activation: func(a float64) float64 { return a / (1 + math.Abs(a)) },
		Output: func(mean, scale, shared float64) distuv.LogProber {
			return distuv.Laplace{Mu: mean, Scale: scale * math.Exp(shared)}
		}}
	for l, c := range layers {
		cfg.Custom.Layers[l], twin.Layers[l] = c, c.plain
	}
	return cfg, twin
}

func pictures(n int, seed uint64) learn.Pairs {
	return sfnn.RandomPairs(sfnn.Config{Seed: seed}, n, 25, 2)
}

func TestCustomPartsMatchTheirDefinitions(t *testing.T) {
	cfg, twin := allCustom()
	devicetest.Both(t, func(t *testing.T, ctx context.Context) { sfnn.ExpectDefinition(t, ctx, cfg, twin, pictures(4, 1)) })
}

func TestCustomEstimatorIsUnbiasedForItsBound(t *testing.T) {
	if miss := sfnn.MissOfBoundGradient(t, devicetest.Go(t), sfnn.GradientDraws{Custom: reinforce{}}); miss > 4.5 {
		t.Errorf("it is %.1f standard errors from the bound's gradient", miss)
	}
}

func TestCustomNetResumesAndTrainsAgainWhenEdited(t *testing.T) {
	cfg, _ := allCustom()
	cfg.Custom.Estimator, cfg.Validation, cfg.Steps = reinforce{}, pictures(3, 2), 40
	ctx, data := devicetest.Go(t), pictures(9, 1)
	unbroken := device.Must(sfnn.Fit(ctx, cfg, data))

	ctx = store.WithDir(ctx, t.TempDir())
	brief, stop := context.WithCancel(ctx)
	defer stop()
	if _, err := sfnn.Fit(learn.WithProgress(brief, func(learn.Progress) { stop() }), cfg, data); !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupt gave %v", err)
	}
	var notes string
	resumed := device.Must(sfnn.Fit(learn.WithProgress(ctx, func(p learn.Progress) { notes += p.Note }), cfg, data))
	same := func(a, b *sfnn.Model) bool {
		return slices.EqualFunc(a.Parameters(), b.Parameters(), func(x, y *mat.Dense) bool { return mat.Equal(x, y) })
	}
	if !strings.Contains(notes, "resumes") || !same(resumed, unbroken) {
		t.Errorf("the second run said %q, and matches an unbroken one: %v", notes, same(resumed, unbroken))
	}
	if cfg.Custom.Activation = sfnn.ActivatorFunc(Tanh); same(device.Must(sfnn.Fit(ctx, cfg, data)), unbroken) {
		t.Error("another activation was given the old checkpoint")
	}
}

func TestCustomNetLoadsOnlyWithItsOwnParts(t *testing.T) {
	cfg, _ := allCustom()
	ctx, data, path := devicetest.Go(t), pictures(9, 1), filepath.Join(t.TempDir(), "net.model")
	cfg.Snapshots = 1
	m := device.Must(sfnn.Fit(ctx, cfg, data))
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded := device.Must(sfnn.LoadCustom(path, cfg.Custom))
	if got, want := device.Must(loaded.Snapshots()[1].LogProb(ctx, data)), device.Must(m.LogProb(ctx, data)); got.Value != want.Value {
		t.Errorf("the loaded net scores %v, want %v", got, want)
	}
	if _, err := sfnn.Load(path); !errors.Is(err, modelfile.ErrNeedsCode) || !strings.Contains(err.Error(), "Layers[3]") {
		t.Errorf("with no parts: %v", err)
	}
	activation, output := cfg.Custom, cfg.Custom
	activation.Activation, output.Output = sfnn.ActivatorFunc(Tanh), unnormalised{}
	for _, parts := range []sfnn.Custom{activation, output} {
		if _, err := sfnn.LoadCustom(path, parts); err == nil || !strings.Contains(err.Error(), "not the ones") {
			t.Errorf("with other parts: %v", err)
		}
	}
	if _, err := sfnn.LoadCustom("testdata/format1.model", cfg.Custom); err == nil {
		t.Error("a plain net took custom parts")
	}
}

type unnormalised struct{ laplace }

func (d unnormalised) LogProb(y *Node, given sfnn.Given) *Node {
	return OnePlus(d.laplace.LogProb(y, given))
}

// exponential has no shared parameter, works in the data's units, and reads out each log mean.
type exponential struct{}

func (exponential) Standardized() bool { return false }
func (exponential) Start(*mat.Dense) sfnn.OutputStart {
	return sfnn.OutputStart{Readout: []float64{0}}
}
func (exponential) Mean(given sfnn.Given) *Node { return Exp(given.Readout()) }
func (d exponential) LogProb(y *Node, given sfnn.Given) *Node {
	return Neg(Add(given.Readout(), Div(y, d.Mean(given))))
}
func (d exponential) Rand(given sfnn.Given, rng *compute.Rand) *Node {
	return Neg(Mul(d.Mean(given), Log(rng.Uniform(given.Readout().Shape()))))
}
func (exponential) Check(_ int, y float64) error {
	if y <= 0 {
		return errors.New("it must be positive")
	}
	return nil
}

func TestCustomOutputInTheDatasUnitsFindsItsMaximum(t *testing.T) {
	ctx, data := devicetest.Go(t), learn.Pairs{X: mat.NewDense(3, 1, nil), Y: mat.NewDense(3, 1, []float64{1, 5, 9})}
	cfg := sfnn.Paper(sfnn.Config{Hidden: []int{1}, Stochastic: []int{0}, Steps: 300, Optimizer: learn.Optimizer{Rate: 0.05}})
	cfg.Custom.Output = exponential{}
	m := device.Must(sfnn.Fit(ctx, cfg, data))
	if got, want := device.Must(m.LogProb(ctx, data)).Value, -1-math.Log(5); math.Abs(got-want) > 1e-3 {
		t.Errorf("scored %v, want %v", got, want)
	}
	data.Y.Set(1, 0, -1)
	if _, err := m.LogProb(ctx, data); err == nil || !strings.Contains(err.Error(), "row 1, column 0 is -1, but it must be positive") {
		t.Errorf("a negative y gave %v", err)
	}
	hidden := device.Must(m.LogLikelihood(ctx, data, sfnn.Inference{Known: mat.NewDense(3, 1, []float64{1, 0, 1})}))
	if hidden.Cases[1] != 0 {
		t.Errorf("a case with nothing seen scores %v", hidden.Cases[1])
	}
}

type summed struct{ laplace }

func (d summed) Rand(given sfnn.Given, _ *compute.Rand) *Node { return ReduceSum(d.Mean(given), -1) }

type identity struct{}

func (identity) Start(int, int, *rand.Rand) ([]*mat.Dense, error) { return nil, nil }
func (identity) Logits(below *Node, _ []*Node) *Node              { return below }

type perCase struct{}

func (perCase) Objective(b sfnn.Batch) (surrogate, estimate *Node) {
	each := b.Forward(b.Draw).LogLikelihood
	return each, each
}

func TestMistakesInCustomPartsAreNamed(t *testing.T) {
	for want, parts := range map[string]sfnn.Custom{
		"Custom.Activation returned":     {Activation: sfnn.ActivatorFunc(ReduceAllSum)},
		"Custom.Output's Rand returned":  {Output: summed{}},
		"Custom.Layers[0] returned":      {Layers: map[int]sfnn.Layer{0: identity{}}},
		"maps 25 pixels to 9 units":      {Layers: map[int]sfnn.Layer{0: convolution{5, 1}}},
		"a number from 0 to 1":           {Layers: map[int]sfnn.Layer{2: identity{}}},
		"estimator's Objective returned": {Estimator: perCase{}},
		"no recognition network":         {Estimator: sfnn.WakeSleep},
	} {
		_, err := sfnn.Fit(devicetest.Go(t), sfnn.Paper(sfnn.Config{Hidden: []int{3}, Stochastic: []int{1}, Steps: 1, Custom: parts}), pictures(5, 1))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
