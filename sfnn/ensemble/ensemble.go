// Package ensemble averages models of p(y|x) that differ only in their seeds. Their mixture is
// better calibrated than any one of them, and each holds out other cases, so
// that together they learn from all.
package ensemble

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// A Model gives each of its members an equal share: p(y|x) = (1/n) Σᵢ pᵢ(y|x).
type Model[M predict.Model] struct{ Members []M }

// Fit calls fit with the seeds 0 to size − 1. A size of zero means 5. The members' graphs are
// compiled once for them all.
func Fit[M predict.Model](ctx context.Context, size int, fit func(ctx context.Context, seed uint64) (M, error)) (*Model[M], error) {
	if err := check.Setting("the ensemble's size", &size, 5); err != nil {
		return nil, err
	}
	ctx, release := device.SharePrograms(ctx)
	defer release()
	e := new(Model[M])
	for seed := range uint64(size) {
		member, err := fit(ctx, seed)
		if err != nil {
			return nil, fmt.Errorf("member %d of %d: %w", seed+1, size, err)
		}
		e.Members = append(e.Members, member)
	}
	return e, nil
}

// each asks every member the same question, with one compilation for them all.
func each[M predict.Model, R any](ctx context.Context, e *Model[M], ask func(ctx context.Context, i int) (R, error)) (answers []R, err error) {
	if e == nil || len(e.Members) == 0 {
		return nil, errors.New("the ensemble is empty: get one from ensemble.Fit or ensemble.Load")
	}
	ctx, release := device.SharePrograms(ctx)
	defer release()
	answers = make([]R, len(e.Members))
	for i := 0; i < len(answers) && err == nil; i++ {
		answers[i], err = ask(ctx, i)
	}
	return answers, err
}

// LogProb returns the mean of log p(y|x) over the cases.
func (e *Model[M]) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	scores, err := each(ctx, e, func(ctx context.Context, i int) (learn.Estimate, error) { return e.Members[i].LogProb(ctx, data) })
	if err != nil {
		return learn.Estimate{}, err
	}
	cases, terms := make([]float64, data.Len()), make([]float64, len(scores))
	for i := range cases {
		for k, score := range scores {
			terms[k] = score.Cases[i]
		}
		cases[i] = floats.LogSumExp(terms) - math.Log(float64(len(terms)))
	}
	estimate, beyond := learn.Mean(cases), 0.0
	for _, score := range scores { // A member may be unsure of more than the cases, as of its log Z.
		ofCases := learn.Mean(score.Cases).StdErr
		beyond = max(beyond, score.StdErr*score.StdErr-ofCases*ofCases)
		estimate.Warnings = regress.Union(estimate.Warnings, score.Warnings)
	}
	estimate.StdErr = math.Sqrt(estimate.StdErr*estimate.StdErr + beyond)
	return estimate, nil
}

// Sample draws one y for each row of x, each from a member chosen at random.
func (e *Model[M]) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	rng := rand.New(rand.NewPCG(seed, 0))
	samples, err := each(ctx, e, func(ctx context.Context, i int) (*mat.Dense, error) { return e.Members[i].Sample(ctx, x, rng.Uint64()) })
	if err != nil {
		return nil, err
	}
	y := samples[0]
	for i := range y.RawMatrix().Rows {
		y.SetRow(i, samples[rng.IntN(len(samples))].RawRowView(i))
	}
	return y, nil
}

// Predict returns p(y|x) for each row of x, with the components of every member.
func (e *Model[M]) Predict(ctx context.Context, x *mat.Dense) (out predict.Prediction, err error) {
	predictions, err := each(ctx, e, func(ctx context.Context, i int) (predict.Prediction, error) { return e.Members[i].Predict(ctx, x) })
	if err != nil {
		return out, err
	}
	out.Beyond, out.Cases = predictions[0].Beyond, make([]*predict.Mixture, len(predictions[0].Cases))
	mixtures := make([]*predict.Mixture, len(predictions))
	for i := range out.Cases {
		for k, p := range predictions {
			mixtures[k] = p.Cases[i]
		}
		if out.Cases[i], err = predict.Average(mixtures...); err != nil {
			return predict.Prediction{}, err
		}
	}
	for _, p := range predictions {
		out.Warnings = regress.Union(out.Warnings, p.Warnings)
	}
	return out, nil
}

// Columns returns the names and codings of the members' training table, or nil if it had none.
func (e *Model[M]) Columns() *learn.Columns {
	if e != nil && len(e.Members) > 0 {
		if member, ok := any(e.Members[0]).(interface{ Columns() *learn.Columns }); ok {
			return member.Columns()
		}
	}
	return nil
}

// Warnings returns those of all the members.
func (e *Model[M]) Warnings() (warnings []string) {
	for i := 0; e != nil && i < len(e.Members); i++ {
		if member, ok := any(e.Members[i]).(interface{ Warnings() []string }); ok {
			warnings = regress.Union(warnings, member.Warnings())
		}
	}
	return warnings
}

// String describes the ensemble by its first member.
func (e *Model[M]) String() string {
	if e == nil || len(e.Members) == 0 {
		return "an empty ensemble"
	}
	return fmt.Sprintf("an ensemble of %d, such as: %v", len(e.Members), e.Members[0])
}

const fileKind = "ensemble"

// file holds each member's own file in its header.
type file struct {
	Members [][]byte `json:"members"`
}

func (f *file) MarshalBinary() ([]byte, error) { return modelfile.Encode(fileKind, f, nil) }

func (f *file) UnmarshalBinary(content []byte) error {
	_, err := modelfile.Decode(content, fileKind, f)
	return err
}

// Save writes every member to one file, atomically.
func (e *Model[M]) Save(path string) error {
	contents, err := each(context.Background(), e, func(_ context.Context, i int) ([]byte, error) {
		if member, ok := any(e.Members[i]).(encoding.BinaryMarshaler); ok {
			return member.MarshalBinary()
		}
		return nil, fmt.Errorf("a %T has no MarshalBinary, so it cannot be saved", e.Members[i])
	})
	if err != nil {
		return err
	}
	return modelfile.Save(path, &file{contents})
}

// Load reads what Save wrote. Name the members' type, as in Load[sfnn.Model](path). Members with
// custom parts must be saved and loaded one by one.
func Load[T any, M interface {
	*T
	predict.Model
	encoding.BinaryUnmarshaler
}](path string) (*Model[M], error) {
	var f file
	if err := modelfile.Load(path, &f); err != nil {
		return nil, err
	}
	e := new(Model[M])
	for i, content := range f.Members {
		e.Members = append(e.Members, new(T))
		if err := e.Members[i].UnmarshalBinary(content); err != nil {
			return nil, fmt.Errorf("loading member %d of %s: %w", i+1, path, err)
		}
	}
	return e, nil
}
