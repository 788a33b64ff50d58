package fig

import (
	"reflect"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestRanksPoolTheChains(t *testing.T) {
	draws := mat.NewDense(4, 2, []float64{1, 5, 2, 6, 3, 7, 8, 4})
	if got := rankShares(draws, 2); !reflect.DeepEqual(got, [][]float64{{0.75, 0.25}, {0.25, 0.75}}) {
		t.Errorf("the shares are %v", got)
	}
	for _, plot := range []func(string, string, *mat.Dense) *Plot{Trace, Ranks} {
		if _, err := PNG(plot("", "v", draws)); err != nil {
			t.Error(err)
		}
		if _, err := PNG(plot("", "v", nil)); err == nil {
			t.Error("no error without draws")
		}
	}
}
