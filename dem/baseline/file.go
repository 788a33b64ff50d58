package baseline

import (
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/modelfile"
)

// Save writes the model to a file, atomically.
func (t *StudentT) Save(path string) error { return modelfile.Save(path, file{t}) }

// Save writes the model to a file, atomically.
func (s *SVM) Save(path string) error { return modelfile.Save(path, file{s}) }

// Load reads what a model's Save wrote. Name the model's type, as in Load[StudentT](path).
func Load[M StudentT | SVM](path string) (*M, error) {
	m := new(M)
	if err := modelfile.Load(path, file{any(m).(model)}); err != nil {
		return nil, err
	}
	return m, nil
}

// A model is stored as a matrix, a vector and a number.
type model interface {
	check() error
	contents() contents
}

// contents points to a model's fields. Only its warnings are in the file's header.
type contents struct {
	kind     string
	matrix   **mat.Dense
	vector   *[]float64
	number   *float64
	Warnings *[]string
}

func (t *StudentT) contents() contents {
	return contents{"baseline.student-t", &t.Scale, &t.Mean, &t.Freedom, &t.Warnings}
}
func (s *SVM) contents() contents {
	return contents{"baseline.svm", &s.Weights, &s.Biases, &s.Penalty, &s.Warnings}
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
	return modelfile.Encode(c.kind, c, []array.Array{array.FromMatrix(*c.matrix).AsDouble(), array.Vector(*c.vector).AsDouble(), array.Full(*c.number).AsDouble()})
}

func (f file) UnmarshalBinary(content []byte) error {
	c := f.contents()
	arrays, err := modelfile.Decode(content, c.kind, &c)
	if err != nil {
		return err
	}
	if len(arrays) != 3 || len(arrays[0].Dims) != 2 || len(arrays[0].Values) == 0 || len(arrays[2].Values) != 1 {
		return errors.New("the file's arrays are not those of its model")
	}
	*c.matrix, *c.vector, *c.number = arrays[0].Matrix(), arrays[1].Values, arrays[2].Values[0]
	return f.check()
}
