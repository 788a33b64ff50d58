package mcmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/anneal"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// An RBM is a restricted Boltzmann machine with binary units, p(v, h) ∝ exp(vᵀWh + bᵀv + cᵀh). Its
// free energy is F(v) = −bᵀv − Σ_j log(1 + exp(vᵀW + c)_j), and its Z is a sum over binary v.
type RBM struct {
	Weights                 *mat.Dense // visible × hidden
	VisibleBias, HiddenBias []float64
}

// machine is an RBM in a graph. The biases are rows.
type machine struct{ weights, visibleBias, hiddenBias *Node }

func machineOf(params []*Node) machine { return machine{params[0], params[1], params[2]} }

func (m machine) hiddenInputs(v *Node) *Node { return Add(ops.Times(v, m.weights), m.hiddenBias) }

func (m machine) visibleInputs(h *Node) *Node { return Add(ops.TimesT(h, m.weights), m.visibleBias) }

func rbmEnergy(v *Node, params []*Node) *Node {
	m := machineOf(params)
	return Neg(Add(ReduceSum(Mul(v, m.visibleBias), 1), ReduceSum(ops.Log1pExp(m.hiddenInputs(v)), 1)))
}

// target is private, since the other samplers would take v as real.
func (r RBM) target() (Target, error) {
	if err := check.Matrix("RBM.Weights", r.Weights, check.AnyWidth); err != nil {
		return Target{}, err
	}
	visible, hidden := r.Weights.Dims()
	if len(r.VisibleBias) != visible || len(r.HiddenBias) != hidden {
		return Target{}, fmt.Errorf("the RBM has %d visible and %d hidden biases, but its weights are %d×%d: give the weights a row for each visible unit",
			len(r.VisibleBias), len(r.HiddenBias), visible, hidden)
	}
	return Target{Name: "the RBM", Dim: visible, Energy: rbmEnergy, Gradient: func(v *Node, _ []*Node) *Node { return ZerosLike(v) },
		Params: []*mat.Dense{r.Weights, mat.NewDense(1, visible, r.VisibleBias), mat.NewDense(1, hidden, r.HiddenBias)}}, nil
}

func checkBinary(name string, m *mat.Dense, columns int) error {
	if err := check.Matrix(name, m, columns); err != nil {
		return err
	}
	for i, row := range rowsOf(m) {
		if j := slices.IndexFunc(row, func(v float64) bool { return v != 0 && v != 1 }); j >= 0 {
			return fmt.Errorf("%s has %v at row %d, column %d (counted from 0): an RBM's units are 0 or 1", name, row[j], i, j)
		}
	}
	return nil
}

// gibbs draws all the hidden units given the visible ones, then the visible given the hidden.
type gibbs struct{}

func (gibbs) Init(start State) State { return start }

func (gibbs) Step(density Density, state State, rng *compute.Rand) (State, Info) {
	m := machineOf(density.params)
	h := rng.Bernoulli(Sigmoid(m.hiddenInputs(state.Position)))
	state.Point = density.At(rng.Bernoulli(Sigmoid(m.visibleInputs(h))))
	return state, Info{}
}

// Gibbs samples the visible units by block Gibbs sampling. Of the settings it takes Chains, Start
// (fair coins if nil), Warmup, Draws, Thin and Seed.
func (r RBM) Gibbs(ctx context.Context, cfg HMC) (*Chains, error) {
	t, err := r.target()
	if err != nil {
		return nil, err
	}
	if cfg.Kernel != nil || cfg.Mass != AutoMass || cfg.FixedStep || cfg.Leapfrogs != 0 || cfg.Rescalings != 0 || cfg.StepSize != 0 || cfg.Rejection != 0 {
		return nil, errors.New("an RBM is sampled by Gibbs steps, so it takes only Chains, Start, Warmup, Draws, Thin and Seed")
	}
	if cfg.Start == nil {
		cfg.Start = coins(slices.Repeat([]float64{0.5}, t.Dim), max(1, cmp.Or(cfg.Chains, 100)), rand.New(rand.NewPCG(cfg.Seed, 7)))
	}
	if err := checkBinary("Start", cfg.Start, t.Dim); err != nil {
		return nil, err
	}
	cfg.Kernel = gibbs{}
	return Sample(ctx, t, cfg)
}

func coins(probabilities []float64, n int, rng *rand.Rand) *mat.Dense {
	out := mat.NewDense(n, len(probabilities), nil)
	out.Apply(func(_, j int, _ float64) float64 { return math.Floor(rng.Float64() + probabilities[j]) }, out)
	return out
}

// LogLikelihood returns the mean of −F(v) − log Z over binary rows, with the error and warnings of logZ.
func (r RBM) LogLikelihood(ctx context.Context, data *mat.Dense, logZ learn.Estimate) (learn.Estimate, error) {
	t, err := r.target()
	if err == nil {
		err = checkBinary("data", data, t.Dim)
	}
	if err != nil {
		return learn.Estimate{}, err
	}
	cases, err := t.Energies(ctx, data)
	if err != nil {
		return learn.Estimate{}, err
	}
	floats.Scale(-1, cases)
	floats.AddConst(-logZ.Value, cases)
	e := learn.Mean(cases)
	e.StdErr, e.Warnings = math.Hypot(e.StdErr, logZ.StdErr), slices.Clone(logZ.Warnings)
	return e, nil
}

// LogZ estimates log Z by AIS as Salakhutdinov and Murray (2008) do. The base has independent units
// with the rates of the rows of Near, such as the training data, or of Gibbs samples if that is nil.
// Of the settings it takes Runs, Temperatures, Schedule, Near and Seed.
func (r RBM) LogZ(ctx context.Context, cfg Annealing) (*LogZ, error) {
	ctx, done := device.SharePrograms(ctx)
	defer done()
	t, err := r.target()
	if err = errors.Join(err, cfg.fill()); err != nil {
		return nil, err
	}
	if cfg.Base != nil || cfg.Kernel != nil || cfg.Mass != AutoMass || cfg.Leapfrogs != 0 || cfg.Rescalings != 0 || cfg.Rejection != 0 || cfg.Frames != 0 {
		return nil, errors.New("an RBM is annealed by Gibbs steps, so it takes only Runs, Temperatures, Schedule, Near and Seed")
	}
	p, err := t.prepare()
	if err != nil {
		return nil, err
	}
	rates, err := r.baseRates(ctx, cfg)
	if err != nil {
		return nil, err
	}
	baseBias, baseLogZ := array.Zeros(1, t.Dim), float64(len(r.HiddenBias))*math.Ln2
	for i, rate := range rates {
		baseBias.Values[i], baseLogZ = math.Log(rate/(1-rate)), baseLogZ-math.Log1p(-rate)
	}
	z, err := p.newLogZ(cfg.Seed)
	if err != nil {
		return nil, err
	}
	data := fixed[array.Array]{schedule: paddedSchedule(cfg.Schedule), base: []array.Array{baseBias}, target: p.params}
	rng, blocks := rand.New(rand.NewPCG(cfg.Seed, 8)), (cfg.Runs+maxChains-1)/maxChains
	for block := range blocks {
		runs := (block+1)*cfg.Runs/blocks - block*cfg.Runs/blocks
		run, err := train.Run(ctx, train.Job{Task: "AIS on the RBM", Metric: "mean log weight", Steps: len(cfg.Schedule) - 1, Seed: rng.Uint64(), Fuse: true,
			State: []array.Array{array.Full(baseLogZ, runs).AsDouble(), array.FromMatrix(coins(rates, runs, rng))}, Data: data.flatten(),
			Update: func(state, flat []*Node, k *Node, rng *ops.Rand) ([]*Node, *Node) {
				v, logWeight := rbmPath(unflattenFixed(data, flat), rng).Step(k, state[1], state[0])
				return []*Node{logWeight, v}, ReduceAllMean(logWeight)
			}})
		if err != nil {
			return nil, err
		}
		z.add(run.State[0].Values, 1)
	}
	z.summarise()
	return z, nil
}

// rbmPath leads through p_β(v) ∝ exp((1 − β) aᵀv + β bᵀv) Π_j (1 + exp β(vᵀW + c)_j).
func rbmPath(f fixed[*Node], rng *ops.Rand) anneal.Path[*Node] {
	m, baseBias := machineOf(f.target), f.base[0]
	return anneal.Path[*Node]{
		Beta: func(k *Node) *Node { return ConvertDType(scheduled(f.schedule, k), baseBias.DType()) },
		LogRatio: func(v, from, to *Node) *Node {
			hidden := Sub(ops.Log1pExp(Mul(to, m.hiddenInputs(v))), ops.Log1pExp(Mul(from, m.hiddenInputs(v))))
			return Add(Mul(Sub(to, from), ReduceSum(Mul(v, Sub(m.visibleBias, baseBias)), 1)), ReduceSum(hidden, 1))
		},
		Move: func(v, beta *Node) *Node {
			h := rng.Bernoulli(Sigmoid(Mul(beta, m.hiddenInputs(v))))
			return rng.Bernoulli(Sigmoid(Add(Mul(OneMinus(beta), baseBias), Mul(beta, m.visibleInputs(h)))))
		}}
}

// baseRates returns how often each visible unit is on, kept away from 0 and 1.
func (r RBM) baseRates(ctx context.Context, cfg Annealing) ([]float64, error) {
	if cfg.Near == nil {
		chains, err := r.Gibbs(ctx, HMC{Chains: 256, Draws: 3, Thin: 50, Seed: cfg.Seed})
		if err != nil {
			return nil, err
		}
		cfg.Near = chains.Samples
	}
	if err := checkBinary("Near", cfg.Near, len(r.VisibleBias)); err != nil {
		return nil, err
	}
	rates, _ := tabular.Moments(cfg.Near)
	n := float64(cfg.Near.RawMatrix().Rows)
	for i, rate := range rates {
		rates[i] = (n*rate + 1) / (n + 2)
	}
	return rates, nil
}
