package dem_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

// convolved is a user's own convolution, over a row of two pixels.
var convolved = &dem.Custom{Params: []dem.Param{{Rows: 3, Columns: 4, Deviation: 1}},
	H: func(v *Node, p []*Node) *Node {
		z := Convolve(Reshape(v, -1, 2, 1), Reshape(p[0], 3, 1, 4)).Strides(2).PadSame().Done()
		return ReduceSum(Log1p(Square(z)), 1, 2)
	}}

func TestEachObjectiveTrainsEachEnergyOrSaysWhyNot(t *testing.T) {
	all := maps.Clone(kinds)
	all["pot"], all["convolved"] = dem.Config{Hidden: []int{4}}, dem.Config{Custom: convolved}
	for name, cfg := range all {
		for _, objective := range []dem.Objective{dem.Likelihood, dem.ScoreMatching, dem.DenoisingScoreMatching} {
			cfg.Objective, cfg.Steps, cfg.Batch, cfg.Leapfrogs, cfg.Snapshots = objective, 2, 8, 2, 1
			began := false
			ctx := learn.WithProgress(devicetest.Go(t), func(learn.Progress) { began = true })
			m, err := dem.Fit(ctx, cfg, plane)
			switch {
			case objective == dem.ScoreMatching && name != "pot":
				if err == nil || began || !strings.Contains(err.Error(), "use DenoisingScoreMatching") {
					t.Errorf("%s with exact score matching: got %v, and training began: %t", name, err, began)
				}
			case err != nil:
				t.Errorf("%s with objective %d: %v", name, objective, err)
			case floats.Equal(device.Must(m.FreeEnergy(ctx, plane)), device.Must(m.Snapshots()[0].FreeEnergy(ctx, plane))):
				t.Errorf("%s with objective %d did not change", name, objective)
			}
		}
	}
}

func TestAMissingDerivativeIsFoundBeforeTraining(t *testing.T) {
	// GoMLX cannot differentiate a product over an axis.
	product := func(v *Node, _ []*Node) *Node { return ReduceMultiply(Cos(v), 1) }
	inSlope := func(v *Node, p []*Node) *Node {
		return ReduceSum(IdentityWithCustomGradient(Mul(v, p[0]), func(x, adjoint *Node) *Node {
			return Mul(adjoint, ReduceAndKeep(x, ReduceMultiply, 1))
		}), 1)
	}
	first := experts(2, 3)
	first.Next = &dem.Custom{H: product, Features: func(v *Node, _ []*Node) *Node { return v }}
	for want, cfg := range map[string]dem.Config{
		"every objective needs the gradient": {Custom: first},
		"so use Likelihood":                  {Custom: &dem.Custom{H: inSlope, Params: []dem.Param{{Rows: 1, Columns: 2}}}, Objective: dem.DenoisingScoreMatching},
	} {
		ctx := learn.WithProgress(devicetest.Go(t), func(learn.Progress) { t.Errorf("training began before %q", want) })
		if _, err := dem.Fit(ctx, cfg, plane); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// convolve is one layer of a Conv in plain Go.
func convolve(picture []float64, s learn.Shape, filters *mat.Dense, biases []float64) ([]float64, learn.Shape) {
	var maps []float64
	out := learn.Shape{Height: (s.Height + 1) / 2, Width: (s.Width + 1) / 2, Channels: len(biases)}
	for place := range out.Height * out.Width {
		for channel, z := range biases {
			for k, w := range filters.RawRowView(channel) {
				row, column := 2*(place/out.Width)+k/s.Channels/3-1, 2*(place%out.Width)+k/s.Channels%3-1
				if row >= 0 && row < s.Height && column >= 0 && column < s.Width {
					z += w * picture[(row*s.Width+column)*s.Channels+k%s.Channels]
				}
			}
			maps = append(maps, z/(1+math.Exp(-z)))
		}
	}
	return maps, out
}

func TestConvMatchesItsEquations(t *testing.T) {
	shape := learn.Shape{Height: 5, Width: 6, Channels: 2}
	x := array.Normal(rand.New(rand.NewPCG(1, 0)), 1, 40, shape.Size()).Matrix()
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		m := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Family: dem.Conv, Shape: shape, Hidden: []int{3, 4}, Objective: dem.DenoisingScoreMatching, Steps: 5, Batch: 8}), x))
		p, f := m.Parameters(), device.Must(m.FreeEnergy(ctx, x))
		for i := range 5 {
			v := x.RawRowView(i)
			a, s := v, shape
			for l := range p.Weights {
				a, s = convolve(a, s, p.Weights[l], p.Biases[l])
			}
			near(t, "F", f[i], floats.Dot(v, v)/(p.Sigma*p.Sigma)-floats.Dot(p.B, v)+floats.Dot(p.Readout, a), 1e-3)
		}
	})
}

// tower is two custom layers under a sigmoid one.
func tower() dem.Config {
	first := experts(2, 5)
	first.Next = experts(5, 4)
	return dem.Paper(dem.Config{Custom: first, Family: dem.Sigmoid, Hidden: []int{3}, Steps: 3, Batch: 16, Leapfrogs: 2, Snapshots: 1})
}

func TestCustomLayersStack(t *testing.T) {
	ctx := devicetest.Go(t)
	fit := func(plan string, start *dem.Model) *dem.Model {
		cfg := tower()
		cfg.Plan, cfg.Start = plan, start
		return device.Must(dem.Fit(ctx, cfg, plane))
	}
	first, greedy, joint := fit("M1", nil), fit("M1-M2-M3", nil), fit("M1-M2-M123", nil)
	if w := first.Parameters().Custom[0]; !mat.Equal(w, greedy.Parameters().Custom[0]) || mat.Equal(w, joint.Parameters().Custom[0]) {
		t.Error("the first layer must change in a joint stage, and only there")
	}
	if later := fit("M2-M3", first); !mat.Equal(later.Parameters().Weights[0], greedy.Parameters().Weights[0]) {
		t.Error("stacking on a Start differs from stacking within one plan")
	}

	// The top layer is eq. 2 on the second's features.
	p, features := joint.Parameters(), device.Must(joint.Features(ctx, plane, 2))
	v := plane.RawRowView(0)
	want := floats.Dot(v, v)/(p.Sigma*p.Sigma) - floats.Dot(p.B, v)
	for i, c := range p.Biases[0] {
		z := c + floats.Dot(p.Weights[0].RawRowView(i), features.RawRowView(0))
		want -= math.Log1p(math.Exp(z))
		near(t, "p(h = 1 | v)", device.Must(joint.Posterior(ctx, plane)).At(0, i), 1/(1+math.Exp(-z)), 1e-5)
	}
	near(t, "F", device.Must(joint.FreeEnergy(ctx, plane))[0], want, 1e-4)
	if _, width := device.Must(joint.Features(ctx, plane)).Dims(); joint.Layers() != 3 || width != 5+4+3 {
		t.Errorf("%d layers with %d features", joint.Layers(), width)
	}

	path := filepath.Join(t.TempDir(), "tower")
	if err := joint.Save(path); err != nil {
		t.Fatal(err)
	}
	near(t, "F after loading", device.Must(device.Must(tower().Custom.Load(path)).FreeEnergy(ctx, plane))[0], want, 1e-4)
	other := tower().Custom
	other.Next.Features = func(v *Node, p []*Node) *Node { return Tanh(MatMul(v, p[0])) }
	if _, err := other.Load(path); err == nil || !strings.Contains(err.Error(), "not the one") {
		t.Errorf("other features gave %v", err)
	}
	for _, err := range []error{second(dem.Load(path)), second(dem.LoadCustom(path, other.H)), second(experts(2, 5).Load(path))} {
		if !errors.Is(err, modelfile.ErrNeedsCode) {
			t.Errorf("with part of the code, got %v", err)
		}
	}
}

func TestEachEnergyWithFeaturesClassifies(t *testing.T) {
	ctx, path := devicetest.Go(t), filepath.Join(t.TempDir(), "classifier")
	x, y := clusters(400, 2, 0.4, 1)
	floats.AddConst(1, x.RawMatrix().Data) // A cRBM's features are the same at v and −v.
	for name, cfg := range kinds {
		cfg.Steps, cfg.Batch, cfg.Leapfrogs = 1, 32, 2
		for _, training := range []dem.Training{dem.Hybrid, dem.Discriminative} {
			c, err := dem.FitClassifier(ctx, dem.ClassifierConfig{Model: dem.Paper(cfg), Training: training, Steps: 60, Stopping: learn.AllSteps,
				Optimizer: learn.Optimizer{Rate: 0.05}}, learn.Labelled{X: x, Labels: y})
			if name == "custom" {
				if err == nil || !strings.Contains(err.Error(), "set Custom.Features") {
					t.Errorf("with no features, got %v", err)
				}
				continue
			}
			if err != nil || c.Save(path) != nil {
				t.Fatalf("%s was not trained and saved: %v", name, err)
			}
			near(t, name+"'s accuracy", device.Must(device.Must(cfg.Custom.LoadClassifier(path)).Accuracy(ctx, x, y)).Value, 1, 0.06)
		}
	}
}

func TestBadEnergiesAreExplained(t *testing.T) {
	ctx := devicetest.Go(t)
	fit := func(cfg dem.Config) error { return second(dem.Fit(ctx, cfg, plane)) }
	edited := func(edit func(*dem.Custom)) dem.Config {
		c := experts(2, 2)
		edit(c)
		return dem.Config{Custom: c}
	}
	mlp := device.Must(dem.Load("testdata/mlp.model"))
	for want, err := range map[string]error{
		"needs the height, width":   fit(dem.Config{Family: dem.Conv}),
		"cannot be stacked":         fit(dem.Config{Custom: experts(2, 3), Family: dem.CRBM, Hidden: []int{3}}),
		"a row for each case":       fit(edited(func(c *dem.Custom) { c.Features = c.H })),
		"no Features to pass":       fit(edited(func(c *dem.Custom) { c.Next, c.Features = bumps(1), nil })),
		"Next has no Features":      fit(edited(func(c *dem.Custom) { c.Next = bumps(1) })),
		"lead back":                 fit(edited(func(c *dem.Custom) { c.Next = c })),
		"begin with the Start":      fit(dem.Config{Start: device.Must(experts(2, 6).Load("testdata/stacked.model")), Hidden: []int{5}}),
		"in Start, the model is em": fit(dem.Config{Start: new(dem.Model)}),
		"no stochastic units":       second(mlp.Posterior(ctx, plane)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
