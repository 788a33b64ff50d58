package dem_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

// quadrants labels a case by the sign of v₁v₂, which no linear rule can learn. Other columns are noise.
func quadrants(n int, seed uint64) (*mat.Dense, []int) {
	x, labels := array.Normal(rand.New(rand.NewPCG(seed, 0)), 1, n, 8).Matrix(), make([]int, n)
	for i := range labels {
		if x.At(i, 0)*x.At(i, 1) > 0 {
			labels[i] = 1
		}
	}
	return x, labels
}

func TestTrainedFeaturesBeatRandomOnes(t *testing.T) {
	ctx := devicetest.Go(t)
	x, y := quadrants(600, 1)
	testX, testY := quadrants(500, 2)
	copy(y, slices.Repeat([]int{-1}, 100))
	given := slices.Clone(y)
	fit := func(training dem.Training) (*dem.Classifier, float64) {
		c := device.Must(dem.FitClassifier(ctx, dem.ClassifierConfig{Training: training, Alphas: []float64{1, 0.05}, Steps: 200, Optimizer: learn.Optimizer{Rate: 0.03},
			Model: dem.Paper(dem.Config{Hidden: []int{8, 4}, Plan: "M12", Steps: 10, Batch: 64, Leapfrogs: 3, Snapshots: 1})}, learn.Labelled{X: x, Labels: y}))
		return c, device.Must(c.Accuracy(ctx, testX, testY)).Value
	}
	hybrid, a := fit(dem.Hybrid)
	_, b := fit(dem.Discriminative)
	random, c := fit(dem.RandomWeights)
	if a < 0.85 || b < 0.85 || c > 0.75 {
		t.Errorf("accuracy: hybrid %v, discriminative %v, random %v", a, b, c)
	}
	trials := hybrid.Trials()
	best := slices.MaxFunc(trials, func(a, b dem.Trial) int { return int(math.Round(1000 * (a.Accuracy.Value - b.Accuracy.Value))) })
	if len(trials) != 2 || hybrid.Alpha() != best.Alpha || random.Alpha() != 0 {
		t.Errorf("chose α = %v from %v", hybrid.Alpha(), trials)
	}
	if m := random.Model(); !mat.EqualApprox(m.Parameters().Weights[1], m.Snapshots()[0].Parameters().Weights[1], 1e-6) || !slices.Equal(y, given) {
		t.Error("the random weights, or the caller's labels, have changed")
	}
	near(t, "the sum of p(y|v)", floats.Sum(device.Must(hybrid.Probabilities(ctx, testX)).RawRowView(0)), 1, 1e-5)
}

// The generative stage is one step long, so the density is the work of eq. 7.
func TestHybridTrainingFitsTheMarginalDensity(t *testing.T) {
	ctx := devicetest.Go(t)
	_, y := clusters(400, 2, 0.4, 1)
	c := device.Must(dem.FitClassifier(ctx, dem.ClassifierConfig{Alphas: []float64{1}, Steps: 800, Stopping: learn.AllSteps, Optimizer: learn.Optimizer{Rate: 0.05},
		Model: dem.Paper(dem.Config{Hidden: []int{8}, Batch: 100, Steps: 1, Leapfrogs: 5, Snapshots: 1})}, learn.Labelled{X: plane, Labels: y}))
	snapshots := c.Model().Snapshots()
	_, got := quadrature(ctx, snapshots[len(snapshots)-1])
	near(t, "the likelihood", got, -math.Log(2*2*math.Pi*math.E*0.16), 0.15)
}

func TestBadLabelsAreExplained(t *testing.T) {
	x := mat.NewDense(4, 1, []float64{0, 1, 2, 3})
	fit := func(cfg dem.ClassifierConfig, data learn.Labelled) error {
		data.X = x
		return second(dem.FitClassifier(devicetest.Go(t), cfg, data))
	}
	var plain dem.ClassifierConfig
	good := []int{0, 1, 0, 1}
	for want, err := range map[string]error{
		"3 labels for 4 cases":     fit(plain, learn.Labelled{Labels: good[:3]}),
		"fewer than two classes":   fit(plain, learn.Labelled{Labels: []int{1, 1, -1, 1}}),
		"Labels[2] is -2":          fit(plain, learn.Labelled{Labels: []int{0, 1, -2, 1}}),
		"ValidationLabels[3] is 2": fit(plain, learn.Labelled{Labels: good, ValidationX: x, ValidationLabels: []int{0, 1, 0, 2}}),
		"keep each in [0, 1]":      fit(dem.ClassifierConfig{Alphas: []float64{2}}, learn.Labelled{Labels: good}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
