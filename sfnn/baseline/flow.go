package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// FlowConfig holds the settings of [FitFlow]. Fields that sfnn.Config also has mean the same.
type FlowConfig struct {
	Hidden  []int // layers of swish units; default 64, 64, 64
	Splines int   // applied in turn to each output; default 2
	Bins    int   // of each spline; default 8

	Scaling learn.Scaling

	Steps, Batch   int
	Optimizer      learn.Optimizer
	Stopping       learn.Stopping
	Regularization learn.Regularization
	ShapePrior     float64
	Seed           uint64
	Validation     learn.Pairs `json:"-"`
}

func (c *FlowConfig) settings() regress.Settings {
	return regress.Settings{Steps: &c.Steps, Batch: &c.Batch, Optimizer: &c.Optimizer, Stopping: &c.Stopping,
		Regularization: &c.Regularization, ShapePrior: &c.ShapePrior, Scaling: &c.Scaling, Validation: c.Validation, Seed: c.Seed}
}

// Flow is a conditional, autoregressive neural spline flow (Durkan et al., 2019). For each output, an
// MLP of x and the earlier outputs gives a location, a scale and some splines, which take y to a
// standard logistic variable z:
//
//	log p(y|x) = log σ(z) σ(−z) + log dz/dy
//
// Its outputs are real or counts. A count k has the probability between k − ½ and k + ½.
type Flow struct{ fitted[FlowConfig] }

func (FlowConfig) family() family {
	return family{flowKind, "conditional spline flow", denseArrays, denseArrays, func(f *header, out regress.Named) {
		out["bins"] = array.Vector([]float64{float64(f.Bins)})
		for j := range f.Coding.Outputs() {
			for l, layer := range flowNet(f.Run.Params, j, f.Coding.Outputs()) {
				out.AddDense(fmt.Sprintf("output%d_layer%d", j, l), layer)
			}
		}
	}}
}

const (
	flowKind       = "baseline.flow"
	maxFlowOutputs = 16
	maxSplines     = 16
	maxBins        = 256
	affineReadout  = 2 // the location and the log variance, before the splines
)

var flowUnits = regress.Activations[learn.Swish]

// FitFlow trains a flow by gradient ascent on its exact likelihood.
func FitFlow(ctx context.Context, cfg FlowConfig, data learn.Pairs) (*Flow, error) {
	if cfg.Hidden == nil {
		cfg.Hidden = slices.Repeat([]int{regress.TableWidth}, 3)
	}
	coding, err := regress.NewCoding(data, &cfg.Scaling, regress.Options{Discrete: true, Whiten: true, Supports: true})
	if err = errors.Join(err, check.Setting("Splines", &cfg.Splines, 2), check.Setting("Bins", &cfg.Bins, 8)); err != nil {
		return nil, err
	}
	if err := checkFlow(cfg, coding); err != nil {
		return nil, err
	}
	plan, err := regress.NewPlan(coding, cfg.settings(), data)
	if err != nil {
		return nil, err
	}
	m := new(Flow)
	m.f.Coding, m.f.Bins = coding, cfg.Bins
	t := regress.Trainer{Start: initialFlow(cfg, coding, plan.Data), Marginals: m.conditionals, Components: cfg.Splines * cfg.Bins}
	if err := m.f.climb(ctx, plan, "Flow", cfg.Scaling, t, m.logDensity); err != nil {
		return nil, err
	}
	return m, m.finish(cfg)
}

func checkFlow(cfg FlowConfig, s regress.Coding) error {
	switch i := slices.IndexFunc(s.Discrete, func(d regress.Discrete) bool { return d.Kind != learn.CountColumn }); {
	case i >= 0:
		return fmt.Errorf("y has a %s column, and a flow's outputs are real or counts: use an SFNN or an MDN", s.Discrete[i].Kind)
	case s.Outputs() > maxFlowOutputs:
		return fmt.Errorf("y has %d columns, and a flow takes up to %d: use an SFNN or an MDN", s.Outputs(), maxFlowOutputs)
	case cfg.Splines > maxSplines || cfg.Bins < 2 || cfg.Bins > maxBins:
		return fmt.Errorf("the flow has %d Splines of %d Bins: give it up to %d, of 2 to %d", cfg.Splines, cfg.Bins, maxSplines, maxBins)
	}
	return regress.CheckWidths(s.Features()+2*s.Outputs(), cfg.Hidden, cfg.Splines*splineReadout(cfg.Bins))
}

// initialFlow returns each output's net in turn. They start near one logistic with y's mean and variance.
func initialFlow(cfg FlowConfig, s regress.Coding, data regress.Data) (params []array.Array) {
	rng, each := rand.New(rand.NewPCG(cfg.Seed, 0)), 1
	if data.Training.Known.Values != nil || data.Validation.Known.Values != nil {
		each = 2 // The net also learns whether each earlier output is missing.
	}
	for j := range s.Outputs() {
		layers, top := flowUnits.NewMLP(rng, s.Features()+each*j, cfg.Hidden)
		readout := regress.NewDense(rng, top, affineReadout+cfg.Splines*splineReadout(cfg.Bins), 0.01, 0)
		params = append(params, regress.Flatten(append(layers, readout)...)...)
	}
	return params
}

// flowNet returns the net of output j.
func flowNet[T any](params []T, j, outputs int) regress.MLP[T] {
	size := len(params) / outputs
	in := flat.List[T](params[j*size : (j+1)*size])
	return regress.NextMLP(&in, 0)
}

// learnedMissing reports whether the nets are told which earlier outputs are missing.
func (m *Flow) learnedMissing(lastInputs int) bool {
	return lastInputs > m.f.Coding.Features()+m.f.Coding.Outputs()-1
}

// A transform takes one output, as Cases holds it, to z. location and scale are [cases, 1].
type transform struct {
	location, scale *Node
	splines         []spline
	frame           regress.Frame
	shape           regress.Shape
	count           bool
	centre, spread  float64 // of y, which are 0 and 1 unless it is a count
}

// walk calls visit with each output's transform in turn. It returns that output's y and, if any is
// missing, 1 where it is seen; the later transforms depend on those.
func (m *Flow) walk(params []*Node, cases regress.Batch, visit func(j int, t transform) (y, known *Node)) {
	s, seen := m.f.Coding, []*Node{cases.X}
	told := m.learnedMissing(ops.Dim(flowNet(params, s.Outputs()-1, s.Outputs())[0].W, 0))
	for j := range s.Outputs() {
		net, t := flowNet(params, j, s.Outputs()), transform{spread: 1}
		if i := slices.IndexFunc(s.Discrete, func(d regress.Discrete) bool { return d.From == j }); i >= 0 {
			t.count, t.centre, t.spread = true, s.Discrete[i].Centre, s.Discrete[i].Spread
		}
		readout := regress.Affine(flowUnits.Forward(net[:len(net)-1], Concatenate(seen, -1)), net[len(net)-1])
		variance := AddScalar(Exp(regress.CapLogVariance(ops.Columns(readout, 1, 2))), s.Floor[j]*s.Floor[j])
		t.shape = regress.Shape{MulScalar(ops.Columns(readout, 1, 2), 0.5), ops.Columns(readout, affineReadout, ops.Dim(readout, 1))}
		for from, size := affineReadout, splineReadout(m.f.Bins); from < ops.Dim(readout, 1); from += size {
			t.splines = append(t.splines, newSpline(ops.Columns(readout, from, from+size), m.f.Bins))
		}
		if cases.Frame != nil {
			// The doubt adds to y's variance, and the splines may stretch that. In training only a factor brings any.
			t.frame = s.Frame(cases.Frame, j, j+1, variance.Rank())
			stretch := OnesLike(variance)
			if s.Effects != nil || m.f.Run != nil {
				stretch = Square(t.stretch(stretch))
			}
			variance = Div(t.frame.Widen(Mul(variance, stretch)), stretch)
		}
		t.location = AddScalar(MulScalar(ops.Columns(readout, 0, 1), t.spread), t.centre)
		t.scale = MulScalar(Sqrt(variance), t.spread*math.Sqrt(3)/math.Pi)
		y, known := visit(j, t)
		if known == nil {
			known = OnesLike(y)
		}
		if seen = append(seen, Mul(known, DivScalar(AddScalar(y, -t.centre), t.spread))); told {
			seen = append(seen, OneMinus(known))
		}
	}
}

// forward returns z and log dz/dy.
func (t transform) forward(y *Node) (z, logSlope *Node) {
	z, logSlope = Div(Sub(y, t.location), t.scale), Neg(Log(t.scale))
	for _, s := range t.splines {
		next, gain := s.forward(z)
		z, logSlope = next, Add(logSlope, gain)
	}
	return z, logSlope
}

func (t transform) logProb(y *Node) *Node {
	if t.count {
		lower, _ := t.forward(AddScalar(y, -0.5))
		upper, _ := t.forward(AddScalar(y, 0.5))
		return regress.LogStep(y, lower, upper, MaxScalar(Sub(upper, lower), 1e-7))
	}
	return t.frame.LogProb(y, regress.Latent{Location: t.location, Logistic: true,
		Standard:   func(u *Node) *Node { z, _ := t.forward(u); return z },
		LogDensity: func(u *Node) *Node { z, logSlope := t.forward(u); return Add(logSlope, regress.LogLogistic(z)) }})
}

func (t transform) inverse(z *Node) *Node {
	for _, s := range slices.Backward(t.splines) {
		z = s.inverse(z)
	}
	return z
}

// stretch returns the factor by which the splines lengthen the central 90% interval.
func (t transform) stretch(ones *Node) *Node {
	end := math.Log(19)
	return StopGradient(DivScalar(Sub(t.inverse(MulScalar(ones, end)), t.inverse(MulScalar(ones, -end))), 2*end))
}

func (t transform) draw(rng *ops.Rand) *Node {
	u := rng.Uniform(t.location.Shape())
	y := Add(t.location, Mul(t.scale, t.inverse(Log(Div(u, OneMinus(u))))))
	if t.count {
		return MaxScalar(Floor(AddScalar(y, 0.5)), 0)
	}
	return y
}

func outputOf(cases regress.Batch, j int) (y, known *Node) {
	if cases.Known != nil {
		known = ops.Columns(cases.Known, j, j+1)
	}
	return ops.Columns(cases.Y, j, j+1), known
}

// logDensity returns Σⱼ log p(yⱼ | x, y before j) for each case, over the outputs that it has.
func (m *Flow) logDensity(params []*Node, cases regress.Batch) (*Node, func() regress.Shape) {
	var terms []*Node
	var shape regress.Shape
	m.walk(params, cases, func(j int, t transform) (y, known *Node) {
		y, known = outputOf(cases, j)
		term := t.logProb(y)
		if known != nil {
			term = Mul(term, known)
		}
		terms, shape = append(terms, term), append(shape, t.shape...)
		return y, known
	})
	return ReduceSum(Concatenate(terms, -1), -1), func() regress.Shape { return shape }
}

// LogLikelihood returns the mean of log p(y|x) over the cases. A case may lack one output and have
// a later one only if training lacked values of y too.
func (m *Flow) LogLikelihood(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	cases, err := m.f.Cases(data, nil)
	if err != nil {
		return learn.Estimate{}, err
	}
	outputs := m.f.Coding.Outputs()
	if !m.learnedMissing(flowNet(m.f.Run.Params, outputs-1, outputs)[0].W.Dims[0]) {
		for i := range cases.Len() {
			if seen := cases.SeenOutputs(i); len(seen) > 0 && seen[len(seen)-1] >= len(seen) {
				return learn.Estimate{}, fmt.Errorf("row %d lacks an output on which a later one depends, and the flow never saw one missing: drop that case, or use an SFNN or an MDN", i)
			}
		}
	}
	return m.f.score(ctx, cases, m.logDensity)
}

// Sample draws one y for each row of x.
func (m *Flow) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	if m.f.Coding.Framed() {
		return m.sampleFramed(ctx, x, seed)
	}
	return m.f.drawRows(ctx, x, seed, 1, func(in regress.Feed) *Node {
		var columns []*Node
		m.walk(in.Params, in.Batch, func(j int, t transform) (y, known *Node) {
			columns = append(columns, t.draw(in.Rand))
			return columns[j], nil
		})
		return Concatenate(columns, -1)
	})
}

// LogProb is LogLikelihood, for [learn.LogProber].
func (m *Flow) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data)
}
