package inverse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
)

const (
	checkDraws = 100  // for each simulation
	checkBlock = 200  // simulations at a time
	falseAlarm = 0.01 // the chance of any warning about a calibrated posterior
)

// A Calibration says where the true parameters of fresh simulations fall among the posterior's draws. Each rank runs from 0 to 1,
// and is uniform if the posterior is calibrated. The prior itself is calibrated too, so also compare log-likelihoods.
type Calibration struct {
	Names []string
	// Ranks has a row for each simulation, with the share of draws under each true parameter (Talts et al., 2018).
	Ranks *mat.Dense
	// Joint has, for each simulation, the share of draws whose density is higher than the truth's: the least level at which
	// the highest-density region holds it (Hermans et al., 2022). It also sees a wrong dependence between parameters.
	Joint    []float64
	Warnings []string // of ranks that are not uniform
}

// Check calibrates a posterior on simulations that it was not trained on, with 100 draws for each.
func Check(ctx context.Context, posterior learn.Conditional, fresh Simulations, seed uint64) (c Calibration, err error) {
	if err := errors.Join(check.Shape("X", fresh.X, check.AnyWidth), check.Matrix("Y", fresh.Y, check.AnyWidth)); err != nil {
		return c, err
	}
	truth, err := posterior.LogProb(ctx, fresh.Pairs)
	if err != nil {
		return c, err
	}
	n, d := fresh.Y.Dims()
	c.Ranks = mat.NewDense(n, d, nil)
	rng := rand.New(rand.NewPCG(seed, 0))
	// rank breaks ties at random, and spreads the result over its step, so that it is exactly uniform.
	rank := func(value float64, draws []float64) float64 {
		under, tied := 0.0, 1.0
		for _, draw := range draws {
			if draw < value {
				under++
			} else if draw == value {
				tied++
			}
		}
		return (under + tied*rng.Float64()) / (checkDraws + 1)
	}
	for from := 0; from < n; from += checkBlock {
		var rows []int
		for i := from; i < min(from+checkBlock, n); i++ {
			rows = append(rows, slices.Repeat([]int{i}, checkDraws)...)
		}
		drawn := learn.Pairs{X: learn.Rows(fresh.X, rows...)}
		if drawn.Y, err = posterior.Sample(ctx, drawn.X, rng.Uint64()); err != nil {
			return Calibration{}, err
		}
		densities, err := posterior.LogProb(ctx, drawn)
		if err != nil {
			return Calibration{}, err
		}
		for at := 0; at < len(rows); at += checkDraws {
			i := rows[at]
			for j := range d {
				c.Ranks.Set(i, j, rank(fresh.Y.At(i, j), mat.Col(nil, j, drawn.Y.Slice(at, at+checkDraws, 0, d))))
			}
			c.Joint = append(c.Joint, 1-rank(truth.Cases[i], densities.Cases[at:at+checkDraws]))
		}
	}
	for j := range d {
		if c.Names = append(c.Names, fmt.Sprint("parameter ", j)); fresh.Columns != nil && len(fresh.Columns.Y) == d {
			c.Names[j] = fresh.Columns.Y[j].Name
		}
		c.judge("the ranks of "+c.Names[j], mat.Col(nil, j, c.Ranks), d+1)
	}
	c.judge("the joint ranks", c.Joint, d+1)
	return c, nil
}

// judge is Kolmogorov's test, by Dvoretzky, Kiefer and Wolfowitz's bound, as one of so many.
func (c *Calibration) judge(what string, ranks []float64, tests int) {
	n, gap := float64(len(ranks)), 0.0
	for i, r := range slices.Sorted(slices.Values(ranks)) {
		gap = max(gap, r-float64(i)/n, float64(i+1)/n-r)
	}
	if chance := math.Sqrt(math.Log(2*float64(tests)/falseAlarm) / (2 * n)); gap > chance {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s are not uniform: their CDF is off by up to %.3f, where chance allows %.3f; train on more simulations", what, gap, chance))
	}
}

// Coverage returns the share of the simulations whose true parameters lie, all together, in the highest-density region of that level.
func (c Calibration) Coverage(level float64) learn.Estimate {
	within := make([]float64, len(c.Joint))
	for i, rank := range c.Joint {
		if rank <= level {
			within[i] = 1
		}
	}
	return learn.Mean(within)
}

// String gives the joint coverage at two levels, and any warnings.
func (c Calibration) String() string {
	return strings.Join(append([]string{fmt.Sprintf("of %d simulations, the joint 50%% region holds %v and the 90%% region %v", len(c.Joint), c.Coverage(0.5), c.Coverage(0.9))},
		c.Warnings...), "\nWarning: ")
}
