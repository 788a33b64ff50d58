package bench

import (
	"context"
	"fmt"
	"math"
	"time"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/dem"
	dembaseline "github.com/manymodes/manymodes/dem/baseline"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/dem/restore"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/baseline"
)

// Every backend draws the same random numbers, so results differ by rounding alone, unless that flips
// a coin or a Metropolis decision.
const (
	rounding = 1e-4 // TF32 would miss this.
	coinFlip = 0.02
)

// trainingSteps is the least for which a GPU runs a fused loop.
const trainingSteps = 200

type results = map[string][]float64

// A family is a few calls that compile related graphs, at a small size.
type family struct {
	name      string
	tolerance float64
	run       func(ctx context.Context) results

	quick bool // runs in every test
}

func families() []family {
	all := []family{
		{name: "SFNN", tolerance: coinFlip, run: scoreSFNN, quick: true},
		{name: "DEM", tolerance: coinFlip, run: scoreDEM, quick: true},
		{name: "Parzen", tolerance: rounding, run: parzen, quick: true},
		{name: "samplers", tolerance: coinFlip, run: sample},
		{name: "modes by tempering", tolerance: coinFlip, run: temper},
		{name: "modes by ChEES", tolerance: coinFlip, run: learnLengths},
		{name: "modes of an RBM", tolerance: coinFlip, run: annealRBM},
		{name: "restoring", tolerance: coinFlip, run: restorePicture},
		{name: "MDN", tolerance: coinFlip, run: scoreMDN},
		{name: "flow", tolerance: coinFlip, run: scoreFlow},
		{name: "SFNN of a table", tolerance: coinFlip, run: scoreTable},
		{name: "radial kernel", tolerance: coinFlip, run: sampleRadially},
		{name: "DEM on a mixture", tolerance: coinFlip, run: weighModes(dem.Config{Family: dem.MLP, Restarts: 0.01, Optimizer: learn.Optimizer{Method: learn.Muon}})},
		{name: "DEM on round components", tolerance: coinFlip, run: weighModes(dem.Config{Family: dem.Normalized})},
		{name: "DEM with jumps", tolerance: coinFlip, run: weighModes(dem.Config{Base: dem.Quadratic})},
		{name: "Student's t and SVM", tolerance: coinFlip, run: scoreDEMsBaselines},
		{name: "C-GRBM", tolerance: coinFlip, run: scoreCGRBM},
		{name: "classifiers", tolerance: coinFlip, run: classify},
		{name: "own loss", tolerance: rounding, run: ownLoss(learn.Optimizer{ClipNorm: 1, Warmup: 5, CustomSchedule: "[1,0]"})},
		{name: "own loss in TF32", tolerance: coinFlip, run: ownLoss(learn.Optimizer{TF32: true})},
	}
	for _, estimator := range []sfnn.Estimator{sfnn.EM, sfnn.VIMCO, sfnn.StraightThrough, sfnn.Gumbel, sfnn.WakeSleep, sfnn.Exact, sfnn.Variational} {
		all = append(all, family{name: fmt.Sprint("SFNN by ", estimator), tolerance: coinFlip, run: func(ctx context.Context) results {
			return results{"learning curve": smallSFNN(ctx, estimator, trainingSteps).Curves()[0].Values}
		}})
	}
	for _, cfg := range []dem.Config{{Family: dem.SPoT}, {Family: dem.Sigmoid}, {Family: dem.CRBM}, {Family: dem.MCRBM}, {Family: dem.MLP}, {Family: dem.Normalized},
		{Family: dem.Conv, Shape: learn.Shape{Height: 4, Width: 4}}, {Objective: dem.ScoreMatching}, {Objective: dem.DenoisingScoreMatching}} {
		all = append(all, family{name: fmt.Sprintf("DEM %v with objective %d", cfg.Family, cfg.Objective), tolerance: coinFlip, run: freeEnergy(cfg)})
	}
	return all
}

// freeEnergy trains with no stopping, at which rounding could choose another step.
func freeEnergy(cfg dem.Config) func(context.Context) results {
	cfg.Steps, cfg.Batch, cfg.Hidden, cfg.Optimizer.Rate = trainingSteps, 64, []int{16}, 1e-4
	return func(ctx context.Context) results {
		points := normal(3, 200, 16)
		return results{"free energy": device.Must(device.Must(dem.Fit(ctx, dem.Paper(cfg), points)).FreeEnergy(ctx, points))}
	}
}

// weighModes trains, scores and samples a model of two clusters.
func weighModes(cfg dem.Config) func(context.Context) results {
	cfg.Steps, cfg.Batch, cfg.Chains, cfg.Components, cfg.Hidden, cfg.Optimizer.Rate = 20, 64, 32, 2, []int{8, 8}, 1e-4
	return func(ctx context.Context) results {
		points := normal(3, 400, 8)
		points.Apply(func(i, _ int, v float64) float64 { return v/2 + float64(i%2) }, points)
		m := device.Must(dem.Fit(ctx, cfg, points))
		return results{"likelihood": {device.Must(m.LogLikelihood(ctx, points, mcmc.Annealing{})).Value},
			"mean square": meanSquare(device.Must(m.Draw(ctx, dem.Sampling{Samples: 8192, Temperatures: 20})).Samples)}
	}
}

func scoreFlow(ctx context.Context) results {
	pairs := noise(50, 2)
	flow := device.Must(baseline.FitFlow(ctx, baseline.FlowConfig{Hidden: []int{8}, Steps: trainingSteps, Optimizer: learn.Optimizer{Rate: 1e-4}}, pairs))
	return results{"likelihood": device.Must(flow.LogLikelihood(ctx, pairs)).Cases, "samples": flat(device.Must(flow.Sample(ctx, pairs.X, 1)))}
}

func scoreTable(ctx context.Context) results {
	pairs := noise(200, 2)
	net := device.Must(sfnn.Fit(ctx, sfnn.Config{Steps: trainingSteps, Optimizer: learn.Optimizer{Rate: 1e-4}}, pairs))
	return results{"likelihood": device.Must(net.LogLikelihood(ctx, pairs, sfnn.Inference{})).Cases}
}

func sampleRadially(ctx context.Context) results {
	how := mcmc.HMC{Kernel: mcmc.Radial{Leapfrogs: 5, Rescalings: 1}, Chains: 512, Warmup: 100, Draws: 100}
	return results{"variance": meanSquare(device.Must(mcmc.Sample(ctx, twoWells, how)).Samples)}
}

func scoreDEMsBaselines(ctx context.Context) results {
	data := threeClasses()
	student := device.Must(dembaseline.FitStudentT(ctx, dembaseline.StudentTConfig{}, data.X))
	svm := device.Must(dembaseline.FitSVM(ctx, dembaseline.SVMConfig{}, data))
	return results{"likelihood": device.Must(student.LogLikelihood(ctx, data.X)).Cases, "scores": flat(device.Must(svm.Scores(data.X)))}
}

func flat(m *mat.Dense) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

func smallSFNN(ctx context.Context, estimator sfnn.Estimator, steps int) *sfnn.Model {
	return device.Must(sfnn.Fit(ctx, sfnn.Config{Hidden: []int{8, 8, 8}, Stochastic: []int{0, 4, 0}, Estimator: estimator, Steps: steps,
		Optimizer: learn.Optimizer{Rate: 0.001}}, noise(50, 20)))
}

func scoreSFNN(ctx context.Context) results {
	net, pairs := smallSFNN(ctx, sfnn.EM, 10), noise(50, 20)
	return results{
		"learning curve": net.Curves()[0].Values,
		"enumeration":    device.Must(net.LogLikelihood(ctx, pairs, sfnn.Inference{Exact: true})).Cases,
		"eq. 3":          device.Must(net.LogLikelihood(ctx, pairs, sfnn.Inference{})).Cases,
	}
}

func scoreDEM(ctx context.Context) results {
	points := normal(3, 200, 4)
	energy := device.Must(dem.Fit(ctx, dem.Config{Hidden: []int{6}, Steps: 5, Batch: 50, Base: dem.Quadratic, Components: 1}, points))
	return results{
		"free energy": device.Must(energy.FreeEnergy(ctx, points)),
		"likelihood":  {device.Must(energy.LogLikelihood(ctx, points, mcmc.Annealing{Temperatures: 50, Runs: 64})).Value},
	}
}

// parzen has points far from the origin, whose distances would cancel if they were products.
func parzen(ctx context.Context) results {
	far := func(seed uint64) *mat.Dense {
		points := normal(seed, 200, 16)
		points.Apply(func(_, _ int, v float64) float64 { return 30 + v }, points)
		return points
	}
	estimate, _, err := mcmc.Parzen(ctx, far(1), far(2), far(3))
	return results{"likelihood": device.Must(estimate, err).Cases}
}

func sample(ctx context.Context) results {
	target := mcmc.Target{Dim: 16, Params: []*mat.Dense{normal(1, 16, 32)}, Energy: func(v *Node, params []*Node) *Node {
		return Add(ReduceSum(Square(v), 1), MulScalar(ReduceSum(Tanh(MatMul(v, params[0])), 1), 0.1))
	}}
	how, draws := mcmc.Annealing{Temperatures: 200, Runs: 256}, device.Must(mcmc.Sample(ctx, target, mcmc.HMC{Chains: 256, Warmup: 200, Draws: 20}))
	net := smallSFNN(ctx, sfnn.EM, 1)
	return results{
		"HMC's variance":   meanSquare(draws.Samples),
		"AIS":              {device.Must(mcmc.AIS(ctx, target, how)).Value},
		"reverse AIS":      {device.Must(mcmc.ReverseAIS(ctx, target, how, draws.Samples)).Value},
		"SFNN's samples":   flat(device.Must(net.Sample(ctx, normal(1, 50, 20), 1))),
		"SFNN's posterior": flat(device.Must(net.Posterior(ctx, noise(50, 20), sfnn.Inference{})).Units),
	}
}

// twoWells has a mode on each side of the origin.
var twoWells = mcmc.Target{Dim: 2, Params: []*mat.Dense{mat.NewDense(2, 2, []float64{1, 0.2, 0, 1})}, Energy: func(v *Node, params []*Node) *Node {
	z := MatMul(v, params[0])
	return Add(ReduceSum(Square(z), 1), MulScalar(Abs(ReduceSum(z, 1)), -6))
}}

func meanSquare(m *mat.Dense) []float64 {
	rows, columns := m.Dims()
	return []float64{math.Pow(mat.Norm(m, 2), 2) / float64(rows*columns)}
}

func temper(ctx context.Context) results {
	ctx, release := device.SharePrograms(ctx)
	defer release()
	return results{
		"log Z to an error": {device.Must(mcmc.EstimateLogZ(ctx, twoWells, mcmc.Precision{Error: 0.02, Budget: time.Hour})).Value},
		"SMC":               {device.Must(mcmc.SMC(ctx, twoWells, mcmc.Resampling{Kernel: mcmc.MALA{}})).LogZ.Value},
		"tempering":         meanSquare(device.Must(mcmc.ParallelTempering(ctx, twoWells, mcmc.Tempering{Chains: 64, Rungs: 3, Warmup: 62, Draws: 200})).Samples),
		"ULA":               meanSquare(device.Must(mcmc.Sample(ctx, twoWells, mcmc.HMC{Kernel: mcmc.ULA{}, Warmup: 200, Draws: 100})).Samples),
	}
}

func learnLengths(ctx context.Context) results {
	kernel := mcmc.ChEES{Rescalings: 1, LocalSteps: true}
	return results{"variance": meanSquare(device.Must(mcmc.Sample(ctx, twoWells, mcmc.HMC{Kernel: kernel, Chains: 512, Warmup: 100, Draws: 100})).Samples)}
}

func annealRBM(ctx context.Context) results {
	rbm := mcmc.RBM{Weights: normal(1, 16, 8), VisibleBias: make([]float64, 16), HiddenBias: make([]float64, 8)}
	return results{"log Z": {device.Must(rbm.LogZ(ctx, mcmc.Annealing{Temperatures: 200})).Value}}
}

// pixels is the whitener of patches that are white already.
type pixels struct{}

func (pixels) Invert(whitened *mat.Dense) (*mat.Dense, error) { return whitened, nil }

func restorePicture(ctx context.Context) results {
	prior, picture, known := restore.Prior{Whitener: pixels{}, Target: mcmc.Target{Dim: 16}}, normal(1, 24, 24), mat.NewDense(24, 24, nil)
	known.Apply(func(i, j int, _ float64) float64 { return float64((i + j) % 2) }, known)
	return results{
		"denoising":  meanSquare(device.Must(restore.Denoise(ctx, prior, picture, 0.5))),
		"inpainting": meanSquare(device.Must(restore.Inpaint(ctx, prior, picture, known))),
	}
}

func scoreMDN(ctx context.Context) results {
	pairs := noise(50, 2)
	mdn := device.Must(baseline.FitMDN(ctx, baseline.MDNConfig{Steps: trainingSteps, Optimizer: learn.Optimizer{Rate: 0.001}}, pairs))
	return results{"likelihood": device.Must(mdn.LogLikelihood(ctx, pairs)).Cases, "samples": flat(device.Must(mdn.Sample(ctx, pairs.X, 1)))}
}

func scoreCGRBM(ctx context.Context) results {
	pairs := noise(20, 4)
	rbm := device.Must(baseline.FitCGRBM(ctx, baseline.CGRBMConfig{Hidden: 8, GibbsSteps: 3, Steps: trainingSteps, Optimizer: learn.Optimizer{Rate: 0.001}}, pairs))
	return results{
		"enumeration": device.Must(rbm.LogLikelihood(ctx, pairs, baseline.Annealing{})).Cases,
		"AIS":         device.Must(rbm.LogLikelihood(ctx, pairs, baseline.Annealing{Temperatures: 100, Always: true})).Cases,
	}
}

func threeClasses() learn.Labelled {
	data := learn.Labelled{X: normal(1, 100, 16)}
	for i := range 100 {
		data.Labels = append(data.Labels, i%3)
	}
	return data
}

func classify(ctx context.Context) results {
	data := threeClasses()
	plain := device.Must(baseline.FitClassifier(ctx, baseline.ClassifierConfig{Steps: trainingSteps}, data))
	hybrid := device.Must(dem.FitClassifier(ctx, dem.ClassifierConfig{Model: dem.Config{Hidden: []int{16}, Steps: 1}, Alphas: []float64{0.25},
		Steps: trainingSteps, Optimizer: learn.Optimizer{Rate: 1e-4}}, data))
	return results{"softmax": flat(device.Must(plain.Probabilities(ctx, data.X))), "hybrid": flat(device.Must(hybrid.Probabilities(ctx, data.X)))}
}

func ownLoss(optimizer learn.Optimizer) func(context.Context) results {
	return func(ctx context.Context) results {
		fit := device.Must(compute.Train(ctx, compute.Training{Params: compute.Params{"w": compute.Weights(64, 64)}, Steps: trainingSteps, Batch: 128, Optimizer: optimizer,
			Loss: func(s *compute.Step) *Node {
				return ReduceAllMean(Square(Sub(MatMul(s.Batch.Get("x"), s.Params.Get("w")), s.Batch.Get("y"))))
			}}, compute.Values{"x": normal(1, 500, 64), "y": normal(2, 500, 64)}))
		return results{"learning curve": fit.Curves[0].Values}
	}
}
