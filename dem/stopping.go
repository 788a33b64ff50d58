package dem

import (
	"context"
	"math"
	"slices"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
)

// How a stage with no Steps of its own trains.
const (
	heldOutShare = 0.15
	maxHeldOut   = 2000
	minToHoldOut = 20 // cases

	automaticSteps = 2000
	scores         = 40 // on the held-out cases, over those steps
	patience       = 12 // scores with no new best, after which the stage stops
)

// automaticData adds to the training cases their Gaussian, any held-out cases, and a blur that fades
// as the cases grow in number: it is the standard error of their mean. A custom energy gets no blur,
// which could leave its support.
func (f *fitter) automaticData() dataset[array.Array] {
	data := dataset[array.Array]{cases: f.data, gaussian: f.gaussian()}
	if len(f.heldOut.Values) > 0 {
		data.heldOut = &f.heldOut
	}
	if !f.full.isCustom() {
		data.blur = 1 / math.Sqrt(float64(f.data.Dims[0]))
	}
	return data
}

// A gaussian is v = mean + z·root, for z ~ N(0, I). root is triangular.
type gaussian[T any] struct{ mean, root T }

func (n *gaussian[T]) flatten() []T { return []T{n.mean, n.root} }

func unflattenGaussian[T any](flat *list[T]) *gaussian[T] {
	return &gaussian[T]{mean: flat.Next(), root: flat.Next()}
}

func (f *fitter) gaussian() *gaussian[array.Array] {
	n, dim := f.data.Matrix().Dims()
	var covariance mat.SymDense
	stat.CovarianceMatrix(&covariance, f.data.Matrix().Slice(0, min(n, 20*dim+maxHeldOut), 0, dim), nil)
	for j := range dim { // This keeps it positive definite, and wide where the cases are too few to tell.
		covariance.SetSym(j, j, covariance.At(j, j)+f.deviation*f.deviation*(1e-4+float64(dim)/float64(n)))
	}
	var cholesky mat.Cholesky
	cholesky.Factorize(&covariance)
	return &gaussian[array.Array]{mean: array.Vector(f.mean), root: array.FromMatrix(cholesky.RawU())}
}

// runAndStopEarly keeps the step that scores best, and ends when that is long past. If it was only
// noise that ended the run, it is made again to its full length, over which the rate decays.
func (m *Model) runAndStopEarly(ctx context.Context, name string, job train.Job) (*Model, error) {
	job.Scores, job.Patience = scores, patience
	next, err := m.run(ctx, name, job)
	if err != nil {
		return nil, err
	}
	curves := next.history.Curves
	if scored := curves[len(curves)-1].Values; len(scored) == scores || !stoppedByNoise(scored) {
		return next, nil
	}
	job.Patience = 0
	return m.run(ctx, name, job)
}

// stoppedByNoise reports whether the scores since the best still jump about, as at a high learning
// rate, and have neither levelled off nor clearly fallen.
func stoppedByNoise(scored []float64) bool {
	const level, clearly = 0.05, 5 // nats; times the noise
	recent := scored[len(scored)-patience:]
	changes := floats.SubTo(make([]float64, patience-1), recent[1:], recent[:patience-1])
	noise, fall := stat.StdDev(changes, nil)/math.Sqrt2, slices.Max(scored)-stat.Mean(recent[patience*2/3:], nil)
	return noise > level && fall < clearly*noise
}

// heldOutScore builds the log-likelihood of the held-out cases, or their score-matching objective.
func (f *fitter) heldOutScore(a architecture, data dataset[array.Array]) func(flat, flatData []*g.Node, rng *ops.Rand) *g.Node {
	// A log-likelihood is reckoned in the Gaussian's z, and this takes it to the data's units.
	logVolume := f.units.logVolume()
	for j := range a.Dim {
		logVolume += math.Log(data.gaussian.root.Matrix().At(j, j))
	}
	return func(flat, flatData []*g.Node, rng *ops.Rand) *g.Node {
		p, d := unflattenKept(a, (*list[*g.Node])(&flat)).params, unflattenDataset(data, flatData)
		if f.Objective != Likelihood {
			value, _ := f.Objective.of(a, 2*maxHeldOut, f.Noise).build(p, dataset[*g.Node]{cases: *d.heldOut}, nil, rng)
			return value
		}
		losses := g.Add(a.freeEnergy(*d.heldOut, p), roughLogZ(a, p, d.gaussian, rng)) // −log p(z)
		return g.AddScalar(g.Neg(g.ReduceAllMean(tamed(losses, a.Dim))), -logVolume)
	}
}

// tamed lets a loss grow only as its logarithm once it is far beyond what N(0, I) would have.
// Otherwise one outlier among a few held-out cases would choose the step.
func tamed(losses *g.Node, dim int) *g.Node {
	d := float64(dim)
	limit := d/2*(1+ops.Log2Pi) + 5 + 3*math.Sqrt(d)
	return g.Add(g.MinScalar(losses, limit), g.Log1p(g.MaxScalar(g.AddScalar(losses, -limit), 0)))
}

// The annealing that compares one step of training with another. It costs about 20 updates.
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
