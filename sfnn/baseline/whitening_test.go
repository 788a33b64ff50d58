package baseline

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

// gauges has a constant input, and two that differ by a hundredth of their spread. y is their common
// level, plus so much of their difference, plus noise of deviation 0.3.
func gauges(n int, ofDifference float64, seed uint64) learn.Pairs {
	rng := rand.New(rand.NewPCG(seed, 0))
	p := learn.Pairs{X: mat.NewDense(n, 3, nil), Y: mat.NewDense(n, 1, nil),
		Columns: &learn.Columns{X: make([]learn.Column, 3), Y: make([]learn.Column, 1)}}
	for i := range n {
		level, difference := rng.NormFloat64(), rng.NormFloat64()
		p.X.SetRow(i, []float64{7, level, level + 0.01*difference})
		p.Y.Set(i, 0, level+ofDifference*difference+0.3*rng.NormFloat64())
	}
	return p
}

func TestDefaultsFindASmallDifferenceOfTwoInputs(t *testing.T) {
	ctx, test := devicetest.XLA(t), gauges(1000, 1, 2)
	m := reload(t, device.Must(FitMDN(ctx, MDNConfig{Hidden: []int{8}, Components: 1}, gauges(400, 1, 1))))
	if got, want := device.Must(m.LogProb(ctx, test)), -0.5*math.Log(2*math.Pi*math.E*0.09); got.Value < want-0.15 || len(got.Warnings) > 0 {
		t.Errorf("it scores %v of %.2f, and warns %q", got, want, got.Warnings)
	}
	if got := device.Must(m.Predict(ctx, mat.NewDense(1, 3, []float64{7, 1, math.NaN()}))).Means().At(0, 0); math.Abs(got-1) > 0.2 {
		t.Errorf("with one gauge missing and the other at 1, the mean is %v", got)
	}
	if got := device.Must(m.Predict(ctx, mat.NewDense(1, 3, []float64{7, 1, -1}))).Warnings; !strings.Contains(strings.Join(got, ""), "knows little") {
		t.Errorf("gauges that disagree give the warnings %q", got)
	}
}

func TestADifferenceThatIsNoiseIsNotMagnified(t *testing.T) {
	for seed := range uint64(20) {
		if s := device.Must(regress.NewCoding(gauges(400, 0, seed), new(learn.Scaling), regress.Options{Whiten: true})); s.Whitening != nil {
			t.Errorf("with seed %d the inputs are multiplied by %v", seed, s.Whitening.Matrix)
		}
	}
}

func TestAFileOfFormat3Opens(t *testing.T) {
	const want = -0.347630
	m := device.Must(sfnn.Load("testdata/format3.sfnn"))
	if got := device.Must(m.LogProb(devicetest.Go(t), gauges(50, 1, 2))); math.Abs(got.Value-want) > 1e-4 {
		t.Errorf("the stored net scores %v; it scored %v when it was saved", got.Value, want)
	}
	if version := binary.LittleEndian.Uint32(device.Must(m.MarshalBinary())[len("MANYMODE"):]); version < 3 {
		t.Errorf("it is written as format %d, whose readers would skip its whitening", version)
	}
}
