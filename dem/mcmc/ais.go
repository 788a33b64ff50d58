package mcmc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/hmc"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/internal/train"
)

// Annealing holds the settings of annealed importance sampling. The paper's are 3,000 runs of
// 28,000 temperatures.
type Annealing struct {
	Runs         int       // 100 if zero
	Temperatures int       // the length of the paper's schedule; 1,000 if zero
	Schedule     []float64 // your own β, rising from 0 to 1, in place of the paper's

	// Base is the start of the path. If it is nil, a diagonal Gaussian is fitted to 10,000 samples
	// of the target, from chains that begin at the rows of Near, or at N(0, I) if that is nil too.
	Base *Gaussian
	Near *mat.Dense

	Leapfrogs  int     // steps of the one HMC transition at each temperature; 20 if zero
	Rescalings int     // moves that change only ‖v‖, before that transition: see [HMC]
	Rejection  float64 // what the step size adapts to; 0.1 if zero

	Frames int // how many times, besides the start, to record the runs for pictures
	Seed   uint64
}

// PaperSchedule returns β₀ = 0, β₁, …, β_k = 1 as in the paper's footnote 2: of every 28
// temperatures, 3 lead to 0.5, 9 more to 0.9, 8 to 0.98 and 8 to 1. It returns nil if k < 1.
func PaperSchedule(k int) []float64 {
	if k < 1 {
		return nil
	}
	knots, levels := []float64{0, 3, 12, 20, 28}, []float64{0, 0.5, 0.9, 0.98, 1}
	betas := make([]float64, k+1)
	for i, piece := 1, 1; i < k; i++ {
		x := 28 * float64(i) / float64(k)
		for x > knots[piece] {
			piece++
		}
		betas[i] = levels[piece] - (levels[piece]-levels[piece-1])*(knots[piece]-x)/(knots[piece]-knots[piece-1])
	}
	betas[k] = 1
	return betas
}

func (a *Annealing) fill() error {
	err := errors.Join(check.Setting("Runs", &a.Runs, 100), check.Setting("Temperatures", &a.Temperatures, 1000),
		check.Setting("Frames", &a.Frames, 0), hmc.Settings(&a.Leapfrogs, &a.Rescalings, &a.Rejection))
	if err != nil {
		return err
	}
	if a.Schedule == nil {
		a.Schedule = PaperSchedule(a.Temperatures)
	}
	if s := a.Schedule; len(s) < 2 || s[0] != 0 || s[len(s)-1] != 1 || !slices.IsSorted(s) {
		return errors.New("the Schedule must start at 0, never fall, and end at 1")
	}
	a.Frames = min(a.Frames, len(a.Schedule)-1)
	return nil
}

// AIS estimates log Z by annealing from a Gaussian to the target through the energies
// (1 − β) F₀ + β F of eq. 5. The estimate of Z is unbiased, so that of log Z tends to be too low,
// and a likelihood made from it too high.
func AIS(ctx context.Context, target Target, cfg Annealing) (z *LogZ, err error) {
	defer device.Catch(&err)
	t := device.Must(target.prepare())
	if err := cfg.fill(); err != nil {
		return nil, err
	}
	if cfg.Base == nil {
		cfg.Base = fitBase(ctx, target, cfg)
	}
	return anneal(ctx, t, cfg, nil), nil
}

// ReverseAIS anneals from samples of the target, one a row, back to the Gaussian. It estimates
// 1/Z, so its log Z tends to be too high, and with [AIS] it brackets the truth.
//
// That holds only for exact, independent samples. From MCMC samples or from data it is a check,
// not a bound. The first eight rows only tune the step size; each other row is a run, up to
// cfg.Runs if that is set. If cfg.Base is nil, a diagonal Gaussian is fitted to the samples.
func ReverseAIS(ctx context.Context, target Target, cfg Annealing, samples *mat.Dense) (z *LogZ, err error) {
	defer device.Catch(&err)
	t := device.Must(target.prepare())
	if err := check.Matrix("samples", samples, t.Dim); err != nil {
		return nil, err
	}
	available := samples.RawMatrix().Rows - hmc.Pilots
	if cfg.Runs == 0 {
		cfg.Runs = available
	}
	if available < max(cfg.Runs, 1) {
		return nil, fmt.Errorf("%d samples are too few: pass one for each run, and %d more", available+hmc.Pilots, hmc.Pilots)
	}
	if err := cfg.fill(); err != nil {
		return nil, err
	}
	if cfg.Base == nil {
		cfg.Base = device.Must(FitGaussian(samples)).Diagonal()
	}
	return anneal(ctx, t, cfg, samples), nil
}

func fitBase(ctx context.Context, target Target, cfg Annealing) *Gaussian {
	sampler := HMC{Start: cfg.Near, Chains: 200, Warmup: 100, Draws: 50, Leapfrogs: cfg.Leapfrogs, Rescalings: cfg.Rescalings, Seed: cfg.Seed}
	return device.Must(FitGaussian(device.Must(Sample(ctx, target, sampler)).Samples)).Diagonal()
}

// anneal runs forwards if samples is nil. It takes the runs in equal blocks, so memory stays flat.
func anneal(ctx context.Context, t prepared, cfg Annealing, samples *mat.Dense) *LogZ {
	base := device.Must(cfg.Base.factor(t.Dim))
	precision, stepSize := base.precision()
	path := hmc.Anneal{Energy: t.Energy, Gradient: t.Gradient, Params: t.params, Mean: array.Vector(base.mean), Precision: precision,
		Betas: slices.Clone(cfg.Schedule), LogStep: math.Log(stepSize),
		Kernel: hmc.Kernel{Leapfrogs: cfg.Leapfrogs, Rescalings: cfg.Rescalings, Rejection: cfg.Rejection}}
	z := &LogZ{Reverse: samples != nil, Target: device.Must(store.Key(t.fingerprint, t.params))}
	task, offset := "AIS on "+t.Name, base.logZ()
	if z.Reverse {
		slices.Reverse(path.Betas)
		task, offset = "Reverse "+task, -offset
		pilots := mat.DenseCopyOf(samples.Slice(0, hmc.Pilots, 0, t.Dim))
		tuned := device.Must(Sample(ctx, t.Target, HMC{Start: pilots, Warmup: 50, Draws: 1, Leapfrogs: cfg.Leapfrogs,
			StepSize: stepSize, Rejection: cfg.Rejection, Seed: cfg.Seed}))
		path.LogStep = math.Log(tuned.StepSize)
	}
	prime := device.Compile(ctx, path.Prime)
	defer prime.Close()
	rng := rand.New(rand.NewPCG(cfg.Seed, 2))
	blocks := (cfg.Runs + maxChains - 1) / maxChains
	for block := range blocks {
		from, to := block*cfg.Runs/blocks, (block+1)*cfg.Runs/blocks
		if z.Reverse {
			var start mat.Dense
			start.Stack(samples.Slice(0, hmc.Pilots, 0, t.Dim), samples.Slice(hmc.Pilots+from, hmc.Pilots+to, 0, t.Dim))
			path.Start = array.FromMatrix(&start)
		} else {
			path.Start = base.draw(hmc.Pilots+to-from, rng)
		}
		job := path.Job(device.Must(prime.Call(slices.Concat([]array.Array{path.Start}, t.params)...)))
		job.Task, job.Seed = task, rng.Uint64()
		if blocks > 1 {
			job.Task += fmt.Sprintf(", block %d of %d", block+1, blocks)
		}
		if block == 0 {
			job.Snapshots = cfg.Frames
		}
		run := device.Must(train.Run(ctx, job))
		for _, s := range run.Snapshots {
			z.Frames = append(z.Frames, frameOf(s, path.Betas, offset))
		}
		z.LogWeights = append(z.LogWeights, frameOf(run.Params, path.Betas, offset).LogWeights...)
		z.Acceptance += meanMetric(run) / float64(blocks)
	}
	z.Seeds = []uint64{cfg.Seed}
	z.summarise()
	return z
}

// A Frame shows the runs (at most 1,024) on their way.
type Frame struct {
	Beta       float64
	Points     *mat.Dense
	LogWeights []float64 // so far; forwards, each estimates log Z of the density at Beta
}

func frameOf(s train.Snapshot, betas []float64, offset float64) Frame {
	points := s.Arrays[hmc.AnnealPosition].Matrix()
	rows, dim := points.Dims()
	f := Frame{Beta: betas[s.Step], Points: mat.DenseCopyOf(points.Slice(hmc.Pilots, rows, 0, dim)),
		LogWeights: slices.Clone(s.Arrays[hmc.AnnealLogWeight].Values[hmc.Pilots:])}
	floats.AddConst(offset, f.LogWeights)
	return f
}
