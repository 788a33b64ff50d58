package sfnn

import (
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// With the MLP's correction at zero, q's logits are the prior's plus Dy, and the bound can be summed by hand.
// Above the highest draw, nothing passes straight through, so the gradient is the bound's own.
func TestVariationalClimbsItsBoundInTheOutputLayer(t *testing.T) {
	ctx, cfg := devicetest.Go(t), Config{Hidden: []int{3}, Stochastic: []int{3}, Estimator: Variational, Recognition: 2}
	p := randomPairs(cfg, 5, 2, 4)
	m := randomModel(t, cfg, p)
	params, cases := unflatten(m.arch, m.fit.Run.Params), device.Must(m.arch.Coding.Cases(p, nil))
	clear(params.recognition.corrections[0].W.Values)
	clear(params.recognition.corrections[0].B.Values)
	var direct mat.Dense
	direct.Mul(cases.Y.Matrix(), params.recognition.direct[0].Matrix())
	want := finiteDifferences(m, 1e-5, func() (bound float64) {
		logits := floats.AddTo(make([]float64, 3), Twin{}.logits(m, 0, cases.X.Matrix().RawRowView(0)), direct.RawRowView(0))
		for bits, s := range byHand(m, p, 0) {
			q := 1.0
			for u, logit := range logits {
				q *= sigmoid(float64(2*(bits>>u&1)-1) * logit)
			}
			bound += q * (floats.Sum(s.each) + math.Log(s.prior/q))
		}
		return bound
	})
	draws := device.Must(m.Gradients(ctx, p.Rows(make([]int, 500)...), GradientDraws{Estimator: Variational, Samples: 1, Draws: 100}))
	const hidden = 2*3 + 3 // parameters
	if worst := worstError(mat.DenseCopyOf(draws.Slice(0, 100, hidden, len(want))), want[hidden:]); worst > 4.5 {
		t.Errorf("the gradient is %.1f standard errors from the bound's", worst)
	}
}

// twins has four bits, each shown twice: y's second half repeats its first.
func twins() learn.Pairs {
	p := learn.Pairs{X: mat.NewDense(16, 1, nil), Y: mat.NewDense(16, 8, nil)}
	p.Y.Apply(func(i, j int, _ float64) float64 { return float64(i >> (j % 4) & 1) }, p.Y)
	return p
}

func TestRecognitionNetworkLearnsToWorkFromAPart(t *testing.T) {
	ctx, p, half := devicetest.Go(t), twins(), []float64{1, 1, 1, 1, 0, 0, 0, 0}
	m := device.Must(Fit(ctx, Paper(Config{Hidden: []int{8}, Stochastic: []int{8}, Estimator: Variational, Recognition: 8, Centred: true,
		Masks: mat.NewDense(1, 8, half), Scaling: learn.Scaling{MinDeviation: 0.1}, Steps: 600, Batch: 32, Optimizer: learn.Optimizer{Rate: 0.05}}), p))
	reopened := new(Model)
	if err := reopened.UnmarshalBinary(device.Must(m.MarshalBinary())); err != nil {
		t.Fatal(err)
	}
	miss := func(fromPrior bool) float64 { // One sample has no rival, so it shows the proposal alone.
		how := Inference{Samples: 1, FromPrior: fromPrior, Known: mat.NewDense(16, 8, slices.Repeat(half, 16))}
		filled := device.Must(reopened.Posterior(ctx, p, how)).Mean
		return floats.Distance(filled.RawMatrix().Data, p.Y.RawMatrix().Data, 1) / (16 * 8)
	}
	if recognised, blind := miss(false), miss(true); recognised > 0.1 || blind < 0.3 {
		t.Errorf("a value is missed by %.2f from the recognition network, and by %.2f from the prior", recognised, blind)
	}
}

func TestCentringKeepsTheNet(t *testing.T) {
	ctx, cfg := devicetest.Go(t), Paper(Config{Hidden: []int{4, 3}, Stochastic: []int{2, 3}, Estimator: Exact, Steps: 30, Batch: 1, Snapshots: 1})
	p := randomPairs(cfg, 9, 2, 5)
	cfg.Validation = p
	plain := device.Must(Fit(ctx, cfg, p))
	cfg.Centred = true
	centred := device.Must(Fit(ctx, cfg, p))
	expectNear(t, "the start", likelihoodByHand(centred.Snapshots()[0], p), likelihoodByHand(plain.Snapshots()[0], p), 1e-5)
	expectNear(t, "the score in training", []float64{floats.Max(centred.Curves()[1].Values)},
		[]float64{learn.Mean(likelihoodByHand(centred, p)).Value}, 1e-4)
}

// spy shows as its estimate the mean square of x and y, in the data's units, and then follows EM.
type spy struct{}

func (spy) Objective(b Batch) (surrogate, estimate *Node) {
	s := b.net.Coding
	x := AddScalar(MulScalar(b.cases.X, s.XScale[0]), s.XMean[0])
	surrogate, _ = EM.Objective(b)
	return surrogate, Add(ReduceAllMean(Square(x)), ReduceAllMean(Square(b.cases.Y)))
}

func TestBinariseDrawsEveryUseAfresh(t *testing.T) {
	ctx := devicetest.Go(t)
	grey := learn.Pairs{X: mat.NewDense(1, 1, []float64{0.2}), Y: mat.NewDense(1, 1, []float64{0.7})}
	m := device.Must(Fit(ctx, Paper(Config{Hidden: []int{1}, Stochastic: []int{1}, Output: Bernoulli, Binarise: true, Samples: 1,
		Steps: 100, Validation: grey, Custom: Custom{Estimator: spy{}}}), grey))
	// Binary values are their own squares. The grey ones would give 0.53, and one fixed draw 0, 1 or 2.
	expectNear(t, "mean squares", []float64{learn.Mean(m.Curves()[0].Values).Value}, []float64{0.9}, 0.03)
}

func TestSettingsForPicturesAreChecked(t *testing.T) {
	ctx, p := devicetest.Go(t), twins()
	bright := learn.Pairs{X: mat.NewDense(1, 1, []float64{255}), Y: p.Head(1).Y}
	for want, cfg := range map[string]Config{
		"set Output to sfnn.Bernoulli": {Binarise: true},
		"X at row 0, column 0 is 255":  {Binarise: true, Output: Bernoulli, Validation: bright},
		"only the Variational":         {Masks: p.Y},
		"Masks is 16×1":                {Estimator: Variational, Masks: p.X},
		"use 1 for known":              {Estimator: Variational, Masks: mat.NewDense(1, 8, slices.Repeat([]float64{0.5}, 8))},
		"no stochastic unit":           {Estimator: Variational, Hidden: []int{2}, Stochastic: []int{0}},
	} {
		cfg.Steps = 1
		if _, err := Fit(ctx, cfg, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPixelThatIsRarelyLitIsNotWildWhenBinarised(t *testing.T) {
	x, y := mat.NewDense(200, 20, nil), mat.NewDense(200, 1, nil)
	x.Apply(func(i, j int, _ float64) float64 {
		return min(float64(j), 1)*float64((i+j)%2) + 0.01*float64(i%3)*float64(1-min(j, 1))
	}, x)
	x.Set(0, 0, 1)
	for _, binarise := range []bool{false, true} {
		m := device.Must(Fit(devicetest.Go(t), Paper(Config{Hidden: []int{1}, Stochastic: []int{1}, Output: Bernoulli, Binarise: binarise, Steps: 1}), learn.Pairs{X: x, Y: y}))
		if warned := strings.Contains(strings.Join(m.Warnings(), ""), "column 0"); warned == binarise {
			t.Errorf("with Binarise %v the warnings are %q", binarise, m.Warnings())
		}
	}
}
