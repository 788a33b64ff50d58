package learn

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestSupportsAreReadAsTheyAreWritten(t *testing.T) {
	for text, want := range map[string]Support{
		"real": {}, "positive": Positive(), "-1..2.5": {Low: -1, High: 2.5}, "..0": {Low: math.Inf(-1)},
		"circular 0..360 grid 10": {High: 360, Circular: true, Step: 10}, "real grid 0.5 from 0.25": {Step: 0.5, Origin: 0.25},
		"positive atom 0 atom 7": {High: math.Inf(1), Atoms: []float64{0, 7}},
	} {
		got, err := ParseSupport(strings.ToUpper(text))
		var again Column
		file, _ := json.Marshal(Column{Support: want})
		if err != nil || !reflect.DeepEqual(got, want) || got.String() != text || json.Unmarshal(file, &again) != nil || !reflect.DeepEqual(again.Support, want) {
			t.Errorf("%q gave %#v and %v, and came back from %s as %v", text, got, err, file, again.Support)
		}
	}
	for text, want := range map[string]string{"": "no support", "grid": "no support", "1..x": "no support", "wide": "no support", "2..1": "lower first",
		"circular positive": "both bounds", "circular grid 7": "whole number", "0..1 atom 2": "within the bounds", "grid -1": "positive step", "grid 1 atom 0": "takes atoms"} {
		if _, err := ParseSupport(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", text, err, want)
		}
	}
}

func TestSplitsKeepWhatBelongsTogether(t *testing.T) {
	const n = 300
	rng := rand.New(rand.NewPCG(1, 1))
	table := func(x func(i int) float64) Pairs {
		p := Pairs{X: mat.NewDense(n, 1, nil), Y: mat.NewDense(n, 1, nil), Columns: &Columns{X: make([]Column, 1), Y: make([]Column, 1)}}
		for i := range n {
			p.X.Set(i, 0, x(i))
			p.Y.Set(i, 0, float64(rng.IntN(2)))
		}
		return p
	}
	shared := func(a, b []float64) bool {
		return slices.ContainsFunc(a, func(v float64) bool { return slices.Contains(b, v) })
	}
	repeated, grouped, timed, coarse := table(func(i int) float64 { return math.Sqrt(float64(i % 100)) }), table(func(i int) float64 { return float64(i) }),
		table(func(i int) float64 { return float64(i) }), table(func(i int) float64 { return float64(i % 3) })
	for range n {
		grouped.Groups, timed.Times = append(grouped.Groups, float64(rng.IntN(40))), append(timed.Times, float64(rng.IntN(90)))
	}
	for seed := range uint64(20) {
		for name, c := range map[string]struct {
			p     Pairs
			holds func(held, rest Pairs) bool
		}{
			"repeats": {repeated, func(a, b Pairs) bool { return !shared(a.X.RawMatrix().Data, b.X.RawMatrix().Data) }},
			"groups":  {grouped, func(a, b Pairs) bool { return !shared(a.Groups, b.Groups) }},
			"times":   {timed, func(a, b Pairs) bool { return slices.Min(a.Times) > slices.Max(b.Times) }},
			"doses":   {coarse, func(a, _ Pairs) bool { return a.Len() == n/5 }}, // Rows that must repeat are no block.
		} {
			if held, rest := c.p.Split(0.2, seed); !c.holds(held, rest) || held.Len()+rest.Len() != n || math.Abs(float64(held.Len())-n/5) > 8 {
				t.Errorf("%s, seed %d: %d rows are held out, and %d left", name, seed, held.Len(), rest.Len())
			}
		}
	}
}
