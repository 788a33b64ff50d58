package baseline_test

import (
	"bytes"
	"encoding/gob"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/baseline"
	"github.com/manymodes/manymodes/internal/engine/device"
)

// Each .gob file was written by the first release, and each .model file by the first with Save.
// They must open for ever.
func TestStoredModelsOpen(t *testing.T) {
	scale := mat.NewDense(2, 2, []float64{2, 1, 1, 3})
	opens(t, "student", &baseline.StudentT{Mean: []float64{1, -2}, Scale: scale, Freedom: 4.25})
	opens(t, "gaussian", &baseline.StudentT{Mean: []float64{1, -2}, Scale: scale, Freedom: math.Inf(1)})
	opens(t, "svm", &baseline.SVM{Weights: mat.NewDense(3, 2, []float64{0.1, -0.2, 0.3, -0.4, 0.5, -0.6}), Biases: []float64{0.7, -0.8}, Penalty: 0.01})
}

func opens[M baseline.StudentT | baseline.SVM](t *testing.T, name string, want *M) {
	decoded := new(M)
	if err := gob.NewDecoder(bytes.NewReader(device.Must(os.ReadFile("testdata/" + name + ".gob")))).Decode(decoded); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name)
	if err := any(want).(interface{ Save(string) error }).Save(path); err != nil {
		t.Fatal(err)
	}
	for source, got := range map[string]*M{"gob": decoded, "a new file": device.Must(baseline.Load[M](path)),
		"an old file": device.Must(baseline.Load[M]("testdata/" + name + ".model"))} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s from %s is %#v, want %#v", name, source, got, want)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	if _, err := baseline.Load[baseline.SVM]("testdata/student.model"); err == nil || !strings.Contains(err.Error(), "baseline.student-t") {
		t.Errorf("the wrong type gave %v", err)
	}
	if err := new(baseline.StudentT).Save(filepath.Join(t.TempDir(), "empty")); err == nil || !strings.Contains(err.Error(), "Scale is empty") {
		t.Errorf("an empty model gave %v", err)
	}
}
