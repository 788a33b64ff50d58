package store

import (
	"errors"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func TestKeysDifferJustWhenContentsDo(t *testing.T) {
	type hidden struct {
		m     *mat.Dense
		table map[string]int
	}
	values := func() []any {
		data := []float64{1, 2, 3, 4}
		return []any{nil, 0, 0.0, "", "0", []int{0}, []int{0, 0}, []string{"a", "b"}, []string{"ab"}, 0.1 + 1e-15, 0.1,
			mat.NewDense(2, 2, data), mat.NewDense(1, 4, data), hidden{}, hidden{m: mat.NewDense(2, 2, data)},
			hidden{m: mat.NewDense(2, 2, nil)}, hidden{table: map[string]int{"a": 1, "b": 2}}, hidden{table: map[string]int{"a": 2, "b": 1}}}
	}
	seen := map[string]int{}
	for i, v := range values() {
		key, err := Key(v)
		if again, _ := Key(values()[i]); err != nil || again != key {
			t.Errorf("value %d has no stable key: %v", i, err)
		}
		if j, clash := seen[key]; clash {
			t.Errorf("values %d and %d share a key", j, i)
		}
		seen[key] = i
	}
}

func TestFunctionsAndCyclesHaveNoKey(t *testing.T) {
	type ring struct{ next *ring }
	cycle := &ring{}
	cycle.next = cycle
	for _, v := range []any{struct{ f func() }{func() {}}, cycle} {
		if _, err := Key(v); !errors.Is(err, ErrNoKey) {
			t.Errorf("%T gave %v", v, err)
		}
	}
}
