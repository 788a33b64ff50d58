package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/learn"
)

const (
	leastToInfer = 20   // values
	coarseSteps  = 100  // the most of a grid across the middle four fifths of the values, unless most values repeat
	finestSteps  = 5000 // even then
	mostAtoms    = 3
)

// InferSupport returns the support that an output's values suggest, which may be NaN.
//
//   - If none is negative, 0 is a bound, and likewise if none is positive. Values up to 1 have the bound 1, and values that crowd under 100 have that.
//   - Values that repeat on a coarse grid are rounded to it. An end of the grid at which they pile up is a bound.
//   - Otherwise a value that is far commoner than the others is an atom, and a bound if it is the least or the greatest.
//
// A circle is never inferred.
func InferSupport(values []float64) (s learn.Support) {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(values)
	n := len(values)
	if n < leastToInfer || values[0] == values[n-1] {
		return s
	}
	least, greatest := values[0], values[n-1]
	switch s.Low, s.High = math.Inf(-1), math.Inf(1); {
	case least >= 0 && greatest <= 1:
		s.Low, s.High = 0, 1
	case least >= 0 && greatest <= 100 && values[n-3-n/100] >= 97:
		s.Low, s.High = 0, 100
	case least >= 0:
		s.Low = 0
	case greatest <= 0:
		s.High = 0
	}
	runs := runsOf(values)
	s.Step, s.Origin = gridOf(values, runs)
	common := slices.SortedStableFunc(slices.Values(runs), func(a, b run) int { return b.count - a.count })
	usual := common[min(mostAtoms+2, len(common)-1)].count
	for k, r := range common {
		atEnd := r.value == least || r.value == greatest
		switch {
		case s.Step > 0 && atEnd && r.count >= max(5, n/30):
		case s.Step == 0 && k < mostAtoms && r.count >= 4*usual && (r.count >= max(5, n/25) || atEnd && r.count >= n/200):
			s.Atoms = append(s.Atoms, r.value+0) // Adding 0 turns −0 into 0.
		default:
			continue
		}
		switch r.value {
		case least:
			s.Low = least + 0
		case greatest:
			s.High = greatest + 0
		}
	}
	if slices.Sort(s.Atoms); s.IsZero() || s.Check() != nil {
		return learn.Support{}
	}
	return s
}

// A run is a value with the number of times that it occurs.
type run struct {
	value float64
	count int
}

func runsOf(sorted []float64) (runs []run) {
	for i, v := range sorted {
		if i == 0 || v != sorted[i-1] {
			runs = append(runs, run{value: v})
		}
		runs[len(runs)-1].count++
	}
	return runs
}

// gridOf returns the greatest step that divides every difference, by Euclid's algorithm, if so coarse a grid could matter.
func gridOf(sorted []float64, runs []run) (step, origin float64) {
	n, tied := len(sorted), 0
	spread := cmp.Or(sorted[n*9/10]-sorted[n/10], sorted[n-1]-sorted[0])
	tidy := func(v float64) float64 { v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 9, 64), 64); return v }
	for k, r := range runs {
		if r.count > 3 {
			tied += r.count
		}
		for gap := r.value - runs[max(k-1, 0)].value; gap > spread/finestSteps/2; {
			step, gap = gap, math.Abs(math.Remainder(step, gap))
		}
	}
	if step = tidy(step); step == 0 || 10*len(runs) > 9*n || spread/step > finestSteps || (spread/step > coarseSteps && (2*tied < n || len(runs) > n/4)) {
		return 0, 0
	}
	if origin = math.Remainder(sorted[n/2], step); math.Abs(origin) < 1e-4*step {
		origin = 0
	}
	if origin = tidy(origin); slices.ContainsFunc(runs, func(r run) bool { return math.Abs(math.Remainder(r.value-origin, step)) > 1e-3*step }) {
		return 0, 0
	}
	return step, origin
}

// supportsIn reads SelectOptions.Supports.
func (t Table) supportsIn(list string) (map[int]learn.Support, error) {
	supports, name := map[int]learn.Support{}, ""
	for item := range strings.SplitSeq(list, ",") {
		at := strings.LastIndex(item, "=")
		if at < 0 { // Several columns may share a support, and a name may hold a comma.
			name += item + ","
			continue
		}
		columns, errColumns := t.resolve(name + item[:at])
		support, errSupport := learn.ParseSupport(item[at+1:])
		if err := cmp.Or(errColumns, errSupport); err != nil {
			return nil, fmt.Errorf("in Supports, %w", err)
		}
		for _, j := range columns {
			supports[j] = support
		}
		name = ""
	}
	if name = strings.Trim(name, ", "); name != "" {
		return nil, fmt.Errorf("in Supports, %q has no support: write it as in %q", name, name+"=positive")
	}
	return supports, nil
}

// supportOf returns the one that was stated for a real column or, for an output, the one that its values suggest.
func (c *choice) supportOf(j int) learn.Support {
	support, stated := c.supports[j]
	if stated || !slices.Contains(c.y, j) {
		return support
	}
	if support = InferSupport(mat.Col(nil, j, c.Values)); !support.IsZero() {
		c.note("%s is taken to be %s; if that is wrong, state it in Supports, as in %q", sheet.Quote(c.label(j)), inWords(support), c.label(j)+"=real")
	}
	return support
}

func inWords(s learn.Support) string {
	var parts []string
	switch low, high := s.Bounds(); {
	case !math.IsInf(low, 0) && !math.IsInf(high, 0):
		parts = append(parts, fmt.Sprintf("from %s to %s", plainNumber(low), plainNumber(high)))
	case !math.IsInf(low, 0):
		parts = append(parts, plainNumber(low)+" or more")
	case !math.IsInf(high, 0):
		parts = append(parts, plainNumber(high)+" or less")
	}
	if s.Step > 0 {
		parts = append(parts, "rounded to steps of "+plainNumber(s.Step))
	}
	for _, atom := range s.Atoms {
		parts = append(parts, "often exactly "+plainNumber(atom))
	}
	return strings.Join(parts, ", and ")
}
