package dem

import (
	"math"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// stepsPerScore is the fewest updates between two scores, each of which costs about 20.
const stepsPerScore = 50

// A gaussian is v = mean + z·root, for z ~ N(0, I). root is triangular.
type gaussian[T any] struct{ mean, root T }

func (n *gaussian[T]) flatten() []T { return []T{n.mean, n.root} }

func unflattenGaussian[T any](flat *list[T]) *gaussian[T] {
	return &gaussian[T]{mean: flat.Next(), root: flat.Next()}
}

func (f *fitter) gaussian() *gaussian[array.Array] {
	n, dim := f.data.Matrix().Dims()
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, f.data.Matrix().Slice(0, min(n, 20*dim+2000), 0, dim), nil)
	for j := range dim { // This keeps it positive definite, and wide where the cases are too few to tell.
		covariance.SetSym(j, j, covariance.At(j, j)+f.deviation*f.deviation*(1e-4+float64(dim)/float64(n)))
	}
	var cholesky mat.Cholesky
	cholesky.Factorize(&covariance)
	return &gaussian[array.Array]{mean: array.Vector(f.mean), root: array.FromMatrix(cholesky.RawU())}
}

// heldOutScore builds the log-likelihood of the held-out cases, or their score-matching objective.
func (f *fitter) heldOutScore(a architecture, data dataset[array.Array]) func(flat, flatData []*g.Node, rng *ops.Rand) *g.Node {
	// A log-likelihood is reckoned in the Gaussian's z, and this takes it to the data's units.
	logVolume := f.units.LogVolume()
	for j := range a.Dim {
		logVolume += math.Log(data.gaussian.root.Matrix().At(j, j))
	}
	return func(flat, flatData []*g.Node, rng *ops.Rand) *g.Node {
		p, d := unflattenKept(a, (*list[*g.Node])(&flat)).params, unflattenDataset(data, flatData)
		if f.Objective != Likelihood {
			value, _ := f.Objective.of(a, 2*data.heldOut.Dims[0]+f.Batch, f.noise()).build(p, dataset[*g.Node]{cases: *d.heldOut}, nil, rng)
			return value
		}
		losses := g.Add(a.freeEnergy(*d.heldOut, p), roughLogZ(a, p, d.gaussian, rng)) // −log p(z)
		return g.AddScalar(g.Neg(g.ReduceAllMean(robust(losses, a.Dim))), -logVolume)
	}
}

// robust lets a loss grow only as its logarithm once it is far beyond what N(0, I) would have.
// Otherwise one outlier among a few held-out cases would choose the step.
func robust(losses *g.Node, dim int) *g.Node {
	d := float64(dim)
	limit := d/2*(1+ops.Log2Pi) + 5 + 3*math.Sqrt(d)
	return g.Add(g.MinScalar(losses, limit), g.Log1p(g.MaxScalar(g.AddScalar(losses, -limit), 0)))
}

// The annealing that compares one step of training with another.
const roughRuns, roughTemperatures = 128, 100

// roughLogZ is a short AIS (eq. 5) from the data's Gaussian. It is the log Z of exp(−F) as a density of z.
func roughLogZ(a architecture, p nodes, base *gaussian[*g.Node], rng *ops.Rand) *g.Node {
	p = withTransposes(a, p, transposeNode)
	at := func(z *g.Node) *g.Node { return ops.Affine(z, base.root, base.mean) }
	path := annealing{
		excess: func(z *g.Node) *g.Node { return g.Sub(a.freeEnergy(at(z), p), halfSquare(z)) },
		slope:  func(z *g.Node) *g.Node { return g.Sub(ops.TimesT(a.gradient(at(z), p), base.root), z) },
		runs:   roughRuns,
	}
	start := particles[*g.Node]{z: rng.Normal(ops.Like(base.root, roughRuns, a.Dim)), logStep: g.Zeros(base.root.Graph(), ops.Like(base.root, 1, 1))}
	start.logStep = g.AddScalar(start.logStep, firstLogStep)
	_, logWeights := path.run(start, scalarLike(base.root, 0), scalarLike(base.root, roughTemperatures), rng)
	return g.AddScalar(g.ConvertDType(ops.LogSumExp(logWeights, 0), base.root.DType()), float64(a.Dim)/2*ops.Log2Pi-math.Log(roughRuns))
}
