package dem_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

var gap = math.NaN()

// withEnergy returns a model of the given H that training has left as it began.
func withEnergy(ctx context.Context, x *mat.Dense, h func(v *Node) *Node) *dem.Model {
	return device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Custom: &dem.Custom{H: func(v *Node, _ []*Node) *Node { return h(v) }},
		Steps: 1, Leapfrogs: 1, Optimizer: learn.Optimizer{Rate: 1e-12}}), x))
}

func column(v *Node, j int) *Node { return Reshape(Slice(v, AxisRange(), AxisElem(j)), -1) }

// coupled returns a Gaussian model with H = 2(v₀ + v₁ − v₂)², with its mean and its precision matrix.
func coupled(ctx context.Context) (*dem.Model, *mat.VecDense, *mat.Dense) {
	m := withEnergy(ctx, gaussianRows(300, 3, 1), func(v *Node) *Node { return MulScalar(Square(Sub(Add(column(v, 0), column(v, 1)), column(v, 2))), 2) })
	p, u := m.Parameters(), mat.NewVecDense(3, []float64{1, 1, -1})
	var precision mat.Dense
	precision.Outer(4, u, u)
	for j := range 3 {
		precision.Set(j, j, precision.At(j, j)+2/(p.Sigma*p.Sigma))
	}
	var mean mat.VecDense
	if err := mean.SolveVec(&precision, mat.NewVecDense(3, p.B)); err != nil {
		panic(err)
	}
	return m, &mean, &precision
}

func TestConditionMatchesAGaussiansConditionals(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		m, mean, precision := coupled(ctx)
		x := mat.NewDense(4, 3, []float64{gap, 0.1, 3, 1, 2, 3, gap, gap, -2, 0.5, gap, 0.25})
		c := device.Must(m.Condition(ctx, x, dem.Sampling{Samples: 2000, Temperatures: 40}))
		for i := range 4 {
			var unknown []int
			offset := mat.NewVecDense(3, nil)
			for j, v := range x.RawRowView(i) {
				if math.IsNaN(v) {
					unknown = append(unknown, j)
				} else if offset.SetVec(j, v-mean.AtVec(j)); c.Mean.At(i, j) != v || c.Deviation.At(i, j) != 0 {
					t.Errorf("the known value at (%d, %d) has changed", i, j)
				}
			}
			if (c.Samples[i] == nil) != (unknown == nil) || len(c.Warnings) > 0 {
				t.Fatalf("row %d lacks %v, and got %v with %q", i, unknown, c, c.Warnings)
			} else if unknown == nil {
				continue
			}
			var covariance mat.Dense
			var pull, shift mat.VecDense
			if err := covariance.Inverse(learn.Rows(mat.DenseCopyOf(learn.Rows(precision, unknown...).T()), unknown...)); err != nil {
				t.Fatal(err)
			}
			pull.MulVec(learn.Rows(precision, unknown...), offset)
			shift.MulVec(&covariance, &pull)
			for k, j := range unknown {
				deviation := math.Sqrt(covariance.At(k, k))
				near(t, "a conditional mean", c.Mean.At(i, j), mean.AtVec(j)-shift.AtVec(k), 0.09*deviation)
				near(t, "a conditional deviation", c.Deviation.At(i, j), deviation, 0.07*deviation)
			}
		}
	})
}

// Given v₀, the wells at v₁ = ±1 have unequal depths and widths, and no chain crosses between them.
func TestConditionWeighsSeparateModes(t *testing.T) {
	ctx := devicetest.Go(t)
	m := withEnergy(ctx, plane, func(v *Node) *Node {
		y := column(v, 1)
		return Add(Mul(Exp(AddScalar(MulScalar(Tanh(y), 0.7), 3)), Square(AddScalar(Square(y), -1))), Mul(column(v, 0), y))
	})
	for _, given := range []float64{-1, 0.5} {
		line := mapped(mat.NewDense(600, 2, nil), func(i, j int, _ float64) float64 { return []float64{given, 0.01*float64(i) - 2.995}[j] })
		f := device.Must(m.FreeEnergy(ctx, line))
		floats.Scale(-1, f)
		draws := device.Must(m.Condition(ctx, mat.NewDense(1, 2, []float64{given, gap}), dem.Sampling{Samples: 3000})).Samples[0]
		upper := floats.Count(func(y float64) bool { return y > 0 }, mat.Col(nil, 1, draws))
		near(t, "the share of the upper mode", float64(upper)/3000, math.Exp(floats.LogSumExp(f[300:])-floats.LogSumExp(f)), 0.03)
	}
}

func TestConditionKeepsToTheSupport(t *testing.T) {
	ctx := devicetest.Go(t)
	x := mapped(plane, func(_, _ int, v float64) float64 { return math.Abs(v) + 0.1 })
	m := withEnergy(ctx, x, func(v *Node) *Node { return Neg(ReduceSum(Log(v), 1)) })
	draws := device.Must(m.Condition(ctx, mat.NewDense(1, 2, []float64{1, gap}), dem.Sampling{Samples: 500})).Samples[0]
	if least := floats.Min(mat.Col(nil, 1, draws)); !(least > 0) {
		t.Errorf("a draw of %v is outside the support", least)
	}
	if _, err := m.Condition(ctx, mat.NewDense(1, 2, []float64{-1, gap}), dem.Sampling{}); err == nil || !strings.Contains(err.Error(), "no density") {
		t.Errorf("known values outside the support gave %v", err)
	}
}

func TestConditionWarnsOfTooFewRunsAndRefusesBadInput(t *testing.T) {
	ctx := devicetest.Go(t)
	m, _, _ := coupled(ctx)
	far := mat.NewDense(1, 3, []float64{gap, 0, 30})
	if c := device.Must(m.Condition(ctx, far, dem.Sampling{Temperatures: 2})); !strings.Contains(fmt.Sprint(c.Warnings), "raise Temperatures above 2") {
		t.Errorf("two temperatures gave %q", c.Warnings)
	}
	for want, err := range map[string]error{
		"needs 3 columns": second(m.Condition(ctx, plane, dem.Sampling{})),
		"Samples is -1":   second(m.Condition(ctx, far, dem.Sampling{Samples: -1})),
		"over 2 GB":       second(m.Condition(ctx, far, dem.Sampling{Samples: 1 << 30})),
		"+Inf at row 0":   second(m.Condition(ctx, mat.NewDense(1, 3, []float64{gap, 0, math.Inf(1)}), dem.Sampling{})),
		"model is empty":  second(new(dem.Model).Anomalies(ctx, far, dem.Sampling{})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// Under a Gaussian, twice the energy above its minimum is χ² with D degrees of freedom.
func TestAnomaliesMatchTheChiSquaredTail(t *testing.T) {
	ctx, chi := devicetest.Go(t), distuv.ChiSquared{K: 3}
	m, mean, precision := coupled(ctx)
	x := gaussianRows(30, 3, 2)
	a := device.Must(m.Anomalies(ctx, x, dem.Sampling{Samples: 4000, Temperatures: 40}))
	for i := range 30 {
		var offset mat.VecDense
		offset.SubVec(x.RowView(i), mean)
		square := mat.Inner(&offset, precision, &offset)
		near(t, "a score", a.Scores[i], (square-chi.Quantile(0.5))/2, 0.07)
		near(t, "a p-value", a.PValues[i], chi.Survival(square), 0.03)
	}
}

// A table in its own units: fill in a missing value, and find the row that does not belong.
func ExampleModel_Condition() {
	ctx := context.Background()
	table, _ := clusters(1000, 2, 0.25, 1) // heights near 150 and 190 cm go with 50 and 90 kg
	table.Apply(func(_, j int, v float64) float64 { return []float64{170, 70}[j] + 20*v }, table)
	model, err := dem.Fit(ctx, dem.Config{Hidden: []int{16}, Batch: 64, Leapfrogs: 5}, table)
	if err != nil {
		log.Fatal(err)
	}

	given, err := model.Condition(ctx, mat.NewDense(1, 2, []float64{190, math.NaN()}), dem.Sampling{Samples: 500})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("at 190 cm, about %.0f kg\n", 10*math.Round(given.Mean.At(0, 1)/10))

	anomalies, err := model.Anomalies(ctx, mat.NewDense(2, 2, []float64{190, 90, 190, 50}), dem.Sampling{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("unusual:", anomalies.PValues[0] < 0.01, anomalies.PValues[1] < 0.01)
	// Output:
	// at 190 cm, about 90 kg
	// unusual: false true
}
