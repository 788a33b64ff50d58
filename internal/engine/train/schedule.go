package train

import (
	"errors"
	"fmt"
	"math"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/learn"
)

func checkSchedule(o learn.Optimizer) error {
	switch {
	case o.Schedule != learn.Cosine && o.Schedule != learn.Constant:
		return fmt.Errorf("unknown Optimizer.Schedule %d: use learn.Cosine or learn.Constant, or set CustomSchedule", o.Schedule)
	case o.CustomSchedule == "":
		return nil
	case o.Schedule != learn.Cosine:
		return errors.New("the optimiser has both a Schedule and a CustomSchedule: leave Schedule unset")
	}
	_, err := o.CustomSchedule.Factors()
	return err
}

// RateAt returns the learning rate at a step, a float scalar counted from 0.
func (o Optimizer) RateAt(step *Node) *Node {
	var rate *Node
	switch {
	case o.CustomSchedule != "":
		factors, _ := o.CustomSchedule.Factors() // NewOptimizer has checked them.
		rate = MulScalar(interpolate(factors, step, o.Steps), o.Rate)
	case o.Schedule == learn.Constant:
		rate = Scalar(step.Graph(), step.DType(), o.Rate)
	default:
		rate = MulScalar(OnePlus(Cos(MulScalar(step, math.Pi/float64(o.Steps)))), o.Rate/2)
	}
	if o.Warmup > 0 {
		rate = Mul(rate, MinScalar(DivScalar(OnePlus(step), float64(o.Warmup)), 1))
	}
	return rate
}

// interpolate reads off, at step/steps, the line through values that are spread evenly from 0 to 1.
func interpolate(values []float64, step *Node, steps int) *Node {
	intervals := float64(len(values) - 1)
	position := MinScalar(MulScalar(ConvertDType(step, dtypes.Float64), intervals/float64(steps)), intervals)
	below := MinScalar(Floor(position), intervals-1)
	table := Const(step.Graph(), values)
	at := func(index *Node) *Node {
		return Reshape(Gather(table, Reshape(ConvertDType(index, dtypes.Int32), 1, 1)))
	}
	left, right := at(below), at(OnePlus(below))
	return ConvertDType(Add(left, Mul(Sub(position, below), Sub(right, left))), step.DType())
}

func (o Optimizer) momentumAt(step *Node) *Node {
	if o.FinalMomentum == 0 {
		return Scalar(step.Graph(), step.DType(), o.Momentum)
	}
	return AddScalar(MulScalar(step, (o.FinalMomentum-o.Momentum)/float64(o.Steps)), o.Momentum)
}
