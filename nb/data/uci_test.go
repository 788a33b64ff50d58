package data

import (
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/learn"
)

func uciFolder(t *testing.T, name string, changes map[string]string) string {
	texts := map[string]string{
		"data.txt":           "  1.0e+00 \t7 9.5000000e-01 1\n2 8 0.951 1\n3 9 1.0 1\n\n",
		"index_features.txt": "1\n0\n", "index_target.txt": "2\n",
		"index_train_0.txt": "2\n0\n", "index_test_0.txt": "1\n", "index_train_1.txt": "1\n2\n", "index_test_1.txt": "0\n",
	}
	maps.Copy(texts, changes)
	files := tree{}
	for file, text := range texts {
		files["uci/"+name+"/data/"+file] = []byte(text)
	}
	return files.write(t)
}

func TestUCIReadsColumnsSplitsAndGrids(t *testing.T) {
	b := must(UCI(uciFolder(t, "energy", nil), "energy"))
	got := []any{b.Pairs.X.RawMatrix().Data, b.Pairs.Y.RawMatrix().Data, b.Train, b.Test}
	if want := []any{[]float64{7, 1, 8, 2, 9, 3}, []float64{0.95, 0.951, 1}, [][]int{{2, 0}, {1, 2}}, [][]int{{1}, {0}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	const naval = "naval-propulsion-plant"
	p := must(UCI(uciFolder(t, naval, nil), naval)).Pairs
	if got := p.Y.RawMatrix().Data; !reflect.DeepEqual(got, []float64{0, 1, 50}) || p.Columns.Y[0].Kind != learn.CountColumn {
		t.Errorf("naval's target is %v, of the kind %q", got, p.Columns.Y[0].Kind)
	}
}

func TestUCIRefusesADamagedSet(t *testing.T) {
	if _, err := UCI(t.TempDir(), "energy"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent set gives %v", err)
	}
	const wine = "wine-quality-red"
	whole := "1 7 3\n2 8 4\n3 9 5\n"
	for want, changes := range map[string]map[string]string{
		"not on its grid":          nil,
		"index_test_1.txt lists 3": {"data.txt": whole, "index_test_1.txt": "3\n"},
		"split 0 lists a row twic": {"data.txt": whole, "index_test_0.txt": "2\n"},
		"no index_train_2.txt":     {"data.txt": whole, "index_test_2.txt": "2\n"},
		"data.txt: line 2":         {"data.txt": "1 7 3\n2 x 4\n3 9 5\n"},
	} {
		if _, err := UCI(uciFolder(t, wine, changes), wine); err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
