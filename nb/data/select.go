package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/learn"
	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Selection is the complete rows of some of a table's columns, in the file's own units.
type Selection struct {
	Pairs          learn.Pairs
	XNames, YNames []string
	Dropped        int // rows that lacked a value in one of these columns
}

// Select takes inputs x and outputs y, each a list of columns with commas between: names in any
// letter case and spacing, positions from 1, or ranges such as 2-5. If y is "", it is the last
// column of numbers; if x is "", it is all the other named columns of numbers.
func (t Table) Select(x, y string) (Selection, error) {
	xs, ys, err := t.choose(x, y)
	if err != nil {
		return Selection{}, fmt.Errorf("data: %s: %w", t.Name, err)
	}
	var inputs, outputs []float64
	s := Selection{XNames: t.labels(xs), YNames: t.labels(ys)}
	for i := range t.Values.RawMatrix().Rows {
		in, out := t.cells(i, xs), t.cells(i, ys)
		if floats.HasNaN(in) || floats.HasNaN(out) {
			s.Dropped++
			continue
		}
		inputs, outputs = append(inputs, in...), append(outputs, out...)
	}
	n := len(inputs) / len(xs)
	if n == 0 {
		return Selection{}, fmt.Errorf("data: %s: each of its %d rows lacks a value in %s; choose fewer columns",
			t.Name, s.Dropped, listed(slices.Concat(s.XNames, s.YNames)))
	}
	s.Pairs = learn.Pairs{Name: t.Name, X: mat.NewDense(n, len(xs), inputs), Y: mat.NewDense(n, len(ys), outputs)}
	return s, nil
}

func (t Table) choose(x, y string) (xs, ys []int, err error) {
	if t.Values == nil || t.Values.RawMatrix().Cols != len(t.Columns) {
		return nil, nil, errors.New("the table needs Values, with a name for each column")
	}
	if xs, err = t.resolve(x); err != nil {
		return nil, nil, err
	}
	if ys, err = t.resolve(y); err != nil {
		return nil, nil, err
	}
	var spare []int // an unnamed column is usually a row number
	for j, name := range t.Columns {
		if name != "" && !slices.Contains(xs, j) && !slices.Contains(ys, j) && t.hasNumbers(j) {
			spare = append(spare, j)
		}
	}
	if last := len(spare) - 1; ys == nil && last >= 0 {
		spare, ys = spare[:last], spare[last:]
	}
	if xs == nil {
		xs = spare
	}
	seen := map[int]bool{}
	for _, j := range slices.Concat(xs, ys) {
		switch {
		case seen[j]:
			return nil, nil, fmt.Errorf("column %q is chosen twice; use it once, in x or in y", t.label(j))
		case j < len(t.Problems) && t.Problems[j] != "":
			return nil, nil, errors.New(t.Problems[j])
		case !t.hasNumbers(j):
			return nil, nil, fmt.Errorf("column %d (%s) has no values; leave it out", j+1, t.label(j))
		}
		seen[j] = true
	}
	if len(xs) == 0 || len(ys) == 0 {
		return nil, nil, fmt.Errorf("x and y each need a column of numbers, and the columns are %s", listed(t.Columns))
	}
	return xs, ys, nil
}

// resolve tries the longest run of items first, since a name may itself contain commas.
func (t Table) resolve(list string) (columns []int, err error) {
	const mostCommas = 4
	byName := map[string][]int{}
	for j, name := range t.Columns {
		byName[foldName(name)] = append(byName[foldName(name)], j)
	}
	items := slices.DeleteFunc(strings.Split(list, ","), func(item string) bool { return strings.TrimSpace(item) == "" })
	for len(items) > 0 {
		n := min(len(items), mostCommas+1)
		for n > 1 && byName[foldName(strings.Join(items[:n], ","))] == nil {
			n--
		}
		name := strings.TrimSpace(strings.Join(items[:n], ","))
		items = items[n:]
		found := byName[foldName(name)]
		if len(found) > 1 { // "T" and "t" may both be there
			exact := slices.DeleteFunc(slices.Clone(found), func(j int) bool { return t.Columns[j] != name })
			if len(exact) != 1 {
				return nil, fmt.Errorf("columns %d and %d are both called %q; give the position instead", found[0]+1, found[1]+1, name)
			}
			found = exact
		}
		if found == nil {
			if found = t.positions(name); found == nil {
				return nil, fmt.Errorf("no column is called %q; give positions from 1 to %d, or some of %s", name, len(t.Columns), listed(t.Columns))
			}
		}
		columns = append(columns, found...)
	}
	return columns, nil
}

// positions reads "3" or "2-5".
func (t Table) positions(item string) (columns []int) {
	low, high, isRange := strings.Cut(item, "-")
	if !isRange {
		high = low
	}
	from, errFrom := strconv.Atoi(low)
	to, errTo := strconv.Atoi(high)
	if errFrom != nil || errTo != nil || from < 1 || to > len(t.Columns) {
		return nil
	}
	for j := from; j <= to; j++ {
		columns = append(columns, j-1)
	}
	return columns
}

func foldName(name string) string {
	name = strings.Join(strings.Fields(norm.NFKC.String(name)), "")
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(name)), "ß", "ss")
}

func (t Table) hasNumbers(j int) bool {
	for i := range t.Values.RawMatrix().Rows {
		if !math.IsNaN(t.Values.At(i, j)) {
			return true
		}
	}
	return false
}

func (t Table) cells(i int, columns []int) []float64 {
	out := make([]float64, len(columns))
	for k, j := range columns {
		out[k] = t.Values.At(i, j)
	}
	return out
}

func (t Table) label(j int) string { return cmp.Or(t.Columns[j], strconv.Itoa(j+1)) }

func (t Table) labels(columns []int) (names []string) {
	for _, j := range columns {
		names = append(names, t.label(j))
	}
	return names
}

func listed(names []string) string {
	const most = 30
	if len(names) > most {
		return fmt.Sprintf("%q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%q", names)
}
