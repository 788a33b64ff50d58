package dem_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/modelfile"
)

func TestSavedModelsComeBackWhole(t *testing.T) {
	ctx, path := devicetest.Go(t), filepath.Join(t.TempDir(), "model")
	for name, cfg := range kinds {
		cfg.Steps, cfg.Batch, cfg.Leapfrogs, cfg.Snapshots = 2, 16, 2, 1
		m := device.Must(dem.Fit(ctx, cfg, plane))
		if err := m.Save(path); err != nil {
			t.Fatal(err)
		}
		loaded := device.Must(cfg.Custom.Load(path))
		if !floats.Equal(device.Must(loaded.FreeEnergy(ctx, plane)), device.Must(m.FreeEnergy(ctx, plane))) || loaded.String() != m.String() ||
			loaded.Seconds() != m.Seconds() || !reflect.DeepEqual(loaded.Curves(), m.Curves()) || len(loaded.Snapshots()) != len(m.Snapshots()) {
			t.Errorf("%s came back different", name)
		}
	}
}

// The files were written once, and must open for ever. Each likelihood is that of the model when it was saved.
func TestFilesOfFormat1Open(t *testing.T) {
	ctx := devicetest.Go(t)
	for name, want := range map[string]float64{"spot": -2.1589, "sigmoid": -2.0539, "crbm": -2.3484, "mcrbm": -2.3544, "custom": -1.7590} {
		m, err := dem.Load("testdata/" + name + ".model")
		if name == "custom" {
			if !errors.Is(err, modelfile.ErrNeedsCode) || !strings.Contains(err.Error(), "LoadCustom") {
				t.Errorf("without its energy, got %v", err)
			}
			m, err = dem.LoadCustom("testdata/custom.model", bumps(1).H)
		}
		if err != nil {
			t.Fatal(err)
		}
		_, got := quadrature(ctx, m)
		near(t, name, got, want, 1e-3)
	}
	_, y := clusters(400, 2, 0.4, 1)
	c := device.Must(dem.LoadClassifier("testdata/classifier.model"))
	near(t, "the classifier's accuracy", device.Must(c.Accuracy(ctx, plane, y)).Value, 1, 0.02)
	near(t, "α", c.Alpha(), 0.25, 0)
}

func TestFilesOfFormat2Open(t *testing.T) {
	for name, want := range map[string]float64{"mlp": -1.9991, "conv": -2.6638, "stacked": -2.0354, "contrast": -2.0799, "normalized": -8.9920} {
		_, got := quadrature(devicetest.Go(t), device.Must(kinds[name].Custom.Load("testdata/"+name+".model")))
		near(t, name, got, want, 1e-3)
	}
}

func TestCustomEnergyIsKnownByItsValues(t *testing.T) {
	rewritten := func(v *Node, p []*Node) *Node { return ReduceSum(Mul(Cos(Neg(MatMul(v, p[0]))), p[1]), 1) }
	if _, err := dem.LoadCustom("testdata/custom.model", rewritten); err != nil {
		t.Errorf("the same function, written otherwise: %v", err)
	}
	if _, err := dem.LoadCustom("testdata/custom.model", bumps(1.1).H); err == nil || !strings.Contains(err.Error(), "not the one") {
		t.Errorf("another function: %v", err)
	}
}

func TestDamagedFilesAreNamed(t *testing.T) {
	whole, path := device.Must(os.ReadFile("testdata/spot.model")), filepath.Join(t.TempDir(), "cut.model")
	noArrays := device.Must(modelfile.Encode("dem", map[string]any{"Net": map[string]any{"Family": "spot", "Dim": 2, "Hidden": []int{3}}}, nil))
	for want, content := range map[string][]byte{"cut short": whole[:len(whole)/2], "not a manymodes": []byte("x"),
		"dem-classifier": device.Must(os.ReadFile("testdata/classifier.model")), "do not match": noArrays} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := dem.Load(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want an error with %q and the path", err, want)
		}
	}
}
