package dem

import (
	"errors"
	"fmt"
	"math"

	g "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Objective is what training climbs.
type Objective int

const (
	// Likelihood is the paper's contrastive backpropagation: eq. 3, with samples from persistent
	// chains.
	Likelihood Objective = iota
	// ScoreMatching fits the slope of the energy, and needs no samples. It has a closed form for a
	// one-layer SPoT only.
	ScoreMatching
	// DenoisingScoreMatching fits the slope of any energy to the data blurred by Config.Noise.
	DenoisingScoreMatching
)

// An objective builds what one update climbs.
type objective struct {
	metric  string // the name of what it reports
	samples bool   // whether it needs the chains

	// build returns the value to climb and the one to report. chains is nil unless it samples.
	build func(p nodes, data dataset[*g.Node], chains *g.Node, rng *ops.Rand) (value, metric *g.Node)
}

func (o Objective) of(a architecture, batch int, noise array.Array) objective {
	switch o {
	case ScoreMatching:
		return scoreMatching(a, batch)
	case DenoisingScoreMatching:
		return denoising(a, batch, noise)
	}
	return likelihood(a, batch)
}

// A run has diverged, though its numbers may stay finite, when it passes one of these.
const (
	maxGap    = 300 // nats a dimension between the chains and the data
	maxSpread = 1e6 // the chains' mean square over the data's
	maxJump   = 5   // of log σ² in one update
)

// failUnless turns the metric into NaN, which stops the run as diverged.
func failUnless(sound, metric *g.Node) *g.Node {
	return g.Where(sound, metric, scalarLike(metric, math.NaN()))
}

func scalarLike(like *g.Node, value float64) *g.Node {
	return g.Scalar(like.Graph(), like.DType(), value)
}

// likelihood is the objective whose gradient is eq. 3, E_model[∂F/∂θ] − E_data[∂F/∂θ].
func likelihood(a architecture, batch int) objective {
	if a.Components > 0 {
		return stratified(a)
	}
	return objective{metric: contrastiveMetric, samples: true,
		build: func(p nodes, data dataset[*g.Node], chains *g.Node, rng *ops.Rand) (*g.Node, *g.Node) {
			return contrastive(a, p, chains, drawBatch(data, batch, rng))
		}}
}

// contrastive returns the chains' mean energy less the cases', to climb and to report.
func contrastive(a architecture, p nodes, chains, cases *g.Node) (value, metric *g.Node) {
	// Samples and cases go through the net together, so that the products are larger.
	f, n := a.freeEnergy(g.Concatenate([]*g.Node{chains, cases}, 0), p), ops.Dim(chains, 0)
	gap := g.Sub(g.ReduceAllMean(g.Slice(f, g.AxisRange(0, n))), g.ReduceAllMean(g.Slice(f, g.AxisRange(n)))) // eq. 3
	return gap, guarded(gap, chains, cases)
}

// guarded returns the gap between the chains' energy and the cases', or NaN if the run has diverged.
func guarded(gap, chains, cases *g.Node) *g.Node {
	near := g.LessThan(g.Abs(gap), scalarLike(gap, maxGap*float64(ops.Dim(cases, 1)+10)))
	held := g.LessThan(g.ReduceAllMean(g.Square(chains)), g.MulScalar(g.OnePlus(g.ReduceAllMean(g.Square(cases))), maxSpread))
	return failUnless(g.LogicalAnd(near, held), gap)
}

const contrastiveMetric, scoreMatchingMetric = "energy of the chains less the data's", "score-matching objective"

// scoreMatching is minus Hyvärinen's loss, ½‖∇F‖² − ∇²F, for a one-layer SPoT.
func scoreMatching(a architecture, batch int) objective {
	return objective{metric: scoreMatchingMetric,
		build: func(p nodes, data dataset[*g.Node], _ *g.Node, rng *ops.Rand) (*g.Node, *g.Node) {
			v := drawBatch(data, batch, rng)
			laplacian := a.energy().(spot).laplacian(v, p)
			slope := a.gradient(v, withTransposes(a, p, transposeNode))
			value := g.ReduceAllMean(g.Sub(laplacian, g.MulScalar(g.ReduceSum(g.Square(slope), 1), 0.5)))
			return value, value
		}}
}

// denoising is minus Vincent's loss, ½‖∇F(v + sε) − ε/s‖², without its constant. Each ε is used
// with −ε too, which cancels the part of the gradient's noise that grows as 1/s.
func denoising(a architecture, batch int, noise array.Array) objective {
	return objective{metric: scoreMatchingMetric,
		build: func(p nodes, data dataset[*g.Node], _ *g.Node, rng *ops.Rand) (*g.Node, *g.Node) {
			v := rng.Batch(batch, data.cases)[0] // with no blur, since it adds its own
			e := rng.Normal(v.Shape())
			v, e = g.Concatenate([]*g.Node{v, v}, 0), g.Concatenate([]*g.Node{e, g.Neg(e)}, 0)
			s := ops.Constant(v, noise)
			slope := a.gradient(g.Add(v, g.Mul(e, s)), withTransposes(a, p, transposeNode))
			value := g.ReduceAllMean(g.ReduceSum(g.Mul(slope, g.Sub(g.Div(e, s), g.MulScalar(slope, 0.5))), 1))
			return value, value
		}}
}

// hybrid is eq. 7, (1 − α) log p(y|v) + α log p(y, v), which is log p(y|v) + α log p(v). The first
// term is over the labelled cases, and the second over all.
func hybrid(a architecture, batch int, alpha float64) objective {
	return objective{metric: "log p(y|v)", samples: alpha > 0,
		build: func(p nodes, data dataset[*g.Node], chains *g.Node, rng *ops.Rand) (*g.Node, *g.Node) {
			labelled := unflattenExamples(rng.Batch(batch, data.labelled.flatten()...))
			fit := ops.LogSoftmaxLikelihood(a.logits(labelled.cases, p), labelled.labels)
			if alpha == 0 {
				return fit, fit
			}
			gap, guard := likelihood(a, batch).build(p, data, chains, rng)
			return g.Add(fit, g.MulScalar(gap, alpha)), failUnless(g.IsFinite(guard), fit) // eq. 7
		}}
}

// suits says why an objective cannot train an architecture, if it cannot.
func (o Objective) suits(a architecture) error {
	switch {
	case o == ScoreMatching && (a.Family != spotKind.key || a.depth() > 1):
		return errors.New("ScoreMatching has a closed form for a one-layer SPoT only: use DenoisingScoreMatching")
	case !a.isCustom():
		return nil
	}
	if err := a.differentiable(false); err != nil {
		return fmt.Errorf("every objective needs the gradient of the custom energy, and GoMLX cannot build it: %w", err)
	}
	if o == DenoisingScoreMatching {
		if err := a.differentiable(true); err != nil {
			return fmt.Errorf("DenoisingScoreMatching needs second derivatives of the custom energy, and GoMLX cannot build them, so use Likelihood: %w", err)
		}
	}
	return nil
}

// differentiable traces the derivatives of the energy that training takes. It runs nothing.
func (a architecture) differentiable(twice bool) error {
	_, err := device.Fingerprint(func(in []*g.Node) []*g.Node {
		flat := list[*g.Node](in)
		v := flat.Next()
		slopes := g.Gradient(g.ReduceAllSum(a.freeEnergy(v, unflattenParams(a, flat))), in...)
		if twice {
			return g.Gradient(g.ReduceAllSum(g.Square(slopes[0])), flat...)
		}
		return slopes
	}, append([]array.Array{a.trialCases()}, zeros(a.layout())...)...)
	return err
}
