package baseline

import (
	"context"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// lines is y = 100(x ± gap) with noise of deviation 30.
func lines(n int, gap float64, seed uint64) learn.Pairs {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := learn.Pairs{X: mat.NewDense(n, 1, nil), Y: mat.NewDense(n, 1, nil)}
	for i := range n {
		p.X.Set(i, 0, rng.Float64())
		p.Y.Set(i, 0, 100*(p.X.At(i, 0)+gap*float64(2*rng.IntN(2)-1))+30*rng.NormFloat64())
	}
	return p
}

var oneLineScore = -0.5*math.Log(2*math.Pi*900) - 0.5

// expectDensity checks the score on test, that the density sums to 1, and that samples follow it.
func expectDensity(ctx context.Context, t *testing.T, d learn.Conditional, test learn.Pairs, truth, slack float64) {
	t.Helper()
	if got := device.Must(d.LogProb(ctx, test)); got.Value < truth-slack || got.Value > truth+4*got.StdErr {
		t.Errorf("scored %v, and the truth is %v", got, truth)
	}
	ys := floats.Span(make([]float64, 1001), -950, 1050)
	x := mat.NewDense(len(ys), 1, slices.Repeat([]float64{0.5}, len(ys)))
	samples, mass := slices.Sorted(slices.Values(device.Must(d.Sample(ctx, x, 1)).RawMatrix().Data)), 0.0
	for i, logDensity := range device.Must(d.LogProb(ctx, learn.Pairs{X: x, Y: mat.NewDense(len(ys), 1, ys)})).Cases {
		mass += 2 * math.Exp(logDensity)
		if share := stat.CDF(ys[i]+1, stat.Empirical, samples, nil); math.Abs(share-mass) > 0.06 {
			t.Fatalf("%v of the samples lie under %v, and %v of the mass", share, ys[i], mass)
		}
	}
	if math.Abs(mass-1) > 2e-3 {
		t.Errorf("the density sums to %v", mass)
	}
}

func TestGaussianRecoversALine(t *testing.T) {
	m := device.Must(FitGaussian(t.Context(), GaussianConfig{}, lines(2000, 0, 1)))
	expectDensity(t.Context(), t, m, lines(2000, 0, 2), oneLineScore, 0.05)
}

func TestMDNFindsBothModes(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		m := device.Must(FitMDN(ctx, PaperMDN(MDNConfig{Hidden: []int{8}, Components: 4, Steps: 600, Validation: lines(100, 2, 3)}), lines(1000, 2, 1)))
		expectDensity(ctx, t, m, lines(1000, 2, 2), oneLineScore-math.Ln2, 0.1)
	})
}

func TestCGRBMFindsBothModesAndAISMatchesTheExactSum(t *testing.T) {
	if testing.Short() {
		t.Skip("long Gibbs chains")
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		m := device.Must(FitCGRBM(ctx, CGRBMConfig{Hidden: 3, GibbsSteps: 5, Steps: 600, Optimizer: learn.Optimizer{Rate: 0.03}}, lines(1000, 0.7, 1)))
		expectDensity(ctx, t, m, lines(1000, 0.7, 2), oneLineScore-0.66, 0.12)
		few := lines(8, 0.7, 3)
		annealed := device.Must(m.LogLikelihood(ctx, few, Annealing{Always: true, Temperatures: 300, Runs: 128}))
		if exact := device.Must(m.LogLikelihood(ctx, few, Annealing{})); floats.Distance(annealed.Cases, exact.Cases, math.Inf(1)) > 0.06 {
			t.Errorf("AIS gives %v, want %v", annealed.Cases, exact.Cases)
		}
	})
}

func TestRootSquaresToTheGramMatrix(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		w := array.Normal(rand.New(rand.NewPCG(1, 1)), 1, 40, 6)
		w.Matrix().SetCol(5, mat.Col(nil, 4, w.Matrix())) // singular
		root := device.Must(device.Eval(ctx, func(in []*Node) []*Node { return []*Node{rbm{w: in[0]}.root()} }, w))[0].Matrix()
		var got, want mat.Dense
		got.Mul(root.T(), root)
		want.Mul(w.Matrix().T(), w.Matrix())
		if rows, _ := root.Dims(); rows != 6 || !mat.EqualApprox(&got, &want, 2e-3) {
			t.Errorf("RᵀR is\n%.3f\nwant\n%.3f", mat.Formatted(&got), mat.Formatted(&want))
		}
	})
}

// subjects has three people with four values each, who vary along one direction of their own.
func subjects(each int, seed uint64) learn.Pairs {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := learn.Pairs{X: mat.NewDense(3*each, 4, nil), Y: mat.NewDense(3*each, 4, nil)}
	for i := range 3 * each {
		z := rng.NormFloat64()
		for j := range 4 {
			p.X.Set(i, j, float64(10*(i%3)))
			p.Y.Set(i, j, p.X.At(i, j)+loading(i%3, j)*z+0.5*rng.NormFloat64())
		}
	}
	return p
}

func loading(subject, j int) float64 { return math.Cos(float64((subject + 1) * j)) }

func TestMFAMatchesTheTrueGaussians(t *testing.T) {
	m, test := device.Must(FitMFA(t.Context(), MFAConfig{Factors: 1}, subjects(2000, 1))), subjects(200, 2)
	truth := make([]float64, test.Len())
	for i := range truth {
		covariance := mat.NewSymDense(4, nil)
		for j := range 4 {
			for k := range 4 {
				covariance.SetSym(j, k, loading(i%3, j)*loading(i%3, k))
			}
			covariance.SetSym(j, j, covariance.At(j, j)+0.25)
		}
		normal, _ := distmv.NewNormal(test.X.RawRowView(i), covariance, nil)
		truth[i] = normal.LogProb(test.Y.RawRowView(i))
	}
	if gap := device.Must(m.LogLikelihood(t.Context(), test)).Minus(learn.Mean(truth)); math.Abs(gap.Value) > 0.03 {
		t.Errorf("the MFA is %v from the truth", gap)
	}
	samples := device.Must(m.Sample(t.Context(), learn.Rows(test.X, make([]int, 4000)...), 1))
	if got := stat.Covariance(mat.Col(nil, 0, samples), mat.Col(nil, 3, samples), nil); math.Abs(got-loading(0, 3)) > 0.12 {
		t.Errorf("samples have the covariance %v, want %v", got, loading(0, 3))
	}
}

func TestCGRBMFillsAMissingValueFromWhatItSees(t *testing.T) {
	ctx, test := devicetest.Go(t), subjects(100, 2)
	m := device.Must(FitCGRBM(ctx, CGRBMConfig{Hidden: 8, GibbsSteps: 3, Steps: 500, Skip: true, Sparsity: 0.4}, subjects(300, 1)))
	_, mean, err := m.Posterior(ctx, test, mat.NewDense(test.Len(), 4, slices.Repeat([]float64{0, 1, 1, 1}, test.Len())))
	if err != nil {
		t.Fatal(err)
	}
	miss := func(guess *mat.Dense) float64 {
		return floats.Distance(mat.Col(nil, 0, guess), mat.Col(nil, 0, test.Y), 2)
	}
	if miss(mean) >= miss(test.X) {
		t.Errorf("the posterior misses by %v, and x alone by %v", miss(mean), miss(test.X))
	}
}

func xor(n int, seed uint64) (x *mat.Dense, classes []int) {
	x = array.Normal(rand.New(rand.NewPCG(seed, 0)), 1, n, 2).Matrix()
	for i := range n {
		classes = append(classes, int(max(0, math.Copysign(1, x.At(i, 0)*x.At(i, 1)))))
	}
	return x, classes
}

func TestOnlyTheMLPLearnsXOR(t *testing.T) {
	var data learn.Labelled
	data.X, data.Labels = xor(500, 1)
	data.ValidationX, data.ValidationLabels = xor(100, 3)
	x, truth := xor(500, 2)
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		accuracy := func(hidden ...int) float64 {
			cfg := ClassifierConfig{Hidden: hidden, Steps: 300, Optimizer: learn.Optimizer{Rate: 0.03}}
			return device.Must(device.Must(FitClassifier(ctx, cfg, data)).Accuracy(ctx, x, truth)).Value
		}
		if linear, mlp := accuracy(), accuracy(16); linear > 0.7 || mlp < 0.93 {
			t.Errorf("linear %v, MLP %v", linear, mlp)
		}
	})
}

func TestClassifierLearnsTheSharesOfTheKnownLabels(t *testing.T) {
	ctx, x := devicetest.Go(t), mat.NewDense(6, 1, nil) // x says nothing
	cfg := ClassifierConfig{Steps: 400, Optimizer: learn.Optimizer{Rate: 0.05}}
	m := device.Must(FitClassifier(ctx, cfg, learn.Labelled{X: x, Labels: []int{-1, 0, 1, 1, -1, 1}}))
	if got := device.Must(m.Probabilities(ctx, x)).RawRowView(0); !floats.EqualApprox(got, []float64{0.25, 0.75}, 0.02) {
		t.Errorf("the probabilities are %v, want 1/4 and 3/4", got)
	}
}

func TestMDNWarnsOfAwkwardTargets(t *testing.T) {
	constant, outlier := lines(100, 0, 1), lines(100, 0, 1)
	constant.Y.Zero()
	outlier.Y.Set(0, 0, 1e6)
	for _, p := range []learn.Pairs{constant, outlier} {
		ctx := devicetest.Go(t)
		got := device.Must(device.Must(FitMDN(ctx, PaperMDN(MDNConfig{Hidden: []int{4}, Steps: 200}), p)).LogLikelihood(ctx, p))
		if len(got.Warnings) == 0 || !array.Finite(array.Vector(got.Cases)) {
			t.Errorf("scored %v with the warnings %q", got, got.Warnings)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestErrorsSayWhatToChange(t *testing.T) {
	ctx, p := devicetest.Go(t), lines(20, 0, 1)
	for want, err := range map[string]error{
		"X is empty":           errorOf(FitGaussian(ctx, GaussianConfig{}, learn.Pairs{})),
		"Components is -1":     errorOf(FitMDN(ctx, MDNConfig{Components: -1}, p)),
		"between 0 and 1":      errorOf(FitCGRBM(ctx, CGRBMConfig{Sparsity: 2}, p)),
		"share one x":          errorOf(FitMFA(ctx, MFAConfig{}, p)),
		"2 labels for 20":      errorOf(FitClassifier(ctx, ClassifierConfig{}, learn.Labelled{X: p.X, Labels: []int{0, 1}})),
		"ValidationX is empty": errorOf(FitClassifier(ctx, ClassifierConfig{}, learn.Labelled{X: p.X, Labels: slices.Repeat([]int{0, 1}, 10), ValidationLabels: []int{0}})),
		"the model is empty":   errorOf(new(MDN).Sample(ctx, p.X, 0)),
		`of kind "baseline.`:   errorOf(Load[MDN]("testdata/format1.gaussian")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// resaved opens a stored file, and returns the model after a second trip through Save and Load.
func resaved[M Gaussian | MDN | CGRBM | MFA | Classifier](t *testing.T, kind string) *M {
	t.Helper()
	path := filepath.Join(t.TempDir(), kind)
	if err := any(device.Must(Load[M]("testdata/format1." + kind))).(interface{ Save(string) error }).Save(path); err != nil {
		t.Fatal(err)
	}
	return device.Must(Load[M](path))
}

func TestFilesOfFormat1Open(t *testing.T) {
	ctx, gaussian, mdn := devicetest.Go(t), resaved[Gaussian](t, "gaussian"), resaved[MDN](t, "mdn")
	for _, d := range []learn.Conditional{gaussian, mdn, resaved[CGRBM](t, "cgrbm")} {
		expectDensity(ctx, t, d, lines(1000, 0, 2), oneLineScore, 0.1)
	}
	x, truth := xor(200, 2)
	score := device.Must(resaved[MFA](t, "mfa").LogLikelihood(ctx, subjects(100, 2)))
	if right := device.Must(resaved[Classifier](t, "classifier").Accuracy(ctx, x, truth)); score.Value < -4.4 || right.Value < 0.9 {
		t.Errorf("the stored MFA scores %v, and the classifier %v", score, right)
	}
}
