package mixture

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/parallel"
	"github.com/manymodes/manymodes/learn"
)

// Settings says how many components to fit.
type Settings struct {
	Most  int
	Exact bool // whether to reach Most if the rows allow it; otherwise held-out rows choose
	Seed  uint64

	Spherical bool // whether each component has one standard deviation for all directions
}

const (
	leastCount = 6 // of a component's rows, which also keeps any one row out of the result

	mostHeld                          = 5000
	patience                          = 3 // rounds of growth with no clear gain
	growingIterations, lastIterations = 12, 60
	tolerance                         = 2e-4 // nats a dimension
)

// Fit grows a mixture from one Gaussian. Each round splits the components that gain most by it, and runs EM. So
// far clusters are parted first, whatever their weights, and no result rests on a lucky start.
func Fit(ctx context.Context, s Settings, data *mat.Dense) (Mixture, error) {
	rng := rand.New(rand.NewPCG(s.Seed, 6))
	n, dim := data.Dims()
	f := fitter{ctx, compileAssign(ctx), newTable(learn.Rows(data, rng.Perm(n)...))}
	defer f.program.Close()
	f.spherical = s.Spherical
	held := 0
	if !s.Exact {
		held = min(mostHeld, n/5)
	}
	m := f.maximise([]Members{everyRow(n - held)})
	best, bestScores := m, []float64(nil)
	for idle, size := 0, 0; s.Most > 1 && n-held >= 2*leastCount && idle < patience; {
		// A component needs only so many rows to find its place.
		rows := min(n-held, max(1<<19/dim, len(m)*(20*dim+100)))
		var members []Members
		var err error
		if m, members, err = f.converge(m, rows, growingIterations); err != nil {
			return nil, err
		}
		if idle++; s.Exact {
			if best = m; len(m) > size {
				idle = 0
			}
		} else if _, scores, err := m.assign(ctx, f.program, f.rows(n-held, n)); err != nil {
			return nil, err
		} else if bestScores == nil || len(m) > len(best) && clearlyBetter(scores, bestScores) {
			best, bestScores, idle = m, scores, 0
		}
		learn.Report(ctx, learn.Progress{Task: "Gaussian mixture", Done: len(m), Total: s.Most})
		if size = max(size, len(m)); len(m) >= s.Most {
			break
		}
		m = f.grow(m, members, min(s.Most-len(m), (len(m)+1)/2), rng)
	}
	m, _, err := f.converge(best, n, max(5, min(lastIterations, int(2e11/(float64(n)*float64(len(best)*len(best[0].Root.RawMatrix().Data)))))))
	learn.Report(ctx, learn.Progress{Task: "Gaussian mixture", Done: len(m), Total: len(m)})
	return m, err
}

// FitOne fits a single Gaussian, with no device.
func FitOne(data *mat.Dense) Gaussian {
	return newTable(data).estimate(everyRow(data.RawMatrix().Rows))
}

// clearlyBetter asks for a gain of a standard error. No one row counts for more than a few nats, or it would be that error.
func clearlyBetter(scores, than []float64) bool {
	gains := floats.SubTo(make([]float64, len(scores)), scores, than)
	for i, gain := range gains {
		gains[i] = 5 * math.Asinh(gain/5)
	}
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean > stat.StdErr(deviation, float64(len(gains)))
}

type fitter struct {
	ctx     context.Context
	program *device.Program
	table   // shuffled
}

func (f fitter) rows(from, to int) *mat.Dense {
	return f.Slice(from, to, 0, len(f.floors)).(*mat.Dense)
}

func everyRow(n int) (m Members) {
	for row := range n {
		m.add(row, 1)
	}
	return m
}

// converge runs EM on the first rows. It returns the mixture, with the members that it was estimated from.
func (f fitter) converge(m Mixture, rows, iterations int) (Mixture, []Members, error) {
	if len(m) == 1 {
		members := []Members{everyRow(rows)}
		return f.maximise(members), members, nil
	}
	for before := math.Inf(-1); ; iterations-- {
		members, logDensities, err := m.assign(f.ctx, f.program, f.rows(0, rows))
		if err != nil {
			return nil, nil, err
		}
		all, now := len(members), stat.Mean(logDensities, nil)
		if members = slices.DeleteFunc(members, func(m Members) bool { return m.Count() < leastCount-0.5 }); len(members) == 0 {
			members = []Members{everyRow(rows)}
		}
		if m = f.maximise(members); len(members) < all {
			now = math.Inf(-1) // Their rows need a home.
		} else if iterations <= 1 || now < before+tolerance*float64(len(f.floors))/4 {
			return m, members, nil
		}
		before = now
	}
}

// maximise is the M step.
func (f fitter) maximise(members []Members) Mixture {
	m := make(Mixture, len(members))
	parallel.For(len(m), func(k int) { m[k] = Component{f.estimate(members[k]), math.Log(members[k].Count())} })
	total := floats.LogSumExp(m.LogWeights())
	for k := range m {
		m[k].LogWeight -= total
	}
	return m
}

// grow splits up to count components.
func (f fitter) grow(m Mixture, members []Members, count int, rng *rand.Rand) Mixture {
	splits, order, seed := make([]split, len(m)), make([]int, len(m)), rng.Uint64()
	parallel.For(len(m), func(k int) {
		splits[k], order[k] = f.split(m[k].Gaussian, members[k], rand.New(rand.NewPCG(seed, uint64(k)))), k
	})
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(splits[b].gain, splits[a].gain) })
	for _, k := range order[:count] {
		if !math.IsInf(splits[k].gain, -1) {
			members = append(members, splits[k].halves[1])
			members[k] = splits[k].halves[0]
		}
	}
	return f.maximise(members)
}
