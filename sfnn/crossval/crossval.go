// Package crossval scores a model of p(y|x) by k-fold cross-validation, for a table too small to
// spare a test set.
package crossval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
)

// Folds says how to cut the cases.
type Folds struct {
	K    int // default 5
	Seed uint64
}

// Score returns the mean of log p(y|x), with each case scored by a model that was fitted without
// its fold. Its Cases are in the data's order, so two scores with the same Folds have a paired Minus.
//
// A fold has whole [learn.Pairs.Blocks], so a group is never split, and with Times each fold is one period.
// Without such blocks, every fold trains on equally many cases, and so all share one compilation. For that, the folds
// that are a case short leave one more out of training.
func Score[S any, M learn.LogProber](ctx context.Context, fit func(context.Context, S, learn.Pairs) (M, error), settings S, data learn.Pairs, folds Folds) (learn.Estimate, error) {
	if err := errors.Join(check.Setting("Folds.K", &folds.K, 5), check.Shape("X", data.X, check.AnyWidth), check.Shape("Y", data.Y, check.AnyWidth)); err != nil {
		return learn.Estimate{}, err
	}
	n := data.Len()
	if rows, _ := data.Y.Dims(); rows != n || folds.K < 2 || folds.K > n {
		return learn.Estimate{}, fmt.Errorf("there are %d folds of %d rows of X and %d of Y: give each case a row in both, and from 2 folds to one a case", folds.K, n, rows)
	}
	ctx, release := device.SharePrograms(ctx)
	defer release()
	parts := cut(data.Blocks(rand.New(rand.NewPCG(folds.Seed, 0))), n, folds.K)
	if len(parts) < folds.K {
		return learn.Estimate{}, fmt.Errorf("the cases' groups or times fill only %d of the %d folds: ask for fewer", len(parts), folds.K)
	}
	largest := len(slices.MaxFunc(parts, func(a, b []int) int { return len(a) - len(b) }))
	cases, warnings := make([]float64, n), []string(nil)
	for k, held := range parts {
		others := slices.Concat(slices.Concat(parts[k+1:]...), slices.Concat(parts[:k]...))
		var score learn.Estimate
		if largest <= len(held)+1 {
			others = others[:n-largest]
		}
		model, err := fit(ctx, settings, data.Rows(others...))
		if err == nil {
			score, err = model.LogProb(ctx, data.Rows(held...))
		}
		if err != nil {
			return learn.Estimate{}, fmt.Errorf("fold %d of %d: %w", k+1, folds.K, err)
		}
		for i, row := range held {
			cases[row] = score.Cases[i]
		}
		warnings = append(warnings, score.Warnings...)
	}
	estimate := learn.Mean(cases)
	estimate.Warnings = slices.Compact(slices.Sorted(slices.Values(warnings)))
	return estimate, nil
}

// cut deals whole blocks of n rows, in their order, into up to so many folds of about one size.
func cut(blocks [][]int, n, folds int) (parts [][]int) {
	dealt := 0
	for _, block := range blocks {
		if len(parts) < folds && dealt+len(block)/2 >= len(parts)*n/folds {
			parts = append(parts, nil)
		}
		parts[len(parts)-1], dealt = append(parts[len(parts)-1], block...), dealt+len(block)
	}
	return parts
}

// Each returns what run gives for the splits 0 to count − 1, for splits or scores of your own. What
// they run under the context that they are given is compiled once, if they have equally many cases.
func Each[R any](ctx context.Context, count int, run func(ctx context.Context, split int) (R, error)) (results []R, err error) {
	ctx, release := device.SharePrograms(ctx)
	defer release()
	for split := range count {
		result, err := run(ctx, split)
		if err != nil {
			return nil, fmt.Errorf("split %d: %w", split, err)
		}
		results = append(results, result)
	}
	return results, nil
}
