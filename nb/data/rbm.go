package data

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"codeberg.org/sbinet/npyio/npy"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/matfile"
)

// A TrainedRBM is a published binary RBM, with the binary cases that it is scored on.
type TrainedRBM struct {
	Name                    string
	Weights                 *mat.Dense // visible × hidden
	VisibleBias, HiddenBias []float64
	Train, Test             *mat.Dense // Train has at most 10,000 cases
}

const maxRBMCases = 10_000

// RBMCD25 reads Salakhutdinov and Murray's CD25(500) from dir/rbm_cd25: W_784x500.npy,
// visible_bias.npy, hidden_bias.npy, and a .mat file whose x_trn and x_tst have a digit in each column.
func RBMCD25(dir string) (TrainedRBM, error) {
	s, err := openSet(dir, "rbm_cd25")
	if err != nil {
		return TrainedRBM{}, err
	}
	defer s.close()
	weights, errWeights := s.matrix(`w_[^/]*\.npy`, "W_784x500.npy")
	visible, errVisible := s.matrix(`visible_bias\.npy`, "visible_bias.npy")
	hidden, errHidden := s.matrix(`hidden_bias\.npy`, "hidden_bias.npy")
	digits, errDigits := s.one(`[^/]*\.mat`, ".mat file")
	if err := errors.Join(errWeights, errVisible, errHidden, errDigits); err != nil {
		return TrainedRBM{}, err
	}
	r := TrainedRBM{Name: "Salakhutdinov and Murray's CD25(500)", Weights: weights,
		VisibleBias: visible.RawMatrix().Data, HiddenBias: hidden.RawMatrix().Data}
	if r.Train, r.Test, err = readDigits(digits, weights.RawMatrix().Rows); err != nil {
		return TrainedRBM{}, digits.fail(err)
	}
	return r, nil
}

// matrix reads the .npy file that matches the pattern.
func (s *source) matrix(pattern, what string) (*mat.Dense, error) {
	f, err := s.one(pattern, what)
	if err != nil {
		return nil, err
	}
	content, err := f.bytes(matfile.MaxBytes)
	if err != nil {
		return nil, f.fail(err)
	}
	if _, err := openNPY(content); err != nil {
		return nil, f.fail(err)
	}
	m := new(mat.Dense)
	if err := npy.Read(bytes.NewReader(content), m); err != nil {
		return nil, f.fail(err)
	}
	return m, nil
}

func readDigits(f file, pixels int) (train, test *mat.Dense, err error) {
	content, err := f.bytes(matfile.MaxBytes)
	if err != nil {
		return nil, nil, err
	}
	variables, err := matfile.Decode(content)
	if err != nil {
		return nil, nil, err
	}
	var sets []*mat.Dense
	for _, name := range []string{"x_trn", "x_tst"} {
		a := variables[name]
		if a.Len() == 0 || !slices.Equal(a.Dims, []int{pixels, a.Len() / pixels}) {
			return nil, nil, fmt.Errorf("it needs a variable %s with %d rows, one for each visible unit", name, pixels)
		}
		cases := a.Len() / pixels
		if name == "x_trn" {
			cases = min(cases, maxRBMCases)
		}
		set := mat.NewDense(cases, pixels, nil)
		set.Apply(func(i, j int, _ float64) float64 { return a.At(i*a.Len()/pixels/cases*pixels + j) }, set)
		sets = append(sets, set)
	}
	return sets[0], sets[1], nil
}
