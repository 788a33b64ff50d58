package learn

import "gonum.org/v1/gonum/mat"

// Pairs are cases of an input x and its output y: row i of X belongs to row i of Y.
type Pairs struct {
	Name string // the data set, as tables and figures should call it
	X, Y *mat.Dense

	// Columns, if given, names the columns and says what each holds. It is ignored unless its
	// widths are those of X and Y.
	Columns *Columns
	// Groups and Times, if they have a number for each case, make every split honest, that of early stopping too.
	// The cases of a group, such as one patient's, stay together, and the latest are the ones held out.
	Groups, Times []float64
}

// Len returns the number of cases.
func (p Pairs) Len() int {
	if p.X == nil {
		return 0
	}
	n, _ := p.X.Dims()
	return n
}

// Rows returns a copy of the given cases, in that order. Like a slice, it panics on an index
// out of range.
func (p Pairs) Rows(index ...int) Pairs {
	pick := func(values []float64) (picked []float64) {
		for k := 0; len(values) == p.Len() && k < len(index); k++ {
			picked = append(picked, values[index[k]])
		}
		return picked
	}
	return Pairs{Name: p.Name, X: Rows(p.X, index...), Y: Rows(p.Y, index...), Columns: p.Columns, Groups: pick(p.Groups), Times: pick(p.Times)}
}

// Head returns the first n cases, or all of them if there are fewer.
func (p Pairs) Head(n int) Pairs {
	index := make([]int, max(0, min(n, p.Len())))
	for i := range index {
		index[i] = i
	}
	return p.Rows(index...)
}

// Rows returns a copy of the given rows of m, in that order, or nil if there are none. Like a
// slice, it panics on an index out of range.
func Rows(m *mat.Dense, index ...int) *mat.Dense {
	if m == nil || len(index) == 0 {
		return nil
	}
	_, columns := m.Dims()
	out := mat.NewDense(len(index), columns, nil)
	for i, row := range index {
		out.SetRow(i, m.RawRowView(row))
	}
	return out
}
