package baseline

import (
	"errors"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/flat"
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
	kind() string
	check() error
	contents() contents
	setContents(contents)
}

type contents struct {
	matrix, vector, number array.Array
	Warnings               []string `json:",omitempty"` // in the header
}

func (c contents) flatten() []array.Array {
	return []array.Array{c.matrix.AsDouble(), c.vector.AsDouble(), c.number.AsDouble()}
}

func unflattenContents(list flat.List[array.Array]) (c contents, err error) {
	if len(list) == len(c.flatten()) {
		c = contents{matrix: list.Next(), vector: list.Next(), number: list.Next()}
	}
	if len(c.matrix.Dims) != 2 || len(c.matrix.Values) == 0 || len(c.number.Values) != 1 {
		return c, errors.New("the file's arrays are not those of its model")
	}
	return c, nil
}

// file has the methods that modelfile needs. The models must not have them: gob would use them in
// place of the fields, and so refuse every model that it has stored by its fields.
type file struct{ model }

func (f file) MarshalBinary() ([]byte, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return modelfile.Encode(f.kind(), f.contents(), f.contents().flatten())
}

func (f file) UnmarshalBinary(content []byte) error {
	var header contents
	arrays, err := modelfile.Decode(content, f.kind(), &header)
	if err != nil {
		return err
	}
	c, err := unflattenContents(arrays)
	if err != nil {
		return err
	}
	c.Warnings = header.Warnings
	f.setContents(c)
	return f.check()
}

func (*StudentT) kind() string { return "baseline.student-t" }

func (t *StudentT) contents() contents {
	return contents{matrix: array.FromMatrix(t.Scale), vector: array.Vector(t.Mean), number: array.Full(t.Freedom), Warnings: t.Warnings}
}

func (t *StudentT) setContents(c contents) {
	*t = StudentT{Scale: c.matrix.Matrix(), Mean: c.vector.Values, Freedom: c.number.Values[0], Warnings: c.Warnings}
}

func (*SVM) kind() string { return "baseline.svm" }

func (s *SVM) check() error { return check.Matrix("Weights", s.Weights, len(s.Biases)) }

func (s *SVM) contents() contents {
	return contents{matrix: array.FromMatrix(s.Weights), vector: array.Vector(s.Biases), number: array.Full(s.Penalty), Warnings: s.Warnings}
}

func (s *SVM) setContents(c contents) {
	*s = SVM{Weights: c.matrix.Matrix(), Biases: c.vector.Values, Penalty: c.number.Values[0], Warnings: c.Warnings}
}
