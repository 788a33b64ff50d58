package baseline_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/dem/baseline"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

var scale = mat.NewSymDense(2, []float64{2, 1, 1, 3})

// heavy draws from a Student-t with four degrees of freedom.
func heavy(n int) *mat.Dense {
	truth, _ := distmv.NewStudentsT([]float64{1, -2}, scale, 4, rand.NewPCG(1, 0))
	x := mat.NewDense(n, 2, nil)
	for i := range n {
		truth.Rand(x.RawRowView(i))
	}
	return x
}

func TestStudentTIsRecoveredAndScoredExactly(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		x := heavy(10000)
		got := device.Must(baseline.FitStudentT(ctx, baseline.StudentTConfig{}, x))
		if math.Abs(got.Freedom-4) > 0.3 || !mat.EqualApprox(got.Scale, scale, 0.1) {
			t.Errorf("ν = %v, scale %v", got.Freedom, got.Scale)
		}
		gaussian := device.Must(baseline.FitStudentT(ctx, baseline.StudentTConfig{Freedom: math.Inf(1)}, x))
		student, _ := distmv.NewStudentsT(got.Mean, mat.NewSymDense(2, got.Scale.RawMatrix().Data), got.Freedom, nil)
		normal, _ := distmv.NewNormal(gaussian.Mean, mat.NewSymDense(2, gaussian.Scale.RawMatrix().Data), nil)
		for model, want := range map[*baseline.StudentT]distmv.LogProber{got: student, gaussian: normal} {
			if l := device.Must(model.LogLikelihood(ctx, x)).Cases[5000]; math.Abs(l-want.LogProb(x.RawRowView(5000))) > 1e-9 {
				t.Errorf("with ν = %v a case scores %v, and in gonum %v", model.Freedom, l, want.LogProb(x.RawRowView(5000)))
			}
		}
		if _, err := baseline.FitStudentT(ctx, baseline.StudentTConfig{Freedom: math.Inf(1)}, heavy(2)); err == nil || !strings.Contains(err.Error(), "singular") {
			t.Errorf("two cases gave %v", err)
		}
	})
}

// At x = 10 ∓ 3 the standardised cases are ∓s with s² = ½, and w minimises (1 − ws)² + λw²/2.
func TestSVMReachesTheKnownMinimum(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		x := mat.NewDense(3, 1, []float64{7, 13, 1000})
		svm := device.Must(baseline.FitSVM(ctx, baseline.SVMConfig{Penalties: []float64{3}}, learn.Labelled{X: x, Labels: []int{0, 1, -1}}))
		if margin := device.Must(svm.Scores(x)).At(1, 1); math.Abs(margin-2/(2+3.0)) > 1e-3 {
			t.Errorf("the margin is %v, want 2/(2 + λ)", margin)
		}
	})
}

func ExampleFitSVM() {
	draw := func(seed uint64) (*mat.Dense, []int) {
		x, labels := array.Normal(rand.New(rand.NewPCG(seed, 0)), 0.15, 300, 3).Matrix(), make([]int, 300)
		for i := range labels {
			labels[i] = i % 3
			x.Set(i, i%3, x.At(i, i%3)+1)
		}
		return x, labels
	}
	var set learn.Labelled
	set.X, set.Labels = draw(1)
	set.ValidationX, set.ValidationLabels = draw(2)
	svm, err := baseline.FitSVM(context.Background(), baseline.SVMConfig{}, set)
	if err != nil {
		log.Fatal(err)
	}
	test, truth := draw(3)
	fmt.Println(svm.Accuracy(context.Background(), test, truth))
	// Output: 1 <nil>
}
