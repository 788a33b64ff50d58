package baseline

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/modelfile"
)

// Save writes the model to a file, atomically.
func (t *StudentT) Save(path string) error { return modelfile.Save(path, file{t}) }

// Save writes the model to a file, atomically.
func (s *SVM) Save(path string) error { return modelfile.Save(path, file{s}) }

// Save writes the model to a file, atomically.
func (m *GaussianMixture) Save(path string) error { return modelfile.Save(path, file{m}) }

// Load reads what a model's Save wrote. Name the model's type, as in Load[StudentT](path).
func Load[M StudentT | SVM | GaussianMixture](path string) (*M, error) {
	m := new(M)
	if err := modelfile.Load(path, file{any(m).(model)}); err != nil {
		return nil, err
	}
	return m, nil
}

type model interface {
	check() error
	contents() contents
}

// contents points to a model's fields, in the order of its file's arrays. Only its warnings are in the file's header.
type contents struct {
	kind     string
	matrix   **mat.Dense
	vector   *[]float64
	number   *float64      // or else
	matrices *[]*mat.Dense // one for each value of the vector
	Warnings *[]string
}

func (t *StudentT) contents() contents {
	return contents{"baseline.student-t", &t.Scale, &t.Mean, &t.Freedom, nil, &t.Warnings}
}

func (s *SVM) contents() contents {
	return contents{"baseline.svm", &s.Weights, &s.Biases, &s.Penalty, nil, &s.Warnings}
}

func (m *GaussianMixture) contents() contents {
	return contents{"baseline.gaussian-mixture", &m.Means, &m.Weights, nil, &m.Roots, &m.Warnings}
}

func (s *SVM) check() error { return check.Matrix("Weights", s.Weights, len(s.Biases)) }

// file has the methods that modelfile needs. The models must not have them: gob would use them in
// place of the fields, and so refuse every model that it has stored by its fields.
type file struct{ model }

func (f file) MarshalBinary() ([]byte, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	c := f.contents()
	arrays := []array.Array{array.FromMatrix(*c.matrix).AsDouble(), array.Vector(*c.vector).AsDouble()}
	if c.number != nil {
		return modelfile.Encode(c.kind, c, append(arrays, array.Full(*c.number).AsDouble()))
	}
	for _, m := range *c.matrices {
		arrays = append(arrays, array.FromMatrix(m).AsDouble())
	}
	return modelfile.Encode(c.kind, c, arrays)
}

func (f file) UnmarshalBinary(content []byte) error {
	c := f.contents()
	arrays, err := modelfile.Decode(content, c.kind, &c)
	if err != nil {
		return err
	}
	if len(arrays) < 3 || len(arrays[0].Dims) != 2 || slices.ContainsFunc(arrays, func(a array.Array) bool { return len(a.Values) == 0 }) ||
		c.number != nil && (len(arrays) != 3 || len(arrays[2].Values) != 1) {
		return errors.New("the file's arrays are not those of its model")
	}
	if *c.matrix, *c.vector = arrays[0].Matrix(), arrays[1].Values; c.number != nil {
		*c.number = arrays[2].Values[0]
		return f.check()
	}
	for _, a := range arrays[2:] {
		*c.matrices = append(*c.matrices, a.Matrix())
	}
	return f.check()
}
