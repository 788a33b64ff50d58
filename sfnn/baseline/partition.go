package baseline

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// Integrating z out of the C-GRBM leaves a sum over the hidden units alone:
//
//	Z(x) = Πᵢ √(2π)σᵢ · Σₕ exp(c(x)·h + ½‖Wh‖²).

const (
	maxExactHidden = 16
	exactValues    = 1 << 20 // in one block of the enumeration
	annealBlock    = 16      // values of x annealed at once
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
	standard, err := m.f.completeCases("C-GRBM", data)
	if err = errors.Join(err, check.Setting("Temperatures", &how.Temperatures, 2000), check.Setting("Runs", &how.Runs, 64)); err != nil {
		return e, err
	}
	query := regress.Query{Name: "free energy", Block: rowBlock, Cases: standard}
	unnormalised, allBiases, err := m.f.Run.RunTwo(ctx, query, func(in regress.Feed) (unnormalised, biases *Node) {
		r := m.given(in.Params, in.X)
		return r.unnormalised(in.Y), r.bias
	})
	if err != nil {
		return e, err
	}
	groups := groupRows(standard.X.Matrix())
	firsts := make([]int, len(groups))
	for g, rows := range groups {
		firsts[g] = rows[0]
	}
	biases := array.FromMatrix(learn.Rows(allBiases.Matrix(), firsts...))

	var sums []learn.Estimate
	if biases.Dims[1] <= maxExactHidden && !how.Always {
		sums, err = m.enumerate(ctx, biases)
	} else {
		sums, err = m.anneal(ctx, biases, how)
	}
	if err != nil {
		return e, err
	}
	cases, variance, warnings := unnormalised.Values, 0.0, []string(nil)
	for g, rows := range groups {
		for _, i := range rows {
			cases[i] -= sums[g].Value
		}
		variance += math.Pow(sums[g].StdErr*float64(len(rows))/float64(len(cases)), 2)
		warnings = slices.Compact(append(warnings, sums[g].Warnings...))
	}
	e, err = m.f.LogLikelihood(cases, standard, warnings...)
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

// everyState returns each h for the coupling w, as [states, hidden].
func everyState(w *Node) *Node {
	hidden := ops.Dim(w, 1)
	return AddScalar(regress.BinaryDigits(Iota(w.Graph(), ops.Like(w, 1<<hidden), 0), hidden), -0.5)
}

// unnormalised returns log p(y|x) plus the logarithm of the sum over the hidden units.
func (r rbm) unnormalised(y *Node) *Node {
	return Neg(Add(r.freeEnergy(y), ReduceAllSum(AddScalar(Log(r.deviation), ops.Log2Pi/2))))
}

// logSumOverStates returns log Σₕ exp(c·h + ½‖Wh‖²) for each row of c.
func logSumOverStates(w, c *Node) *Node {
	h := everyState(w)
	coupled := ReduceSum(Mul(h, ops.Times(h, DotGeneral(w, []int{0}, nil, w, []int{0}, nil))), -1)
	return ops.LogSumExp(Add(ops.TimesT(c, h), ops.Row(MulScalar(coupled, 0.5), c)), -1)
}

// enumerate returns that sum for each row of biases.
func (m *CGRBM) enumerate(ctx context.Context, biases array.Array) ([]learn.Estimate, error) {
	hidden := biases.Dims[1]
	query := regress.Query{Name: "enumerate", Block: min(rowBlock, exactValues>>hidden), Units: biases}
	logSums, err := m.f.Run.RunOne(ctx, query, func(in regress.Feed) *Node {
		return logSumOverStates(unflattenRBM(in.Params).coupling, in.Units)
	})
	sums := make([]learn.Estimate, len(logSums.Values))
	for i, v := range logSums.Values {
		sums[i].Value = v
	}
	return sums, err
}

// anneal estimates the same sum by AIS, from β = 0, where the units are independent, to 1.
func (m *CGRBM) anneal(ctx context.Context, biases array.Array, how Annealing) ([]learn.Estimate, error) {
	query := regress.Query{Name: fmt.Sprint("anneal", how.Runs), Block: annealBlock, Seed: how.Seed, Number: float64(how.Temperatures), Units: biases}
	logWeights, err := m.f.Run.RunOne(ctx, query, func(in regress.Feed) *Node {
		c := BroadcastToDims(InsertAxes(in.Units, 1), ops.Dim(in.Units, 0), how.Runs, ops.Dim(in.Units, 1))
		root := rbm{w: unflattenRBM(in.Params).coupling}.root()
		_, logWeights := anneal.Run(anneal.Path[[]*Node]{ // f_β(h) = exp(c·h + β ½‖Wh‖²), which is the machine with the coupling √β W.
			Beta: func(step *Node) *Node { return Div(step, in.Number) },
			LogRatio: func(h []*Node, from, to *Node) *Node {
				return Mul(MulScalar(Sub(to, from), 0.5), ReduceSum(Square(ops.TimesT(h[0], root)), -1))
			},
			Move: func(h []*Node, beta *Node) []*Node {
				return []*Node{gibbsStep(h[0], Mul(root, Sqrt(beta)), c, in.Rand)}
			},
		}, in.Number, []*Node{drawUnits(c, in.Rand)}, logTwoCosh(c))
		return logWeights
	})
	if err != nil {
		return nil, err
	}
	sums := make([]learn.Estimate, biases.Dims[0])
	for i := range sums {
		summary := anneal.Summarise(logWeights.Matrix().RawRowView(i))
		if sums[i] = (learn.Estimate{Value: summary.LogMean, StdErr: summary.StdErr}); summary.TooFew() {
			sums[i].Warnings = []string{"too few AIS runs carry the weight for some x, so log Z may be too low and this too high: add Temperatures"}
		}
	}
	return sums, nil
}
