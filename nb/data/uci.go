package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// A Benchmark is a table with fixed splits, so that scores on it can be compared between papers.
type Benchmark struct {
	Pairs       learn.Pairs
	Train, Test [][]int // the rows of each split
}

// A grid is the values origin + k·step, for whole numbers k from 0.
type grid struct{ origin, step float64 }

var uciGrids = map[string]grid{"wine-quality-red": {0, 1}, "naval-propulsion-plant": {0.95, 0.001}}

// UCI reads a regression set with the splits of Hernández-Lobato and Adams from dir/uci/name:
// data.txt, index_features.txt, index_target.txt, index_train_K.txt and index_test_K.txt.
//
// The targets of wine-quality-red and naval-propulsion-plant lie on a grid, so Y is a
// [learn.CountColumn] there: the grade, and the steps of 0.001 above 0.95.
func UCI(dir, name string) (b Benchmark, err error) {
	s := openSet(dir, filepath.Join("uci", name))
	defer s.close()
	values, err := s.numbers(`data\.txt`, "data.txt")
	if err != nil {
		return b, err
	}
	rows, columns := values.Dims()
	x, errX := s.indices("index_features.txt", columns)
	y, errY := s.indices("index_target.txt", columns)
	if err := cmp.Or(errX, errY); err != nil {
		return b, err
	}
	b.Pairs = learn.Pairs{Name: name, X: pickColumns(values, x), Y: pickColumns(values, y)}
	if g, ok := uciGrids[name]; ok {
		if err := g.count(&b.Pairs); err != nil {
			return Benchmark{}, fmt.Errorf("data: %s: %w", s.root, err)
		}
	}
	splits, _ := s.match(`index_test_\d+\.txt`)
	for k := range max(1, len(splits)) {
		train, errTrain := s.indices(fmt.Sprintf("index_train_%d.txt", k), rows)
		test, errTest := s.indices(fmt.Sprintf("index_test_%d.txt", k), rows)
		if err := cmp.Or(errTrain, errTest); err != nil {
			return Benchmark{}, err
		}
		if all := slices.Sorted(slices.Values(slices.Concat(train, test))); len(slices.Compact(all)) < len(train)+len(test) {
			return Benchmark{}, fmt.Errorf("data: %s: split %d lists a row twice; fetch or copy it again", s.root, k)
		}
		b.Train, b.Test = append(b.Train, train), append(b.Test, test)
	}
	return b, nil
}

// numbers reads the file that matches the pattern: a NumPy array, or numbers with blanks between.
func (s *source) numbers(pattern, what string) (*mat.Dense, error) {
	f, err := s.one(pattern, what)
	if err != nil {
		return nil, err
	}
	t, err := readTable(f, TableOptions{Decimal: '.', Separator: ' ', Header: NoHeader})
	if err == nil && slices.ContainsFunc(t.Values.RawMatrix().Data, math.IsNaN) {
		err = f.fail(errors.New(cmp.Or(append(t.Problems, "it should hold only numbers")...)))
	}
	return t.Values, err
}

// indices reads a list of whole numbers under the limit.
func (s *source) indices(name string, limit int) (list []int, err error) {
	values, err := s.numbers(name, name)
	if err != nil {
		return nil, err
	}
	for _, v := range values.RawMatrix().Data {
		if v != math.Trunc(v) || v < 0 || v >= float64(limit) {
			return nil, fmt.Errorf("data: %s: %s lists %v, and data.txt has only 0 to %d; fetch or copy both again", s.root, name, v, limit-1)
		}
		list = append(list, int(v))
	}
	return list, nil
}

func pickColumns(m *mat.Dense, columns []int) *mat.Dense {
	return mat.DenseCopyOf(learn.Rows(mat.DenseCopyOf(m.T()), columns...).T())
}

// count replaces each y by its place on the grid.
func (g grid) count(p *learn.Pairs) error {
	values := p.Y.RawMatrix().Data
	for i, v := range values {
		steps := (v - g.origin) / g.step
		if values[i] = math.Abs(math.Round(steps)); math.Abs(steps-values[i]) > 1e-6 {
			return fmt.Errorf("the target %v is not on its grid of %v from %v; fetch or copy the set again", v, g.step, g.origin)
		}
	}
	p.Columns = &learn.Columns{X: make([]learn.Column, p.X.RawMatrix().Cols),
		Y: slices.Repeat([]learn.Column{{Kind: learn.CountColumn}}, p.Y.RawMatrix().Cols)}
	return nil
}
