package sfnn

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// sharpModel has two stochastic layers, and a posterior that is far from its proposals.
func sharpModel(t *testing.T, cfg Config, cases int) (*Model, learn.Pairs) {
	cfg.Hidden, cfg.Stochastic, cfg.Recognition = []int{3, 5, 4}, []int{0, 3, 3}, 3
	p := randomPairs(cfg, cases, 2, 6)
	m := randomModel(t, cfg, p)
	floats.Scale(1.5, m.fit.Run.Params[6].Values)
	return m, p
}

func TestBracketHoldsTheEnumeratedLikelihoodAndCloses(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		m, p := sharpModel(t, Config{}, 32)
		exact := learn.Mean(likelihoodByHand(m, p))
		short := device.Must(m.Bracket(ctx, p, Inference{Temperatures: 1, Samples: 1}))
		long := device.Must(m.Bracket(ctx, p, Inference{Temperatures: 300, Samples: 2}))
		for _, b := range []Bracket{short, long} {
			if below, above := exact.Minus(b.Lower), b.Upper.Minus(exact); below.Value < -3*below.StdErr || above.Value < -3*above.StdErr {
				t.Errorf("the exact %v is not in the bracket %v", exact, b)
			}
		}
		if short.Gap().Value < 0.5 || math.Abs(long.Gap().Value) > 0.25 {
			t.Errorf("the gap is %v with one temperature and %v with 300", short.Gap(), long.Gap())
		}
	})
}

// However short, the runs up are unbiased for p(y|x), and those down from the posterior for 1/p(y|x).
// With many of them the two must meet, which they would not if a move upset its distribution.
func TestBoundsOnTheModelsOwnSamplesMeet(t *testing.T) {
	ctx := devicetest.Go(t)
	m, p := sharpModel(t, Config{Output: Bernoulli}, 16)
	gap := device.Must(m.BracketSamples(ctx, p.X, Inference{Temperatures: 40, Samples: 50})).Gap()
	if math.Abs(gap.Value) > 0.1 {
		t.Errorf("the gap is %v", gap)
	}
}

func TestAnnealingFromTheRecognitionNetworkIntegratesOutMissingValues(t *testing.T) {
	ctx, mask := devicetest.Go(t), []float64{1, 0, 1, 1, 0, 1}
	m, p := sharpModel(t, Config{Estimator: Variational, Masks: mat.NewDense(1, 6, mask)}, 2)
	floats.Scale(0.2, unflatten(m.arch, m.fit.Run.Params).recognition.code.W.Values)
	p.Y.Set(1, 1, math.NaN())
	how := Inference{Exact: true, Known: mat.NewDense(2, 6, slices.Repeat(mask, 2))}
	want, likelihood := device.Must(m.Posterior(ctx, p, how)), must(m.LogLikelihood(ctx, p, how))
	how.Exact, how.Temperatures, how.Samples = false, 150, 400
	got := device.Must(m.Posterior(ctx, p, how))
	expectNear(t, "units", got.Units.RawMatrix().Data, want.Units.RawMatrix().Data, 0.1)
	expectNear(t, "mean", got.Mean.RawMatrix().Data, want.Mean.RawMatrix().Data, 0.15)
	for i, estimate := range must(m.LogLikelihood(ctx, p, how)).Cases {
		stdErr := math.Sqrt(1/got.EffectiveSamples[i] - 1/float64(how.Samples))
		if math.Abs(estimate-likelihood.Cases[i]) > 4*stdErr || stdErr > 0.05 {
			t.Errorf("case %d scores %.3f ± %.3f, and exactly %.3f", i, estimate, stdErr, likelihood.Cases[i])
		}
	}
}

func TestAnnealingRefusesWhatItCannotDo(t *testing.T) {
	ctx := devicetest.Go(t)
	m, p := sharpModel(t, Config{}, 4)
	mlp := randomModel(t, Config{Hidden: []int{2}, Stochastic: []int{0}}, p)
	for want, c := range map[string]struct {
		model *Model
		how   Inference
	}{
		"no stochastic unit": {mlp, Inference{}},
		"turn Exact off":     {m, Inference{Exact: true}},
		"Temperatures is -1": {m, Inference{Temperatures: -1}},
		"fit in memory":      {m, Inference{Samples: 1 << 30}},
		"model is empty":     {nil, Inference{}},
	} {
		_, err := c.model.Bracket(ctx, p, c.how)
		_, other := c.model.BracketSamples(ctx, p.X, c.how)
		if err == nil || other == nil || !strings.Contains(err.Error(), want) || !strings.Contains(other.Error(), want) {
			t.Errorf("got %v and %v, want %q", err, other, want)
		}
	}
}

// A wrong guess would only slow the chains, so no estimate would show it.
func TestGuessesOfFlipsAreExactUnderALinearOutput(t *testing.T) {
	ctx, cfg := devicetest.Go(t), Config{Hidden: []int{3}, Stochastic: []int{3}, Estimator: Variational, Recognition: 2}
	p := randomPairs(cfg, 4, 2, 5)
	m := randomModel(t, cfg, p)
	query := regress.Query{Block: 4, Cases: device.Must(m.arch.Coding.Cases(p, nil))}
	guessed, actual, err := m.fit.Run.RunTwo(ctx, query, func(in regress.Feed) (guessed, actual *Node) {
		path := m.arch.bind(in.Params).newPath(in.Batch, true).withBends(in.Rand)
		from := path.at(path.draw(6, in.Rand))
		to := path.at(Concatenate([]*Node{OneMinus(ops.Columns(from.h, 0, 1)), ops.Columns(from.h, 1, 3)}, -1))
		return Concatenate([]*Node{ops.Columns(from.flipQ, 0, 1), ops.Columns(from.flipW, 0, 1)}, -1),
			Concatenate([]*Node{Sub(to.logQ, from.logQ), Sub(to.logW, from.logW)}, -1)
	})
	if err != nil {
		t.Fatal(err)
	}
	expectNear(t, "the change in log q and log w", guessed.Values, actual.Values, 1e-3)
}
