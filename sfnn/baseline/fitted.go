package baseline

import (
	"cmp"
	"encoding"
	"encoding/json"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// rowBlock is the most cases in one evaluation of a graph.
const rowBlock = 256

// denseArrays counts a layer's weights and biases.
const denseArrays = 2

// A family says how a kind of baseline is named and stored.
type family struct {
	kind, name   string // in files, and for people
	fixed, group int    // A file has the fixed number of arrays, and then any number of groups of that size.
	// export names the arrays for NumPy.
	export func(f *header, out regress.Named)
}

// A config is the settings of one family.
type config interface{ family() family }

// header is a baseline with the description in its file.
type header struct {
	regress.Fitted
	Bins     int             `json:"bins,omitempty"` // of a flow's splines
	Leak     float64         `json:"leak,omitempty"` // of a classifier's units
	Settings json.RawMessage `json:"settings,omitempty"`
	Links    [][]byte        `json:"links,omitempty"` // the files of a chain of Gaussians, which has no arrays of its own
}

// fitted gives every baseline the methods that they share.
type fitted[C config] struct{ f header }

func (*fitted[C]) family() family { return (*new(C)).family() }

// Settings returns those that the model was trained with, with every default filled in. So the same data gives
// the same model again, and any one field can be varied. A model holds no data, so give any Validation again.
func (m *fitted[C]) Settings() (cfg C, err error) {
	if m.f.Settings == nil {
		return cfg, cmp.Or(m.f.Ready(), train.ErrNoSettings)
	}
	err = json.Unmarshal(m.f.Settings, &cfg)
	return cfg, err
}

// finish records the checked settings.
func (m *fitted[C]) finish(cfg C) (err error) {
	m.f.Coding = m.f.Coding.Trained()
	m.f.Settings, err = json.Marshal(cfg)
	return err
}

// Warnings returns the reasons to doubt the training data and the fit.
func (m *fitted[C]) Warnings() []string { return slices.Clone(m.f.History.Warnings) }

// Columns returns the names and codings of the training table, or nil if it had none.
func (m *fitted[C]) Columns() *learn.Columns { return m.f.Columns() }

// Curves returns the training curve, and then the validation one if there was any. A model in closed form has none.
func (m *fitted[C]) Curves() []learn.Curve { return m.f.History.CopyOfCurves() }

// Seconds returns the time that training took.
func (m *fitted[C]) Seconds() float64 { return m.f.History.Seconds }

// String describes the model, with any warnings.
func (m *fitted[C]) String() string { return m.f.Describe(m.family().name) }

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *fitted[C]) Export(path string) error {
	if err := m.f.Ready(); err != nil {
		return err
	}
	return m.exported().Write(path)
}

func (m *fitted[C]) exported() regress.Exported {
	arrays := regress.Named{}
	m.family().export(&m.f, arrays)
	return m.f.Exported(m.family().kind, nil, arrays)
}

// Save writes the model to a file, atomically.
func (m *fitted[C]) Save(path string) error { return modelfile.Save(path, m) }

// Load reads what a model's Save wrote. Name the model's type, as in Load[MDN](path).
func Load[M Gaussian | MDN | Flow | CGRBM | MFA | Classifier](path string) (*M, error) {
	m := new(M)
	if err := modelfile.Load(path, any(m).(encoding.BinaryUnmarshaler)); err != nil {
		return nil, err
	}
	return m, nil
}

// MarshalBinary returns what Save writes.
func (m *fitted[C]) MarshalBinary() ([]byte, error) {
	if err := m.f.Ready(); err != nil {
		return nil, err
	}
	return modelfile.Encode(m.family().kind, m.f, m.f.Run.Params)
}

// UnmarshalBinary reads what MarshalBinary returned.
func (m *fitted[C]) UnmarshalBinary(file []byte) error {
	var read header
	k := m.family()
	params, err := modelfile.Decode(file, k.kind, &read)
	if err != nil {
		return err
	}
	if read.Links != nil && k.kind == gaussianKind {
		k.fixed = 0
	}
	if extra := len(params) - k.fixed; !read.Coding.Whole() || extra < 0 || (extra > 0 && (k.group == 0 || extra%k.group != 0)) ||
		(k.kind == flowKind && (read.Bins < 2 || len(params)%(denseArrays*read.Coding.Outputs()) != 0)) {
		return regress.ErrInconsistent
	}
	read.Run = regress.NewEvaluator(params)
	m.f = read
	return nil
}
