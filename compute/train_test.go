package compute_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
)

func regression(seed uint64, rows, columns int) compute.Values {
	rng := rand.New(rand.NewPCG(seed, 0))
	x := array.Normal(rng, 1, rows, columns).Matrix()
	return compute.Values{"x": x, "y": column(rows, func(i int) float64 { return 1 + 2*x.At(i, 0) + rng.NormFloat64() })}
}

func leastSquares(columns int) compute.Training {
	return compute.Training{Params: compute.Params{"w": compute.Weights(columns, 1), "b": compute.Biases(1)}, Optimizer: learn.Optimizer{Rate: 0.05},
		Loss: func(s *compute.Step) *Node {
			return ReduceAllMean(Square(Sub(Add(MatMul(s.Batch.Get("x"), s.Params.Get("w")), s.Params.Get("b")), s.Batch.Get("y"))))
		}}
}

// SGD with weight decay λ on the mean squared error is ridge regression with a free intercept.
func TestTrainingFindsTheRidgeSolution(t *testing.T) {
	const rows, decay = 60, 0.5
	data := regression(1, rows, 3)
	var design, gram, moment, want mat.Dense
	design.Augment(data["x"], column(rows, func(int) float64 { return 1 }))
	gram.Mul(design.T(), &design)
	for i := range 3 {
		gram.Set(i, i, gram.At(i, i)+decay*rows/2)
	}
	moment.Mul(design.T(), data["y"])
	if err := want.Solve(&gram, &moment); err != nil {
		t.Fatal(err)
	}
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		training := leastSquares(3)
		training.Optimizer = learn.Optimizer{Method: learn.SGD, Rate: 0.1, WeightDecay: decay}
		fit := device.Must(compute.Train(ctx, training, data))
		var got mat.Dense
		if got.Stack(fit.Params["w"], fit.Params["b"]); !mat.EqualApprox(&got, &want, 1e-4) {
			t.Errorf("got %v, want %v", got.RawMatrix().Data, want.RawMatrix().Data)
		}
	})
}

func TestValidationKeepsTheLowestLossAndStops(t *testing.T) {
	training := leastSquares(25)
	training.Validation, training.Patience, training.Optimizer.Rate = regression(2, 200, 25), 2, 0.02
	fit := device.Must(compute.Train(devicetest.XLA(t), training, regression(1, 30, 25)))
	var predicted mat.Dense
	predicted.Mul(training.Validation["x"], fit.Params["w"])
	loss := 0.0
	for i := range 200 {
		loss += math.Pow(predicted.At(i, 0)+fit.Params["b"].At(0, 0)-training.Validation["y"].At(i, 0), 2) / 200
	}
	curve := fit.Curves[1]
	if least := mat.Min(mat.NewVecDense(len(curve.Values), curve.Values)); math.Abs(loss-least) > 1e-4 {
		t.Errorf("the result's loss is %v, and the least was %v", loss, least)
	}
	if last := int(curve.Steps[len(curve.Steps)-1]); last != fit.Step+2*50 || last == 1000 {
		t.Errorf("the best step was %d, and the last %d", fit.Step, last)
	}
}

func TestStateResumesAndSurvivesAFile(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		training, data := leastSquares(2), regression(1, 300, 2)
		loss := training.Loss
		training.Steps, training.State = 200, compute.Values{"sum": mat.NewDense(1, 1, nil), "still": mat.NewDense(1, 2, []float64{4, 5})}
		training.Loss = func(s *compute.Step) *Node {
			s.Keep("sum", Add(s.State.Get("sum"), s.Number))
			return loss(s)
		}
		want := device.Must(compute.Train(ctx, training, data))
		if sum := want.State["sum"].At(0, 0); sum != 199*200/2 || want.State["still"].At(0, 1) != 5 || training.State["sum"].At(0, 0) != 0 {
			t.Errorf("the steps sum to %v", sum)
		}

		ctx = learn.WithCheckpoints(ctx, t.TempDir())
		stopping, stop := context.WithCancel(ctx)
		if _, err := compute.Train(learn.WithProgress(stopping, func(learn.Progress) { stop() }), training, data); !errors.Is(err, context.Canceled) {
			t.Fatalf("an interrupted run returned %v", err)
		}
		path := filepath.Join(t.TempDir(), "fit")
		if err := device.Must(compute.Train(ctx, training, data)).Save(path); err != nil {
			t.Fatal(err)
		}
		got := device.Must(compute.Load(path))
		if got.Seconds = want.Seconds; !reflect.DeepEqual(got, want) {
			t.Errorf("resumed to %v, want %v", got, want)
		}
		if text := got.String(); !strings.HasPrefix(text, "b 1×1, w 2×1; trained for 200 steps, loss ") {
			t.Errorf("it prints as %q", text)
		}
	})
}

func TestAFileOfFormat1Opens(t *testing.T) {
	got := device.Must(compute.Load("testdata/format1.trained")) // of y = 1 + 2x₀ − x₁
	if !mat.EqualApprox(got.Params["w"], mat.NewDense(2, 1, []float64{2, -1}), 1e-4) ||
		math.Abs(got.Params["b"].At(0, 0)-1) > 1e-4 || got.Step != 400 || len(got.Curves[0].Values) != 100 {
		t.Errorf("it opens as %v", got)
	}
}

func TestAChangeTrainsAgainAndNothingElseDoes(t *testing.T) {
	ctx := learn.WithCheckpoints(devicetest.Go(t), t.TempDir())
	linear := func(end float64) learn.CustomSchedule {
		return learn.NewSchedule(func(p float64) float64 { return 1 - p*end })
	}
	for name, change := range map[string]func(*compute.Training, compute.Values){
		"nothing":  func(*compute.Training, compute.Values) {},
		"seed":     func(t *compute.Training, _ compute.Values) { t.Seed++ },
		"data":     func(_ *compute.Training, data compute.Values) { data["y"].Set(3, 0, 0) },
		"schedule": func(t *compute.Training, _ compute.Values) { t.Optimizer.CustomSchedule = linear(0.5001) },
		"clipping": func(t *compute.Training, _ compute.Values) { t.Optimizer.ClipNorm = 1 },
		"loss": func(t *compute.Training, _ compute.Values) {
			t.Loss = func(s *compute.Step) *Node { return Sqrt(leastSquares(2).Loss(s)) }
		},
	} {
		training, data := leastSquares(2), regression(1, 10, 2)
		training.Steps, training.Optimizer.CustomSchedule = 5, linear(0.5)
		device.Must(compute.Train(ctx, training, data))
		before := device.Compilations()
		change(&training, data)
		device.Must(compute.Train(ctx, training, data))
		if trained := device.Compilations() > before; trained != (name != "nothing") {
			t.Errorf("after a change of %s, training again was %v", name, trained)
		}
	}
}

func TestMistakesInATrainingAreNamed(t *testing.T) {
	withLoss := func(loss func(*compute.Step) *Node) func(*compute.Training, compute.Values) {
		return func(t *compute.Training, _ compute.Values) { t.Loss = loss }
	}
	for want, spoil := range map[string]func(*compute.Training, compute.Values){
		"set Training.Loss":  withLoss(nil),
		"the loss is nil":    withLoss(func(*compute.Step) *Node { return nil }),
		"as ReduceAllMean":   withLoss(func(s *compute.Step) *Node { return s.Batch.Get("y") }),
		`never uses paramet`: withLoss(func(s *compute.Step) *Node { return s.Params.Get("b") }),
		`no parameter named "W": the names are ["b" "w"] (at train_test.go:`: withLoss(func(s *compute.Step) *Node { return s.Params.Get("W") }),
		`no state named "v"`:     withLoss(func(s *compute.Step) *Node { s.Keep("v", s.Number); return nil }),
		"finite at the start":    withLoss(func(s *compute.Step) *Node { return Log(Neg(leastSquares(2).Loss(s))) }),
		"nothing to train":       func(t *compute.Training, _ compute.Values) { t.Params = nil },
		`"w" is 0×1`:             func(t *compute.Training, _ compute.Values) { t.Params["w"] = compute.Weights(0, 1) },
		"is 1000000×1000000":     func(t *compute.Training, _ compute.Values) { t.Params["w"] = compute.Weights(1e6, 1e6) },
		"Steps is -1":            func(t *compute.Training, _ compute.Values) { t.Steps = -1 },
		"needs held-out cases":   func(t *compute.Training, _ compute.Values) { t.Patience = 1 },
		"same names and columns": func(t *compute.Training, _ compute.Values) { t.Validation = regression(2, 5, 3) },
		"x 10×2, y 9×1":          func(_ *compute.Training, data compute.Values) { data["y"] = mat.NewDense(9, 1, nil) },
		`"x" has NaN at row 3`:   func(_ *compute.Training, data compute.Values) { data["x"].Set(3, 1, math.NaN()) },
		"range of float32":       func(_ *compute.Training, data compute.Values) { data["x"].Set(3, 1, -1e40) },
		`"y" is empty`:           func(_ *compute.Training, data compute.Values) { data["y"] = nil },
	} {
		training, data := leastSquares(2), regression(1, 10, 2)
		spoil(&training, data)
		if _, err := compute.Train(devicetest.Go(t), training, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFunctionCompilesOnceForEachShape(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		values := compute.Values{"base": mat.NewDense(1, 1, []float64{2})}
		power := values.Compile(func(v compute.Nodes, in []*Node) []*Node {
			return compute.Loop(in[0], in[1:], func(_ *Node, x []*Node) []*Node { return []*Node{Mul(x[0], v.Get("base"))} })
		})
		values["base"].Set(0, 0, 7) // The function has its own copy.
		before := device.Compilations()
		var calls sync.WaitGroup
		for n := range 8 {
			calls.Go(func() {
				out, err := power.Call(ctx, mat.NewDense(1, 1, []float64{float64(n)}), column(1+n%2, func(int) float64 { return 1 }))
				if err != nil || out[0].At(0, 0) != float64(int(1)<<n) {
					t.Errorf("2 to the %d is %v, %v", n, out, err)
				}
			})
		}
		calls.Wait()
		if compiled := device.Compilations() - before; compiled != 2 {
			t.Errorf("two shapes took %d compilations", compiled)
		}
	})
}
