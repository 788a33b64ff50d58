package nb

import (
	"errors"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

func TestValuesAreDescribedBriefly(t *testing.T) {
	type Node struct {
		Next *Node
		Rows mat.Matrix
	}
	ring := &Node{}
	ring.Next = ring
	for want, value := range map[string]any{
		"[1 2.5]":       []float64{1, 2.5},
		"map[2:b 10:a]": map[int]string{10: "a", 2: "b"},
		"[0 0 0 0 0 0 0 0 0 0 … 0] (5000 in all)":                make([]int, 5000),
		"&nb.Node{\n  Next: <nil>\n  Rows:\n    ⎡1⎤\n    ⎣2⎦\n}": &Node{Rows: mat.NewDense(2, 1, []float64{1, 2})},
		"[\n  ⎡1⎤\n  ⎣2⎦\n  [3]\n]":                              []*mat.Dense{mat.NewDense(2, 1, []float64{1, 2}), mat.NewDense(1, 1, []float64{3})},
		"map[a:[4  5]]":                                          map[string]mat.Dense{"a": *mat.NewDense(1, 2, []float64{4, 5})},
		"[6  7]":                                                 *mat.NewDense(1, 2, []float64{6, 7}),
		"an empty matrix":                                        &mat.Dense{},
		"[bad]":                                                  []error{errors.New("bad")},
		"func(int) learn.Estimate":                               func(int) learn.Estimate { return learn.Estimate{} },
		"<nil>":                                                  nil,
	} {
		if got := describe(value); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, large := range []any{ring, mat.NewDense(2000, 300, nil), make([][]float64, 900)} {
		if got := describe(large); len(got) > 1000 {
			t.Errorf("a %T takes %d bytes", large, len(got))
		}
	}
}
