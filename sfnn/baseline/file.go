package baseline

import (
	"encoding"

	"github.com/manymodes/manymodes/internal/device"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/regress"
)

// The kinds that name each model in its file.
const (
	gaussianKind   = "baseline.gaussian"
	mdnKind        = "baseline.mdn"
	rbmKind        = "baseline.cgrbm"
	mfaKind        = "baseline.mfa"
	classifierKind = "baseline.classifier"
)

// Load reads what a model's Save wrote. Name the model's type, as in Load[MDN](path).
func Load[M Gaussian | MDN | CGRBM | MFA | Classifier](path string) (*M, error) {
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
func (m *Gaussian) UnmarshalBinary(file []byte) error { return m.f.unmarshal(file, gaussianKind, 2) }

// Save writes the model to a file, atomically.
func (m *MDN) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *MDN) MarshalBinary() ([]byte, error) { return m.f.marshal(mdnKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *MDN) UnmarshalBinary(file []byte) error { return m.f.unmarshal(file, mdnKind, headParams) }

// Save writes the model to a file, atomically.
func (m *CGRBM) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *CGRBM) MarshalBinary() ([]byte, error) { return m.f.marshal(rbmKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *CGRBM) UnmarshalBinary(file []byte) error { return m.f.unmarshal(file, rbmKind, rbmParams) }

// Save writes the model to a file, atomically.
func (m *MFA) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *MFA) MarshalBinary() ([]byte, error) { return m.f.marshal(mfaKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *MFA) UnmarshalBinary(file []byte) error { return m.f.unmarshal(file, mfaKind, subjectParts) }

// Save writes the model to a file, atomically.
func (m *Classifier) Save(path string) error { return modelfile.Save(path, m) }

// MarshalBinary returns what Save writes.
func (m *Classifier) MarshalBinary() ([]byte, error) { return m.f.marshal(classifierKind) }

// UnmarshalBinary reads what MarshalBinary returned.
func (m *Classifier) UnmarshalBinary(file []byte) error {
	return m.f.unmarshal(file, classifierKind, 2)
}

func (f *fitted) marshal(kind string) ([]byte, error) {
	if f.params == nil {
		return nil, errEmpty
	}
	return modelfile.Encode(kind, f, f.params)
}

// unmarshal reads a file that must hold at least the given number of arrays.
func (f *fitted) unmarshal(file []byte, kind string, arrays int) (err error) {
	read := fitted{programs: &device.Programs{}}
	if read.params, err = modelfile.Decode(file, kind, &read); err != nil {
		return err
	}
	if !read.Scaler.Whole() || len(read.params) < arrays {
		return regress.ErrInconsistent
	}
	*f = read
	return nil
}
