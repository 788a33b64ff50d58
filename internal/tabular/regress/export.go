package regress

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"codeberg.org/sbinet/npyio/npz"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/modelfile"
)

// Named holds a model's arrays for Export.
type Named map[string]array.Array

// AddDense adds a layer's weights and biases, as NAME_w and NAME_b.
func (n Named) AddDense(name string, layer Dense[array.Array]) {
	n[name+"_w"], n[name+"_b"] = layer.W, layer.B
}

// AddMLP adds its layers as layer0, layer1 and so on.
func (n Named) AddMLP(layers MLP[array.Array]) {
	for l, layer := range layers {
		n.AddDense(fmt.Sprint("layer", l), layer)
	}
}

// Export writes a NumPy .npz file atomically, with the arrays, the scaling and a description in JSON.
// about holds what the description says beyond the model's kind and its table.
func (f *Fitted) Export(path, kind string, about map[string]any, arrays Named) error {
	s := f.Coding
	description := map[string]any{"kind": kind, "skip": s.Skip, "columns": s.Columns,
		"gaps": append([]Missing{}, s.Missing...), "discrete": append([]Discrete{}, s.Discrete...)}
	maps.Copy(description, about)
	text, err := json.Marshal(description)
	entries := map[string]any{"description": text, "x_mean": s.XMean, "x_scale": s.XScale, "y_mean": s.YMean, "y_scale": s.YScale, "floor": s.Floor}
	if s.Whitening != nil {
		entries["x_whitening"] = s.Whitening.whole(s.Inputs())
	}
	for name, a := range arrays {
		if entries[name] = a.Values; len(a.Dims) > 1 {
			entries[name] = a.Matrix()
		}
	}
	var file bytes.Buffer
	w := npz.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		err = errors.Join(err, w.Write(name+".npy", entries[name]))
	}
	if err = errors.Join(err, w.Close()); err == nil {
		err = modelfile.WriteAtomic(path, file.Bytes())
	}
	if err != nil {
		return fmt.Errorf("exporting %s: %w", path, err)
	}
	return nil
}
