package sfnn

import (
	"fmt"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// variational climbs the evidence lower bound, in the net and its recognition network together:
//
//	E_q log p(y|h, x) − Σₗ E_q KL(q(hₗ | h below, x, y) ‖ p(hₗ | h below, x)).
func variational(b Batch) (surrogate, estimate *Node) {
	n, cases := b.net, b.cases
	stem := n.stem(cases.X)
	q := n.proposal(n.encode(cases.X, stem, cases.Y, cases.Known))
	p := n.forwardFrom(stem, q.steer(straightThrough(b)))
	bound := n.logLikelihood(target{y: cases.Y, known: cases.Known}, p) // A Gram matrix would cost more than so few samples.
	for i, logits := range q.logits {
		bound = Sub(bound, sumUnits(divergence(logits, p.logits[i])))
	}
	estimate = ReduceAllMean(bound)
	if b.masks == nil {
		return estimate, estimate
	}

	// p(h | x, part of y) is the mean of p(h|x, y) over the rest of y. So q learns to tell, from a part,
	// what it makes of the whole. The net itself learns nothing from this term.
	known := b.masks
	if cases.Known != nil {
		known = Mul(known, cases.Known)
	}
	partial := n.proposal(n.encode(cases.X, stem, cases.Y, known))
	surrogate = estimate
	partial.follow(p)
	for i, logits := range q.logits {
		surrogate = Sub(surrogate, ReduceAllMean(sumUnits(divergence(StopGradient(logits), partial.logits[i]))))
	}
	return surrogate, estimate
}

// divergence returns each unit's KL(Bernoulli(σ(a)) ‖ Bernoulli(σ(b))).
func divergence(a, b *Node) *Node {
	return Add(Mul(Sigmoid(a), Sub(a, b)), Sub(ops.Log1pExp(b), ops.Log1pExp(a)))
}

// checkMasks returns Config.Masks as a list of one array, or of none.
func checkMasks(masks *mat.Dense, outputs int) ([]array.Array, error) {
	if masks == nil {
		return nil, nil
	}
	if err := check.Matrix("Masks", masks, outputs); err != nil {
		return nil, err
	}
	all := array.FromMatrix(masks)
	for i, v := range all.Values {
		if v != 0 && v != 1 {
			return nil, fmt.Errorf("the value of Masks at row %d, column %d is %v: use 1 for known and 0 for missing", i/outputs, i%outputs, v)
		}
	}
	return []array.Array{all}, nil
}
