package nb

import (
	"fmt"
	"math"
	"testing"
)

func TestCloseValuesLookDifferent(t *testing.T) {
	for want, cells := range map[string][][]any{
		"[[lat 51.5 51.505 51.51 0.33333]]":             {{"lat", 51.5, 51.505, 51.51, 1.0 / 3}},
		"[[1700000000 1700000060 1700000120]]":          {{1.7e9, 1.7e9 + 60, 1.7e9 + 120}},
		"[[least 51.501] [most 51.502]]":                {{"least", 51.501}, {"most", 51.502}},
		"[[0.3333 0.3333 NaN] [12346 1e+20 -Inf text]]": {{1.0 / 3, 1.0/3 + 1e-12, math.NaN()}, {12345.6, 1e20, math.Inf(-1), "text"}},
	} {
		if got := fmt.Sprint(withFloats(cells)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
