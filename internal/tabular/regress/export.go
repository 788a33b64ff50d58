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
	"github.com/manymodes/manymodes/internal/tabular"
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

// An Exported is a model's arrays by name, with its description.
type Exported struct {
	description, entries map[string]any
}

// Exported adds the coding to a model's arrays. about holds what the description says beyond the model's kind and its table.
func (f *Fitted) Exported(kind string, about map[string]any, arrays Named) Exported {
	s := f.Coding
	description := map[string]any{"kind": kind, "skip": s.Skip, "columns": s.Columns,
		"gaps": append([]Missing{}, s.Missing...), "discrete": append([]Discrete{}, s.Discrete...), "tails": append([]tabular.Tail{}, s.Tails...),
		"waves": append([]Wave{}, s.Waves...), "effects": append([]Effect{}, s.Effects...), "range": s.Range, "warps": s.Warps}
	maps.Copy(description, about)
	entries := map[string]any{"x_mean": s.XMean, "x_scale": s.XScale, "y_mean": s.YMean, "y_scale": s.YScale, "floor": s.Floor}
	if s.Whitening != nil {
		entries["x_whitening"] = s.Whitening.whole(s.Inputs())
	}
	for name, values := range map[string][]float64{"gains": s.Gains, "inflation": s.Inflation} {
		if values != nil {
			entries[name] = values
		}
	}
	for name, a := range arrays {
		if entries[name] = a.Values; len(a.Dims) > 1 {
			entries[name] = a.Matrix()
		}
	}
	return Exported{description, entries}
}

// ExportedChain has each link's arrays under link0_, link1_ and so on, and their descriptions as "links".
func ExportedChain[M Link](c *Chain, kind string, each func(link M) Exported) Exported {
	var links []map[string]any
	entries := map[string]any{}
	for j, link := range LinksOf[M](c) {
		own := each(link)
		for name, entry := range own.entries {
			entries[fmt.Sprintf("link%d_%s", j, name)] = entry
		}
		links = append(links, own.description)
	}
	return Exported{map[string]any{"kind": kind, "columns": c.Coding.Columns, "links": links}, entries}
}

// Write writes a NumPy .npz file atomically, with the description in JSON.
func (e Exported) Write(path string) error {
	text, err := json.Marshal(e.description)
	entries := maps.Clone(e.entries)
	entries["description"] = text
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
