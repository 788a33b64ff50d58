package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

func exported(t *testing.T, m any) string {
	path := filepath.Join(t.TempDir(), "model.npz")
	if err := m.(interface{ Export(string) error }).Export(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExportsHaveTheirArrays(t *testing.T) {
	for name, want := range map[string]string{"Gaussian": "covariance", "MFA": "subject2_loadings", "MDN": "means_w", "flow": "output3_layer1_w", "C-GRBM": "coupling", "SFNN": "link3_layer2_w"} {
		file := device.Must(npz.Open(exported(t, device.Must(fitters[name](devicetest.Go(t), 1, learn.Optimizer{}, subjects(5, 1))))))
		var matrix mat.Dense
		if err := cmp.Or(file.Read(want+".npy", &matrix), file.Close()); err != nil || matrix.IsEmpty() {
			t.Errorf("%s's %s: %v", name, want, err)
		}
	}
}

// numpyVar names a Python that has NumPy, and makes the lack of it a failure where it would be a skip.
const numpyVar = "MANYMODES_NUMPY_PYTHON"

func TestNumPyRecomputesTheLikelihood(t *testing.T) {
	python := cmp.Or(os.Getenv(numpyVar), "python3")
	if os.Getenv(numpyVar) == "" && exec.Command(python, "-c", "import numpy").Run() != nil {
		t.Skipf("python3 has no NumPy: set %s", numpyVar)
	}
	ctx := devicetest.Go(t)
	check := func(m learn.Conditional, test learn.Pairs) {
		rows := func(m *mat.Dense) [][]float64 {
			return slices.Collect(slices.Chunk(m.RawMatrix().Data, m.RawMatrix().Cols))
		}
		command := exec.Command(python, "testdata/likelihood.py", exported(t, m))
		command.Stdin, command.Stderr = bytes.NewReader(device.Must(json.Marshal(map[string]any{"X": rows(test.X), "Y": rows(test.Y)}))), os.Stderr
		var got []float64
		if err := json.Unmarshal(device.Must(command.Output()), &got); err != nil {
			t.Fatal(err)
		}
		if want := device.Must(m.LogProb(ctx, test)).Cases; !floats.EqualApprox(got, want, 1e-4) {
			t.Errorf("for a %T NumPy gives %v, want %v", m, got, want)
		}
	}
	data, test := subjects(20, 1), subjects(2, 2)
	check(device.Must(sfnn.Fit(ctx, sfnn.Paper(sfnn.Config{Hidden: []int{4, 4, 4}, Stochastic: []int{0, 2, 1},
		Activation: learn.Swish, VaryingNoise: true, Skip: true, Steps: 20}), data)), test)
	for _, name := range []string{"SFNN", "MDN", "Gaussian"} {
		check(device.Must(fitters[name](ctx, 20, learn.Optimizer{}, data)), test)
	}
	check(device.Must(sfnn.Load("testdata/format3.sfnn")), gauges(5, 1, 2))
	data = within(200, 1, "positive", "circular 0..6", "-0.5..1", "-1..1 grid 0.5")
	data.Columns.Y[1].Support.Circular = false
	for _, name := range []string{"SFNN", "MDN", "Gaussian"} {
		check(device.Must(fitters[name](ctx, 20, learn.Optimizer{}, data)), data.Head(5))
	}
}
