package mixture

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// randomGaussian also returns gonum's form of it.
func randomGaussian(dim int, diagonal bool, rng *rand.Rand) (Gaussian, *distmv.Normal) {
	square, row := mat.NewDense(dim, dim, nil), mat.NewDense(1, dim, nil)
	for i := range dim {
		for j := i + 1; j < dim && !diagonal; j++ {
			square.Set(i, j, rng.NormFloat64()/2)
		}
		square.Set(i, i, 0.5+rng.Float64())
		row.Set(0, i, square.At(i, i))
	}
	var covariance mat.SymDense
	covariance.SymOuterK(1, square.T())
	n := Gaussian{array.Normal(rng, 1, dim).Values, square}
	if diagonal {
		n.Root = row
	}
	exact, _ := distmv.NewNormal(n.Mean, &covariance, rng)
	return n, exact
}

func draw(n Gaussian, count int, rng *rand.Rand) (values []float64) {
	for range count {
		values = append(values, n.At(array.Normal(rng, 1, len(n.Mean)).Values)...)
	}
	return values
}

func TestDensitiesMatchGonums(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		for seed := range uint64(4) {
			rng := rand.New(rand.NewPCG(seed, 0))
			a, exactA := randomGaussian(4, seed%2 == 0, rng)
			b, exactB := randomGaussian(4, seed%2 == 0, rng)
			rows := mat.NewDense(20, 4, draw(a, 20, rng))
			members, got, err := Mixture{{a, math.Log(0.3)}, {b, math.Log(0.7)}}.Assign(ctx, rows)
			if err != nil {
				t.Fatal(err)
			}
			var count float64
			for i := range got {
				first := 0.3 * exactA.Prob(rows.RawRowView(i))
				want := first + 0.7*exactB.Prob(rows.RawRowView(i))
				if count += first / want; math.Abs(got[i]-math.Log(want)) > 1e-4 {
					t.Errorf("seed %d: a log density is %v, want %v", seed, got[i], math.Log(want))
				}
			}
			if math.Abs(members[0].Count()-count) > 0.02 {
				t.Errorf("seed %d: the first component has %v rows, want %v", seed, members[0].Count(), count)
			}
		}
	})
}

func TestConditionalsMatchGonums(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		n, exact := randomGaussian(5, seed%4 == 0, rng)
		known, row, values := rng.Perm(5)[:1+rng.IntN(4)], slices.Repeat([]float64{math.NaN()}, 5), []float64(nil)
		slices.Sort(known)
		for _, j := range known {
			row[j] = rng.NormFloat64()
			values = append(values, row[j])
		}
		c := n.Given(row)
		mean, logDensity := c.Mean(row)
		given, _ := exact.ConditionNormal(known, values, nil)
		marginal, _ := exact.MarginalNormal(known, nil)
		var covariance mat.SymDense
		given.CovarianceMatrix(&covariance)
		got, want := []float64{logDensity}, []float64{marginal.LogProb(values)}
		for a, j := range c.unknown {
			got, want = append(got, mean[j], floats.Norm(mat.Col(nil, j, c.Root), 2)), append(want, given.Mean(nil)[a], math.Sqrt(covariance.At(a, a)))
		}
		if !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestShrinkageDropsChanceCorrelationsAndKeepsThinDirections(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	few := FitOne(array.Normal(rng, 1, 15, 20).Matrix()) // whose own covariance is singular
	if volume := few.LogVolume(); math.Abs(volume) > 2 {
		t.Errorf("15 rows of N(0, I) give a log volume of %v", volume)
	}
	thin := array.Normal(rng, 1, 500, 6).Matrix()
	for i := range 500 {
		thin.Set(i, 5, thin.At(i, 0)+0.02*thin.At(i, 5))
	}
	if width := FitOne(thin).Root.At(5, 5); math.Abs(width/0.02-1) > 0.15 {
		t.Errorf("a direction of width 0.02 gets %v", width)
	}
}

func TestFitFindsASmallClusterAndInventsNone(t *testing.T) {
	ctx := devicetest.Go(t)
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 0))
		large, exact := randomGaussian(3, false, rng)
		values := draw(large, 980, rng)
		alone := device.Must(Fit(ctx, Settings{Most: 8, Seed: seed}, mat.NewDense(980, 3, values)))
		fresh := mat.NewDense(2000, 3, draw(large, 2000, rng))
		_, scores, _ := alone.Assign(ctx, fresh)
		if loss := -exact.Entropy() - stat.Mean(scores, nil); loss > 0.08 {
			t.Errorf("seed %d: one Gaussian gets %d components, which lose %v nats", seed, len(alone), loss)
		}
		small := Gaussian{[]float64{0, 30, 0}, large.Root}.Scaled(0.1)
		var far float64
		for _, c := range device.Must(Fit(ctx, Settings{Most: 8, Seed: seed}, mat.NewDense(1000, 3, append(values, draw(small, 20, rng)...)))) {
			if c.Mean[1] > 29 {
				far += math.Exp(c.LogWeight)
			}
		}
		if math.Abs(far-0.02) > 1e-3 {
			t.Errorf("seed %d: a cluster of 2%% has a weight of %v", seed, far)
		}
	}
}

func TestTiesAndTinyTablesGiveFiniteFits(t *testing.T) {
	ctx, rng := devicetest.Go(t), rand.New(rand.NewPCG(1, 0))
	for _, n := range []int{1, 2, 11, 13, 200} {
		x := mat.NewDense(n, 3, nil)
		x.Apply(func(_, j int, _ float64) float64 { return float64(rng.IntN(1 + j)) }, x)
		for _, exact := range []bool{false, true} {
			for _, c := range device.Must(Fit(ctx, Settings{Most: 8, Exact: exact}, x)) {
				// Rounding to whole numbers has a standard deviation of 0.29.
				if !array.Finite(Mixture{c}.Arrays().Flatten()...) || n == 200 && c.Root.At(1, 1) < 0.25 {
					t.Errorf("%d rows give %v", n, mat.Formatted(c.Root))
				}
			}
		}
	}
}

func TestClustersPartOnlyComponentsWithNoRowsBetween(t *testing.T) {
	rng, centres := rand.New(rand.NewPCG(1, 0)), []float64{0, 30, 3, 6, 42}
	var m Mixture
	for _, centre := range centres {
		m = append(m, Component{Gaussian: Diagonal([]float64{centre}, []float64{1})})
	}
	x := mat.NewDense(2000, 1, nil)
	x.Apply(func(i, _ int, _ float64) float64 { return centres[i%len(centres)] + rng.NormFloat64() }, x)
	members, _, err := m.Assign(devicetest.Go(t), x)
	if got := fmt.Sprint(Clusters(members)); err != nil || got != "[[0 2 3] [1] [4]]" {
		t.Errorf("the clusters are %s, and the error %v", got, err)
	}
}
