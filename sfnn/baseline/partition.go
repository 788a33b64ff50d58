package baseline

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/learn"
)

// Integrating z out of the C-GRBM leaves a sum over the hidden units alone:
//
//	Z(x) = Πᵢ √(2π)σᵢ · Σₕ exp(c(x)·h + ½‖Wh‖²).

const (
	maxExactHidden = 16
	exactValues    = 1 << 20 // in one block of the enumeration
	annealBlock    = 16      // values of x annealed at once
	fewRuns        = 5       // effective, below which AIS is not to be trusted
)

// Annealing says how to estimate the partition function of a C-GRBM too large to enumerate.
type Annealing struct {
	Temperatures int // default 2,000
	Runs         int // for each distinct x; default 64
	Seed         uint64
	Always       bool // anneal even where the exact sum is at hand, to compare the two
}

// LogLikelihood returns the mean of log p(y|x) over the cases. Each distinct x has its own partition
// function: exact with up to 16 hidden units, and otherwise by annealed importance sampling, whose
// error is part of the standard error.
func (m *CGRBM) LogLikelihood(ctx context.Context, data learn.Pairs, how Annealing) (e learn.Estimate, err error) {
	defer device.Catch(&err)
	x, y, err := m.f.standardPairs(data)
	if err = errors.Join(err, check.Setting("Temperatures", &how.Temperatures, 2000), check.Setting("Runs", &how.Runs, 64)); err != nil {
		return e, err
	}
	out := device.Must(m.f.mapRows(ctx, "free energy", func(params, in []*Node) []*Node {
		r := m.given(params, in[0])
		gaussian := ReduceAllSum(AddScalar(Log(r.deviation), ops.Log2Pi/2))
		return []*Node{Neg(Add(r.freeEnergy(in[1]), gaussian)), r.bias}
	}, nil, x, y))
	groups := groupRows(data.X)
	firsts := make([]int, len(groups))
	for g, rows := range groups {
		firsts[g] = rows[0]
	}
	biases := array.FromMatrix(learn.Rows(out[1].Matrix(), firsts...))

	var sums []learn.Estimate
	if biases.Dims[1] <= maxExactHidden && !how.Always {
		sums = m.enumerate(ctx, biases)
	} else {
		sums = m.anneal(ctx, biases, how)
	}
	cases, variance, warnings := out[0].Values, 0.0, slices.Clone(m.f.History.Warnings)
	for g, rows := range groups {
		for _, i := range rows {
			cases[i] -= sums[g].Value
		}
		variance += math.Pow(sums[g].StdErr*float64(len(rows))/float64(len(cases)), 2)
		warnings = slices.Compact(append(warnings, sums[g].Warnings...))
	}
	e, err = m.f.Scaler.LogLikelihood(cases, nil, warnings...)
	e.StdErr = math.Sqrt(e.StdErr*e.StdErr + variance)
	return e, err
}

// groupRows lists the rows that share each distinct value, in order of first appearance.
func groupRows(m *mat.Dense) (groups [][]int) {
	index := map[string]int{}
	for i := range m.RawMatrix().Rows {
		var content []byte
		for _, v := range m.RawRowView(i) {
			content = binary.LittleEndian.AppendUint64(content, math.Float64bits(v))
		}
		key := string(content)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], i)
	}
	return groups
}

// enumerate returns log Σₕ exp(c·h + ½‖Wh‖²) for each row c of biases.
func (m *CGRBM) enumerate(ctx context.Context, biases array.Array) []learn.Estimate {
	hidden := biases.Dims[1]
	states := array.Zeros(1<<hidden, hidden)
	for i := range states.Values {
		states.Values[i] = float64(i/hidden>>(i%hidden)&1) - 0.5
	}
	program := m.f.programs.Get(ctx, "enumerate", func(in []*Node) []*Node {
		w, h, c := in[0], in[1], in[2]
		coupled := ReduceSum(Mul(h, ops.Times(h, DotGeneral(w, []int{0}, nil, w, []int{0}, nil))), -1)
		return []*Node{ops.LogSumExp(Add(ops.TimesT(c, h), ops.Row(MulScalar(coupled, 0.5), c)), -1)}
	})
	sums := make([]learn.Estimate, biases.Dims[0])
	for i, v := range device.Must(device.MapRows(ctx, program, min(rowBlock, exactValues>>hidden), []array.Array{m.f.params[coupling], states}, biases))[0].Values {
		sums[i].Value = v
	}
	return sums
}

// anneal estimates the same sum through the machines with coupling βW, from β = 0, where the units
// are independent, to 1. The steps are even in β².
func (m *CGRBM) anneal(ctx context.Context, biases array.Array, how Annealing) []learn.Estimate {
	program := m.f.programs.Get(ctx, fmt.Sprint("anneal", how.Runs), func(in []*Node) []*Node {
		root, count, c, rng := rbm{w: in[0]}.root(), in[1], in[3], ops.NewRand(in[2], in[4])
		c = BroadcastToDims(InsertAxes(c, 1), ops.Dim(c, 0), how.Runs, ops.Dim(c, 1))
		start := []*Node{drawUnits(c, rng), ConvertDType(logTwoCosh(c), dtypes.Float64)}
		return ops.Loop(count, start, append(rng.Key(), c, root, count), func(i *Node, state, fixed []*Node) []*Node {
			rng, h, c, root, count := ops.RandFromKey(fixed).Fold(i), state[0], fixed[2], fixed[3], fixed[4]
			gain := Div(ReduceSum(Square(ops.TimesT(h, root)), -1), MulScalar(count, 2))
			beta := Sqrt(Div(OnePlus(ConvertDType(i, count.DType())), count))
			return []*Node{drawUnits(Add(field(h, Mul(root, beta), rng), c), rng), Add(state[1], ConvertDType(gain, dtypes.Float64))}
		})[1:]
	})
	fixed := []array.Array{m.f.params[coupling], array.Full(float64(how.Temperatures)), ops.Seed(how.Seed)}
	logWeights := device.Must(device.MapRows(ctx, program, annealBlock, fixed, biases))[0].Matrix()
	sums := make([]learn.Estimate, biases.Dims[0])
	for i := range sums {
		row, runs := logWeights.RawRowView(i), float64(how.Runs)
		total := floats.LogSumExp(row)
		floats.Scale(2, row)
		effective := math.Exp(2*total - floats.LogSumExp(row))
		sums[i] = learn.Estimate{Value: total - math.Log(runs), StdErr: math.Sqrt(max(1/effective-1/runs, 0))}
		if effective < fewRuns {
			sums[i].Warnings = []string{"under five AIS runs carry the weight for some x, so log Z may be too low and this too high: add Temperatures"}
		}
	}
	return sums
}
