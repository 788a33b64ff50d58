package baseline

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/sfnn"
)

var shopColumns = learn.Columns{
	X: []learn.Column{{Name: "size"}, {Name: "town", Kind: learn.CategoryColumn, Levels: []string{"a", "b"}}},
	Y: []learn.Column{{Name: "open", Kind: learn.BinaryColumn}, {Name: "sales"},
		{Name: "trade", Kind: learn.CategoryColumn, Levels: []string{"p", "q", "r"}}, {Name: "staff", Kind: learn.CountColumn}},
}

// shops has outputs of every kind, which are independent given x, and returns the true log-likelihood
// of each case. Sales are 100 × size, or 500 where the size is missing. A share of the outputs is missing.
func shops(n int, missing float64, seed uint64) (p learn.Pairs, truth []float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	p = learn.Pairs{X: mat.NewDense(n, 3, nil), Y: mat.NewDense(n, 6, nil), Columns: &shopColumns}
	for i := range n {
		size, town, noise := rng.NormFloat64(), rng.IntN(2), rng.NormFloat64()
		x, y, sales := p.X.RawRowView(i), p.Y.RawRowView(i), 100*size
		if x[0], x[1+town] = size, 1; rng.Float64() < 0.2 {
			x[0], sales = math.NaN(), 500
		}
		pick := func(probabilities ...float64) (int, float64) {
			k, _ := slices.BinarySearch(floats.CumSum(make([]float64, len(probabilities)), probabilities), rng.Float64())
			return k, math.Log(probabilities[k])
		}
		open, logOpen := pick(0.9-0.7*float64(town), 0.1+0.7*float64(town))
		trade, logTrade := pick(0.6, 0.3, 0.1)
		staff, logStaff := pick(0.1, 0.8, 0.1)
		y[0], y[1], y[2+trade], y[5] = float64(open), sales+50*noise, 1, float64(staff+4*town)
		total, from := 0.0, 0
		for k, term := range []float64{logOpen, -noise*noise/2 - math.Log(50*math.Sqrt(2*math.Pi)), logTrade, logStaff} {
			to := from + shopColumns.Y[k].Width()
			if rng.Float64() < missing {
				floats.AddConst(math.NaN(), y[from:to])
				term = 0
			}
			total, from = total+term, to
		}
		truth = append(truth, total)
	}
	return p, truth
}

type tableModel interface {
	predict.Model
	Save(string) error
	Columns() *learn.Columns
}

func reload(t *testing.T, m tableModel) tableModel {
	path := filepath.Join(t.TempDir(), "model")
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	if _, ok := m.(*MDN); ok {
		return device.Must(Load[MDN](path))
	}
	return device.Must(sfnn.Load(path))
}

func TestMixedColumnsWithGapsReachTheTruth(t *testing.T) {
	ctx, o := devicetest.XLA(t), learn.Optimizer{Rate: 0.02}
	data, _ := shops(4000, 0.3, 1)
	test, truth := shops(1000, 0.3, 2)
	net := sfnn.Paper(sfnn.Config{Hidden: []int{16, 8}, Stochastic: []int{0, 1}, Activation: learn.Swish, Estimator: sfnn.Exact, VaryingNoise: true, Steps: 1500, Optimizer: o})
	for _, m := range []tableModel{device.Must(sfnn.Fit(ctx, net, data)), device.Must(FitMDN(ctx, PaperMDN(MDNConfig{Hidden: []int{16}, Components: 2, Steps: 1500, Optimizer: o}), data))} {
		m = reload(t, m)
		if gap := device.Must(m.LogProb(ctx, test)).Minus(learn.Mean(truth)); math.Abs(gap.Value) > 0.06 || len(gap.Warnings) > 0 {
			t.Errorf("%T is %v from the truth, with the warnings %q", m, gap, gap.Warnings)
		}
		if !reflect.DeepEqual(m.Columns(), &shopColumns) {
			t.Errorf("%T has the columns %+v", m, m.Columns())
		}
	}
}

func TestFilesOfFormat2Open(t *testing.T) {
	test, _ := shops(50, 0.2, 2)
	for want, m := range map[float64]tableModel{-7.267074: device.Must(sfnn.Load("testdata/format2.sfnn")), -7.034845: device.Must(Load[MDN]("testdata/format2.mdn"))} {
		if got := device.Must(m.LogProb(devicetest.Go(t), test)); math.Abs(got.Value-want) > 1e-4 || !reflect.DeepEqual(m.Columns(), &shopColumns) {
			t.Errorf("the stored %T scores %v with the columns %v; it scored %v when it was saved", m, got.Value, m.Columns(), want)
		}
	}
}

// The graph's families and those of package predict are written apart, and must agree.
func TestMixedSamplesScoresAndPredictionsAgree(t *testing.T) {
	ctx := devicetest.Go(t)
	data, _ := shops(200, 0.2, 1)
	test, _ := shops(5, 0, 2)
	net := sfnn.Paper(sfnn.Config{Hidden: []int{6, 6}, Stochastic: []int{2, 0}, Output: sfnn.StudentT, Estimator: sfnn.WakeSleep, Samples: 3, VaryingNoise: true, Steps: 30})
	for _, m := range []tableModel{device.Must(sfnn.Fit(ctx, net, data)), device.Must(FitMDN(ctx, PaperMDN(MDNConfig{Hidden: []int{4}, Components: 2, Steps: 30}), data))} {
		mixtures := device.Must(m.Predict(ctx, test.X)).Cases
		for i, want := range device.Must(m.LogProb(ctx, test)).Cases {
			if got := mixtures[i].LogProb(test.Y.RawRowView(i)); math.Abs(got-want) > 1e-3 {
				t.Errorf("%T predicts %v for case %d, and scores %v", m, got, i, want)
			}
		}
		samples := device.Must(m.Sample(ctx, learn.Rows(test.X, make([]int, 4000)...), 1))
		for j, want := range mixtures[0].Mean() {
			if got := learn.Mean(mat.Col(nil, j, samples)); math.Abs(got.Value-want) > 4.5*got.StdErr {
				t.Errorf("%T's samples of column %d have the mean %v, want %v", m, j, got, want)
			}
		}
	}
}

func TestGaussianTakesCategoriesAndGaps(t *testing.T) {
	two := func(seed uint64) learn.Pairs { // sales, and a copy with noise of its own
		p, _ := shops(2000, 0.3, seed)
		rng, y := rand.New(rand.NewPCG(seed, 1)), mat.NewDense(p.Len(), 2, nil)
		for i := range p.Len() {
			y.SetRow(i, []float64{p.Y.At(i, 1), rng.NormFloat64()})
		}
		return learn.Pairs{X: p.X, Y: y, Columns: &learn.Columns{X: shopColumns.X, Y: make([]learn.Column, 2)}}
	}
	got := device.Must(device.Must(FitGaussian(t.Context(), GaussianConfig{}, two(1))).LogProb(t.Context(), two(2)))
	unit := -0.5 * math.Log(2*math.Pi*math.E)
	if want := unit + 0.7*(unit-math.Log(50)); math.Abs(got.Value-want) > 3*got.StdErr || len(got.Warnings) > 0 {
		t.Errorf("scored %v with the warnings %q, want %v", got, got.Warnings, want)
	}
}

// With one output missing just where the other is high, the complete rows alone would mislead.
func TestGaussianLearnsFromRowsThatLackAnOutput(t *testing.T) {
	data, _ := chained(4000, 0, 1)
	for i := range data.Len() {
		if data.Y.At(i, 1) > 0 {
			data.Y.Set(i, 0, math.NaN())
		}
	}
	test, truth := chained(1000, 0.3, 2)
	m := device.Must(FitGaussian(t.Context(), GaussianConfig{}, data))
	if gap := device.Must(m.LogProb(t.Context(), test)).Minus(learn.Mean(truth)); math.Abs(gap.Value) > 0.01 || len(gap.Warnings) > 0 {
		t.Errorf("it is %v from the truth, with the warnings %q", gap, gap.Warnings)
	}
}

func TestMiscodedTablesAreRefusedOrDoubted(t *testing.T) {
	ctx := devicetest.Go(t)
	fit := func(ctx context.Context, p learn.Pairs) (*MDN, error) {
		return FitMDN(ctx, PaperMDN(MDNConfig{Hidden: []int{2}, Steps: 1}), p)
	}
	changed := func(change func(p *learn.Pairs)) learn.Pairs {
		p, _ := shops(30, 0, 1)
		change(&p)
		return p
	}
	good := changed(func(*learn.Pairs) {})
	m := device.Must(fit(ctx, good))
	swapped := m.Columns()
	slices.Reverse(swapped.X[1].Levels)
	for want, err := range map[string]error{
		`"staff" has [2.5] at row 3`:  errorOf(fit(ctx, changed(func(p *learn.Pairs) { p.Y.Set(3, 5, 2.5) }))),
		"holds 0 or 1":                errorOf(fit(ctx, changed(func(p *learn.Pairs) { p.Y.Set(3, 0, 2) }))),
		"or is missing in all":        errorOf(fit(ctx, changed(func(p *learn.Pairs) { p.Y.Set(3, 3, math.NaN()) }))),
		"+Inf at row 3":               errorOf(fit(ctx, changed(func(p *learn.Pairs) { p.X.Set(3, 0, math.Inf(1)) }))),
		"with Pairs.Columns set":      errorOf(fit(ctx, changed(func(p *learn.Pairs) { p.Columns = nil }))),
		"missing in every case":       errorOf(fit(ctx, changed(func(p *learn.Pairs) { p.Y.SetCol(1, slices.Repeat([]float64{math.NaN()}, 30)) }))),
		"by the model's Columns":      errorOf(m.LogProb(ctx, changed(func(p *learn.Pairs) { p.Columns = swapped }))),
		`output "trade" is a categor`: errorOf(FitGaussian(ctx, GaussianConfig{}, good)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
	unseen := mat.NewDense(1, 3, []float64{0, math.NaN(), math.NaN()})
	if got := device.Must(m.Predict(ctx, unseen)).Warnings; !strings.Contains(strings.Join(got, ""), "never saw") {
		t.Errorf("an unseen level has the warnings %q", got)
	}
}
