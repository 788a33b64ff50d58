package dem_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

var (
	trialSeeds    = flag.String("seeds", "4", "from which TestFarClustersGetTheirShares draws its tables, with commas between")
	trialSettings = flag.String("settings", "{}", "the dem.Config that it tries, as JSON")
)

// farClusters is a mixture of Gaussians whose density is known.
type farClusters struct {
	weights []float64
	parts   []*distmv.Normal
	rng     *rand.Rand
}

// drawClusters gives them weights up to twelvefold apart, widths up to tenfold, and shapes of their own.
func drawClusters(count, dim int, rng *rand.Rand) farClusters {
	c := farClusters{rng: rng}
	for len(c.parts) < count {
		centre := array.Normal(rng, 60/math.Sqrt(float64(dim)), dim).Values
		if slices.ContainsFunc(c.parts, func(p *distmv.Normal) bool { return floats.Distance(p.Mean(nil), centre, 2) < 30 }) {
			continue
		}
		var covariance mat.SymDense
		covariance.SymOuterK(math.Pow(0.2*math.Pow(10, rng.Float64()), 2)/float64(dim+3), array.Normal(rng, 1, dim, dim+3).Matrix())
		part, _ := distmv.NewNormal(centre, &covariance, rng)
		c.parts, c.weights = append(c.parts, part), append(c.weights, math.Exp(2.5*rng.Float64()))
	}
	floats.Scale(1/floats.Sum(c.weights), c.weights)
	return c
}

func (c farClusters) rows(n int) *mat.Dense {
	x, which := mat.NewDense(n, c.parts[0].Dim(), nil), distuv.NewCategorical(c.weights, c.rng)
	for i := range n {
		c.parts[int(which.Rand())].Rand(x.RawRowView(i))
	}
	return x
}

// shares gives each row to the nearest centre.
func (c farClusters) shares(x *mat.Dense) []float64 {
	n, _ := x.Dims()
	shares, distances := make([]float64, len(c.parts)), make([]float64, len(c.parts))
	for i := range n {
		for k, part := range c.parts {
			distances[k] = floats.Distance(part.Mean(nil), x.RawRowView(i), 2)
		}
		shares[floats.MinIdx(distances)] += 1 / float64(n)
	}
	return shares
}

func (c farClusters) logLikelihood(x *mat.Dense) (mean float64) {
	n, _ := x.Dims()
	terms := make([]float64, len(c.parts))
	for i := range n {
		for k, part := range c.parts {
			terms[k] = math.Log(c.weights[k]) + part.LogProb(x.RawRowView(i))
		}
		mean += floats.LogSumExp(terms) / float64(n)
	}
	return mean
}

func (c farClusters) shareError(samples, data *mat.Dense) float64 {
	return floats.Distance(c.shares(samples), c.shares(data), math.Inf(1))
}

func TestFarClustersGetTheirShares(t *testing.T) {
	ctx := devicetest.XLA(t)
	for text := range strings.SplitSeq(*trialSeeds, ",") {
		seed := device.Must(strconv.ParseUint(text, 10, 64))
		rng, began := rand.New(rand.NewPCG(seed, 26)), time.Now()
		count, dim, n := 2+rng.IntN(7), 2+rng.IntN(19), 2000+rng.IntN(4001)
		c := drawClusters(count, dim, rng)
		x, test := c.rows(n), c.rows(4000)
		cfg := dem.Config{Seed: seed}
		if err := json.Unmarshal([]byte(*trialSettings), &cfg); err != nil {
			t.Fatal(err)
		}
		m := device.Must(dem.Fit(ctx, cfg, x))
		drawn, score := device.Must(m.Draw(ctx, dem.Sampling{})), device.Must(m.LogLikelihood(ctx, test, mcmc.Annealing{}))
		shares, loss := c.shareError(drawn.Samples, x), (c.logLikelihood(test)-score.Value)/float64(dim)
		t.Logf("seed %d, %d rows of %d clusters in %d dimensions: %d components, shares off by %.3f, %.3f nat a dimension lost, %.0f s, warnings %q",
			seed, n, count, dim, len(m.Parameters().Components), shares, loss, time.Since(began).Seconds(), slices.Concat(score.Warnings, drawn.Warnings))
		if shares > 0.05 || math.Abs(loss) > 0.05 {
			t.Errorf("seed %d does not hold", seed)
		}
	}
}

// threeClusters hold 70%, 20% and 10% of the rows.
func threeClusters() (farClusters, *mat.Dense) {
	c := farClusters{weights: []float64{0.7, 0.2, 0.1}, rng: rand.New(rand.NewPCG(3, 0))}
	for _, centre := range [][]float64{{-1, -1}, {1.5, -0.5}, {0, 2}} {
		part, _ := distmv.NewNormal(centre, mat.NewDiagDense(2, []float64{0.02, 0.02}), c.rng)
		c.parts = append(c.parts, part)
	}
	return c, c.rows(1500)
}

// threeWells has threeClusters' shapes, and learns their depths.
var threeWells = &dem.Custom{Params: []dem.Param{{Rows: 1, Columns: 3}}, H: func(v *Node, p []*Node) *Node {
	centres := ConvertDType(Const(v.Graph(), [][][]float64{{{-1, -1}, {1.5, -0.5}, {0, 2}}}), v.DType())
	squares := ReduceSum(Square(Sub(InsertAxes(v, 1), centres)), 2)
	return Neg(ReduceMax(Sub(p[0], MulScalar(squares, 25)), 1))
}}

// Chains that neither jump nor keep to a component give these clusters 49%, 28% and 23%.
func TestEveryKindOfModelKeepsItsModesWeights(t *testing.T) {
	ctx := devicetest.XLA(t)
	c, x := threeClusters()
	for name, cfg := range map[string]dem.Config{
		"an MLP":          {Family: dem.MLP, Hidden: []int{16, 16}, Steps: 200},
		"a custom energy": {Custom: threeWells, Steps: 600, Leapfrogs: 3, Stopping: learn.AllSteps},
	} {
		m := device.Must(dem.Fit(ctx, cfg, x))
		near(t, "the largest error in the shares of "+name, c.shareError(device.Must(m.Sample(ctx, 2000, 1)), x), 0, 0.05)
	}
}

// Score matching has no gradient for the wells' depths, so only balancing can mend them.
func TestBalancingGivesFarClustersTheirShares(t *testing.T) {
	ctx := devicetest.XLA(t)
	c, x := threeClusters()
	cfg := dem.Config{Custom: threeWells, Objective: dem.DenoisingScoreMatching, Noise: 0.02, Steps: 20, Stopping: learn.AllSteps}
	path := filepath.Join(t.TempDir(), "model")
	if err := device.Must(dem.Fit(ctx, cfg, x)).Save(path); err != nil {
		t.Fatal(err)
	}
	m := device.Must(threeWells.Load(path))
	const side, step = 200, 0.025
	grid := mapped(mat.NewDense(side*side, 2, nil), func(i, j int, _ float64) float64 { return step*float64([]int{i / side, i % side}[j]) - 2 })
	masses := make([]float64, 3)
	for i, f := range device.Must(m.FreeEnergy(ctx, grid)) {
		floats.AddScaled(masses, math.Exp(-f)*step*step, c.shares(learn.Rows(grid, i)))
	}
	near(t, "the largest error in the masses", floats.Distance(masses, c.shares(x), math.Inf(1)), 0, 0.03)
	near(t, "the largest error in the samples' shares", c.shareError(device.Must(m.Sample(ctx, 2000, 1)), x), 0, 0.03)
	near(t, "log Z", device.Must(m.LogZ(ctx, mcmc.Annealing{})).Value, math.Log(floats.Sum(masses)), 0.1)

	cfg.Custom, cfg.Start, cfg.Components = nil, m, 1
	if plain := device.Must(dem.Fit(ctx, cfg, x)).Parameters(); !m.Parameters().Balanced || plain.Balanced || plain.Components != nil {
		t.Errorf("the model must be balanced, and one that goes on from it with one component must not")
	}
}

// A ring and a crescent are far from any few Gaussians, so the net has to do much.
func TestAModelOnAMixtureAgreesWithQuadrature(t *testing.T) {
	rng, x := rand.New(rand.NewPCG(1, 0)), mat.NewDense(1200, 2, nil)
	for i := range 1200 {
		radius, angle, centre := 0.7+0.08*rng.NormFloat64(), 2*math.Pi*rng.Float64(), -1.2
		if i%4 == 0 {
			angle, centre = angle/2, 1.5
		}
		x.SetRow(i, []float64{centre + radius*math.Cos(angle), radius * math.Sin(angle)})
	}
	ctx := devicetest.XLA(t)
	m := device.Must(dem.Fit(ctx, dem.Config{Family: dem.MLP, Hidden: []int{32, 32}, Components: 2, Steps: 1000, Batch: 100, Chains: 64, Snapshots: 1}, x))
	const side, step = 300, 0.02
	grid := mapped(mat.NewDense(side*side, 2, nil), func(i, j int, _ float64) float64 { return step*float64([]int{i / side, i % side}[j]) - 2.99 })
	logDensities := device.Must(m.FreeEnergy(ctx, grid))
	floats.Scale(-1, logDensities)
	logZ := floats.LogSumExp(logDensities) + 2*math.Log(step)
	near(t, "log Z, which weighing makes zero", logZ, 0, 0.08)
	right := math.Exp(floats.LogSumExp(logDensities[side*(side/2+7):]) - floats.LogSumExp(logDensities))
	near(t, "the crescent's mass", right, 0.25, 0.03)

	scores := device.Must(dem.Scores(ctx, mcmc.Precision{Error: 0.02}, x, m, m.Snapshots()[0]))
	near(t, "the forward log Z", scores[0].LogZ.Value, logZ, 0.07)
	near(t, "the reverse log Z", scores[0].LogZ.Reverse.Value, logZ, 0.15)
	if gain := scores[0].Forward.Value - scores[1].Forward.Value; gain < 0.5 || len(scores[0].Forward.Warnings) > 0 {
		t.Errorf("the net gains %v nats over its base, and warns %q", gain, scores[0].Forward.Warnings)
	}
	near(t, "the best validation score", slices.Max(m.Curves()[1].Values), scores[0].Forward.Value, 0.25)
	for source, samples := range map[string]*mat.Dense{"Scores": scores[0].LogZ.Samples, "Sample": device.Must(m.Sample(ctx, 2000, 1))} {
		first := mat.Col(nil, 0, samples)
		near(t, "the crescent's share from "+source, float64(floats.Count(func(v float64) bool { return v > 0.14 }, first))/float64(len(first)), right, 0.04)
	}

	// A line at that height cuts the ring twice and the crescent twice.
	const column = 165
	var line []float64
	for i := range side {
		line = append(line, logDensities[i*side+column])
	}
	given := device.Must(m.Condition(ctx, mat.NewDense(1, 2, []float64{gap, grid.At(column, 1)}), dem.Sampling{Samples: 3000}))
	for _, cut := range []int{90, 157, 225} {
		below := floats.Count(func(v float64) bool { return v < step*float64(cut)-3 }, mat.Col(nil, 0, given.Samples[0]))
		near(t, fmt.Sprint("the conditional's mass below place ", cut), float64(below)/3000, math.Exp(floats.LogSumExp(line[:cut])-floats.LogSumExp(line)), 0.04)
	}
}

func TestNoModelHoldsATrainingRow(t *testing.T) {
	ctx, x := devicetest.Go(t), gaussianRows(80, 2, 1)
	for name, cfg := range map[string]dem.Config{
		"score matching":  {Objective: dem.ScoreMatching},
		"denoising":       {Objective: dem.DenoisingScoreMatching, Snapshots: 1},
		"snapshots":       dem.Paper(dem.Config{Snapshots: 1, Leapfrogs: 1}),
		"restarts":        dem.Paper(dem.Config{Restarts: 0.3, Kernel: still{}}),
		"a mixture":       {Snapshots: 1, Restarts: 0.5, Regularization: learn.Regularization{InputNoise: learn.Off}, Leapfrogs: 1, Rejection: 0.9},
		"a custom energy": {Custom: bumps(1), Snapshots: 1, Leapfrogs: 1},
	} {
		if cfg.Steps, cfg.Batch, cfg.Stopping = 3, 40, learn.AllSteps; cfg.Custom == nil {
			cfg.Hidden = []int{2}
		}
		m := device.Must(dem.Fit(ctx, cfg, x))
		for _, kept := range append(m.Snapshots(), m) {
			if on := chainsOn(kept, x); on > 0 {
				t.Errorf("with %s, %d chains of the model at step %d are training rows", name, on, kept.Step())
			}
		}
	}
	cfg := dem.ClassifierConfig{Model: dem.Config{Hidden: []int{2}, Batch: 40}, Training: dem.Discriminative, Steps: 2}
	if on := chainsOn(device.Must(dem.FitClassifier(ctx, cfg, learn.Labelled{X: x, Labels: slices.Repeat([]int{0, 1}, 40)})).Model(), x); on > 0 {
		t.Errorf("%d chains of a classifier are training rows", on)
	}
}

func chainsOn(m *dem.Model, x *mat.Dense) (count int) {
	chains := m.Chains()
	for i := range chains.RawMatrix().Rows {
		for j := range x.RawMatrix().Rows {
			if floats.Distance(chains.RawRowView(i), x.RawRowView(j), 2) < 1e-4 {
				count++
			}
		}
	}
	return count
}
