package baseline

import (
	"encoding"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// The kinds that name each model in its file.
const (
	gaussianKind   = "baseline.gaussian"
	mdnKind        = "baseline.mdn"
	flowKind       = "baseline.flow"
	rbmKind        = "baseline.cgrbm"
	mfaKind        = "baseline.mfa"
	classifierKind = "baseline.classifier"
)

// Load reads what a model's Save wrote. Name the model's type, as in Load[MDN](path).
func Load[M Gaussian | MDN | Flow | CGRBM | MFA | Classifier](path string) (*M, error) {
	m := new(M)
	if err := modelfile.Load(path, any(m).(encoding.BinaryUnmarshaler)); err != nil {
		return nil, err
	}
	return m, nil
}

// Save writes the model to a file, atomically.
func (m *Gaussian) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *Gaussian) MarshalBinary() ([]byte, error) { return m.f.marshal(gaussianKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Gaussian) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, gaussianKind, len(linear{}.flatten()), 0)
}

// Save writes the model to a file, atomically.
func (m *MDN) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *MDN) MarshalBinary() ([]byte, error) { return m.f.marshal(mdnKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *MDN) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, mdnKind, mdnHeadArrays, denseArrays)
}

// Save writes the model to a file, atomically.
func (m *Flow) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *Flow) MarshalBinary() ([]byte, error) { return m.f.marshal(flowKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Flow) UnmarshalBinary(file []byte) error {
	var read fitted
	if err := read.unmarshal(file, flowKind, denseArrays, denseArrays); err != nil {
		return err
	}
	if read.Bins < 2 || len(read.run.Params)%(denseArrays*read.Scaler.Outputs()) != 0 {
		return regress.ErrInconsistent
	}
	m.f = read
	return nil
}

// Save writes the model to a file, atomically.
func (m *CGRBM) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *CGRBM) MarshalBinary() ([]byte, error) { return m.f.marshal(rbmKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *CGRBM) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, rbmKind, len(rbmParameters[array.Array]{}.flatten()), 0)
}

// Save writes the model to a file, atomically.
func (m *MFA) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *MFA) MarshalBinary() ([]byte, error) { return m.f.marshal(mfaKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *MFA) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, mfaKind, subjectArrays, subjectArrays)
}

// Save writes the model to a file, atomically.
func (m *Classifier) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *Classifier) MarshalBinary() ([]byte, error) { return m.f.marshal(classifierKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Classifier) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, classifierKind, denseArrays, denseArrays)
}

func (f *fitted) marshal(kind string) ([]byte, error) {
	if f.run == nil {
		return nil, errEmpty
	}
	return modelfile.Encode(kind, f, f.run.Params)
}

// denseArrays counts a layer's weights and biases.
const denseArrays = 2

// unmarshal reads a file that must hold the fixed number of arrays, and then any number of groups
// of the given size.
func (f *fitted) unmarshal(file []byte, kind string, fixed, group int) error {
	var read fitted
	params, err := modelfile.Decode(file, kind, &read)
	if err != nil {
		return err
	}
	if extra := len(params) - fixed; !read.Scaler.Whole() || extra < 0 || (extra > 0 && (group == 0 || extra%group != 0)) {
		return regress.ErrInconsistent
	}
	read.run = regress.NewEvaluator(params)
	*f = read
	return nil
}
