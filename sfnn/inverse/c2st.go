package inverse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/spatial/kdtree"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/tabular"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn/baseline"
)

const (
	leastDraws, mostTested = 50, 10000 // of each side
	testShare              = 0.3
	netSteps               = 4000
)

// C2ST is the classifier two-sample test: the accuracy with which a classifier tells draws from reference ones that it has not
// seen. It is 0.5 if they are of one distribution, and 1 if they never overlap. Both have a draw a row, and it uses equally many of
// each, up to 10,000.
//
// A classifier that fails to learn also scores 0.5, and so would call any draws perfect. So this is the better of two: a net
// with two layers of ten rectified units for each dimension, and a vote of the nearest neighbours, which has no training to fail.
func C2ST(ctx context.Context, draws, reference *mat.Dense, seed uint64) (learn.Estimate, error) {
	if err := check.Matrix("reference", reference, check.AnyWidth); err != nil {
		return learn.Estimate{}, err
	} else if err := check.Matrix("draws", draws, check.AnyWidth); err != nil {
		return learn.Estimate{}, err
	}
	n, d := min(draws.RawMatrix().Rows, reference.RawMatrix().Rows, mostTested), reference.RawMatrix().Cols
	if have := draws.RawMatrix().Cols; have != d || n < leastDraws {
		return learn.Estimate{}, fmt.Errorf("the draws have %d columns and the reference %d, with %d rows in the shorter: give both the same columns, and %d rows or more", have, d, n, leastDraws)
	}
	scaler, err := tabular.NewScaler(reference, reference, false)
	if err != nil {
		return learn.Estimate{}, err
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	x, labels := mat.NewDense(2*n, d, nil), make([]int, 2*n)
	for side, m := range []*mat.Dense{draws, reference} {
		for k, i := range rng.Perm(m.RawMatrix().Rows)[:n] {
			for j, v := range m.RawRowView(i) { // Far draws would otherwise set the net's scale.
				x.Set(2*k+side, j, 4*math.Asinh((v-scaler.Mean[j])/scaler.Scale[j]/4))
			}
			labels[2*k+side] = side
		}
	}
	cut := 2 * int((1-testShare)*float64(n))
	train, test := x.Slice(0, cut, 0, d).(*mat.Dense), x.Slice(cut, 2*n, 0, d).(*mat.Dense)
	ctx, release := device.SharePrograms(ctx)
	defer release()
	net, err := baseline.FitClassifier(ctx, baseline.ClassifierConfig{Hidden: []int{10 * d, 10 * d}, Steps: min(netSteps, 2*n), Batch: 200, Seed: seed,
		Optimizer: learn.Optimizer{Rate: 0.01}}, learn.Labelled{X: train, Labels: labels[:cut]})
	if err != nil {
		return learn.Estimate{}, err
	}
	byNet, err := net.Accuracy(ctx, test, labels[cut:])
	if byVote := vote(train, test); err == nil && byVote.Value > byNet.Value {
		return byVote, nil
	}
	return byNet, errors.Join(err, ctx.Err())
}

// vote returns the accuracy of the nearest neighbours' majority. In both sets the two sides' rows alternate.
func vote(train, test *mat.Dense) learn.Estimate {
	rows := train.RawMatrix().Rows
	points, sides := make(kdtree.Points, rows), map[*float64]int{}
	for i := range points {
		points[i] = slices.Clone(train.RawRowView(i))
		sides[&points[i][0]] = i % 2
	}
	tree, k, right := kdtree.New(points, false), int(math.Cbrt(float64(rows)))|1, make([]float64, test.RawMatrix().Rows)
	for i := range right {
		nearest, agree := kdtree.NewNKeeper(k), 0
		tree.NearestSet(nearest, kdtree.Point(test.RawRowView(i)))
		for _, found := range nearest.Heap {
			if sides[&found.Comparable.(kdtree.Point)[0]] == i%2 {
				agree++
			}
		}
		if 2*agree > k {
			right[i] = 1
		}
	}
	return learn.Mean(right)
}
