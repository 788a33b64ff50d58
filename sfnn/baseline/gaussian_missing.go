package baseline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

const (
	maxEMSteps  = 1000
	leastChange = 1e-7 // in any filled value, in standard units, at which EM has converged
)

// fitByEM finds the maximum-likelihood Gaussian by EM, when some outputs are missing. The seen
// values' means are then not the model's, so it moves the coding's.
func (m *Gaussian) fitByEM(ctx context.Context, all regress.Cases) (slope, covariance *mat.Dense, err error) {
	var rows []int // A case with no output says nothing of p(y|x).
	for i := range all.Len() {
		if len(all.SeenOutputs(i)) > 0 {
			rows = append(rows, i)
		}
	}
	c, s := all.Rows(rows), &m.f.Coding
	var x, means mat.Dense
	x.Augment(c.X.Matrix(), array.Full(1, c.Len(), 1).Matrix())
	y, unseen := c.Y.Matrix(), mat.NewDense(s.Outputs(), s.Outputs(), nil)
	for step, change := 0, math.Inf(1); ; step++ {
		if slope, covariance, err = leastSquares(&x, y); err != nil || ctx.Err() != nil {
			return nil, nil, cmp.Or(err, ctx.Err())
		}
		if covariance.Add(covariance, unseen); change < leastChange {
			break
		} else if step == maxEMSteps {
			m.f.Warn("so many outputs are missing that the Gaussian's fit did not converge")
			break
		}
		means.Mul(&x, slope)
		before := slices.Clone(c.Y.Values)
		unseen = fillOutputs(c, &means, inverse(withFloor(covariance, s.Floor)))
		change = floats.Distance(before, c.Y.Values, math.Inf(1))
	}
	floats.Add(s.YMean, floats.MulTo(make([]float64, s.Outputs()), slope.RawRowView(s.Features()), s.YScale))
	return mat.DenseCopyOf(slope.Slice(0, s.Features(), 0, s.Outputs())), covariance, nil
}

// fillOutputs is the E step. It gives each missing output its mean given the seen ones, and returns
// the mean over the cases of the covariance that those leave.
func fillOutputs(c regress.Cases, means, precision *mat.Dense) *mat.Dense {
	outputs := c.Y.Dims[1]
	unseen, residual := mat.NewDense(outputs, outputs, nil), make([]float64, outputs)
	for i := range c.Len() {
		y, known := c.Y.Matrix().RawRowView(i), c.Known.Matrix().RawRowView(i)
		missing, _ := floats.Find(nil, func(k float64) bool { return k == 0 }, known, -1)
		if len(missing) == 0 {
			continue
		}
		floats.Mul(floats.SubTo(residual, y, means.RawRowView(i)), known)
		block, pull := mat.NewDense(len(missing), len(missing), nil), make([]float64, len(missing))
		block.Apply(func(a, b int, _ float64) float64 { return precision.At(missing[a], missing[b]) }, block)
		for a, j := range missing {
			pull[a] = floats.Dot(precision.RawRowView(j), residual)
		}
		spread := inverse(block) // y_m | y_s ~ N(μ_m − P_mm⁻¹ P_ms (y_s − μ_s), P_mm⁻¹), for the precision P
		for a, j := range missing {
			y[j] = means.At(i, j) - floats.Dot(spread.RawRowView(a), pull)
			for b, k := range missing {
				unseen.Set(j, k, unseen.At(j, k)+spread.At(a, b)/float64(c.Len()))
			}
		}
	}
	return unseen
}
