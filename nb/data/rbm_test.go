package data

import (
	"bytes"
	"errors"
	"io/fs"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"
)

func TestRBMCD25(t *testing.T) {
	saved := func(value any) []byte {
		var content bytes.Buffer
		if err := npy.Write(&content, value); err != nil {
			t.Fatal(err)
		}
		return content.Bytes()
	}
	files := tree{"rbm_cd25/W_2x3.npy": saved(mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})), "rbm_cd25/digits.mat": fixture("digits.mat"),
		"rbm_cd25/visible_bias.npy": saved([]float64{7, 8}), "rbm_cd25/hidden_bias.npy": saved([]float64{9, 10, 11})}
	r := must(RBMCD25(files.write(t)))
	equal(t, "a unit's weights", r.Weights.RawRowView(1), []float64{4, 5, 6})
	equal(t, "the biases", [][]float64{r.VisibleBias, r.HiddenBias}, [][]float64{{7, 8}, {9, 10, 11}})
	equal(t, "the digits", [][]float64{r.Train.RawMatrix().Data, r.Test.RawMatrix().Data}, [][]float64{{0, 1, 1, 0, 1, 1}, {1, 0}})

	files["rbm_cd25/W_2x3.npy"] = saved(mat.NewDense(3, 2, nil))
	_, err := RBMCD25(files.write(t))
	refused(t, err, "digits.mat", "with 3 rows")
	if _, err := RBMCD25(""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("without data: %v", err)
	}
}
