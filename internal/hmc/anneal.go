package hmc

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/ops"
	"github.com/manymodes/manymodes/internal/train"
)

// Pilots is how many chains, the first, tune the step size and are then thrown away. The others'
// transitions never depend on their own past, which keeps their weights unbiased.
const Pilots = 8

// outside stands for the energy of a point where the target has no density.
const outside = 1e30

// The arrays of an annealing job's state. A snapshot keeps those before annealStep.
const (
	AnnealPosition  = iota
	AnnealLogWeight // float64
	annealStep
	annealEnergy // the target's, carried between temperatures like its gradient
	annealGradient
)

// Anneal describes a passage through the energies (1 − β) F₀ + β F of eq. 5.
type Anneal struct {
	Energy, Gradient Func // F; the gradient may be nil
	Params           []array.Array

	// F₀ = ½ (v − Mean) Precision (v − Mean)ᵀ. A diagonal Precision is a vector.
	Mean, Precision array.Array

	Betas   []float64   // from the start's to the end's, in either direction
	Start   array.Array // draws at Betas[0], the pilots first
	LogStep float64
	Kernel
}

// Job returns the job that takes one temperature a step, given the results of Prime. Its metric is
// the acceptance.
func (a Anneal) Job(primed []array.Array) train.Job {
	if a.Gradient == nil {
		a.Gradient = Differentiate(a.Energy)
	}
	return train.Job{
		Metric: "acceptance", Steps: len(a.Betas) - 1, Params: annealStep, Update: a.update,
		State: []array.Array{a.Start, array.Zeros(a.Start.Dims[0]).AsDouble(), array.Full(a.LogStep), primed[0], primed[1]},
		Data:  slices.Concat([]array.Array{array.Vector(a.Betas).AsDouble(), a.Mean, a.Precision}, a.Params),
	}
}

// Prime builds the target's energy and gradient at the start, from (start, params...).
func (a Anneal) Prime(in []*Node) []*Node {
	at := NewField(a.Energy, a.Gradient).At(in[0], in[1:])
	inside := LogicalAnd(IsFinite(at.Energy), IsFinite(ReduceSum(at.Gradient, 1)))
	return []*Node{Where(inside, at.Energy, AddScalar(ZerosLike(at.Energy), outside)),
		Where(inside, at.Gradient, ZerosLike(at.Gradient))}
}

func (a Anneal) update(state, data []*Node, step *Node, rng *ops.Rand) ([]*Node, *Node) {
	v, energy, gradient := state[AnnealPosition], state[annealEnergy], state[annealGradient]
	betaAt := func(k *Node) *Node { return Reshape(Gather(data[0], Reshape(ConvertDType(k, dtypes.Int32), 1, 1))) }
	before, beta := betaAt(step), betaAt(OnePlus(step))
	params := slices.Concat([]*Node{ConvertDType(beta, v.DType())}, data[1:])

	// log w += F_{k−1}(v) − F_k(v) = (β_k − β_{k−1}) (F₀(v) − F(v))
	baseEnergy, _ := base(v, params)
	gap := Sub(ConvertDType(baseEnergy, dtypes.Float64), ConvertDType(energy, dtypes.Float64))
	logWeight := Add(state[AnnealLogWeight], Mul(Sub(beta, before), gap))

	to, info := a.Step(a.field(), params, temper(v, energy, gradient, params), state[annealStep], rng)
	logStep := Track(state[annealStep], ReduceAllMean(Slice(info.Acceptance, AxisRange(0, Pilots))), a.Rejection)
	return []*Node{to.V, logWeight, logStep, to.Extra[0], to.Extra[1]}, ReduceAllMean(info.Acceptance)
}

// field is the tempered landscape. Its params are β, the base's mean and precision, then F's.
func (a Anneal) field() Field {
	return Field{
		At: func(v *Node, params []*Node) Point {
			return temper(v, a.Energy(v, params[3:]), a.Gradient(v, params[3:]), params)
		},
		Energy: func(v *Node, params []*Node) *Node {
			baseEnergy, _ := base(v, params)
			return mix(baseEnergy, a.Energy(v, params[3:]), params[0])
		},
		Gradient: func(v *Node, params []*Node) *Node {
			return mix(baseGradient(v, params), a.Gradient(v, params[3:]), params[0])
		},
	}
}

func temper(v, energy, gradient *Node, params []*Node) Point {
	baseEnergy, baseGradient := base(v, params)
	return Point{V: v, Energy: mix(baseEnergy, energy, params[0]), Gradient: mix(baseGradient, gradient, params[0]),
		Extra: []*Node{energy, gradient}}
}

func mix(base, target, beta *Node) *Node { return Add(Mul(OneMinus(beta), base), Mul(beta, target)) }

func base(v *Node, params []*Node) (energy, gradient *Node) {
	gradient = baseGradient(v, params)
	return MulScalar(ReduceSum(Mul(Sub(v, ops.Row(params[1], v)), gradient), 1), 0.5), gradient
}

func baseGradient(v *Node, params []*Node) *Node {
	centred, precision := Sub(v, ops.Row(params[1], v)), params[2]
	if precision.Rank() == 1 {
		return Mul(centred, ops.Row(precision, v))
	}
	return ops.Times(centred, precision)
}
