package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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
	s := openSet(dir, "rbm_cd25")
	defer s.close()
	weights, errWeights := s.numbers(`w_[^/]*\.npy`, "W_784x500.npy")
	visible, errVisible := s.numbers(`visible_bias\.npy`, "visible_bias.npy")
	hidden, errHidden := s.numbers(`hidden_bias\.npy`, "hidden_bias.npy")
	digits, errDigits := s.one(`[^/]*\.mat`, ".mat file")
	if err := cmp.Or(errWeights, errVisible, errHidden, errDigits); err != nil {
		return TrainedRBM{}, err
	}
	variables, err := load(digits, matfile.MaxBytes, matfile.Decode)
	train, errTrain := casesOf(variables, "x_trn", weights.RawMatrix().Rows, maxRBMCases)
	test, errTest := casesOf(variables, "x_tst", weights.RawMatrix().Rows, math.MaxInt)
	return TrainedRBM{"Salakhutdinov and Murray's CD25(500)", weights, visible.RawMatrix().Data, hidden.RawMatrix().Data, train, test},
		cmp.Or(err, digits.fail(errTrain), digits.fail(errTest))
}

// casesOf returns up to limit of a variable's columns, evenly spaced, as rows.
func casesOf(variables map[string]matfile.Array, name string, pixels, limit int) (*mat.Dense, error) {
	a := variables[name]
	all := a.Len() / pixels
	if all == 0 || !slices.Equal(a.Dims, []int{pixels, all}) {
		return nil, fmt.Errorf("it needs a variable %s with %d rows, one for each visible unit", name, pixels)
	}
	cases := min(all, limit)
	return filled(cases, pixels, func(i int) float64 { return a.At(i/pixels*all/cases*pixels + i%pixels) }), nil
}
