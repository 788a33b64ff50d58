package bundled

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/results"
)

type object = map[string]any

// A document is an .ipynb file without outputs, and the cells of it that run.
type document struct {
	whole object
	code  []object
}

func parse(content []byte) (d document, err error) {
	if err := json.Unmarshal(content, &d.whole); err != nil {
		return d, fmt.Errorf("it is not a notebook: %w", err)
	}
	cells, _ := d.whole["cells"].([]any)
	for _, item := range cells {
		cell, _ := item.(object)
		metadata, _ := cell["metadata"].(object)
		tags, _ := metadata["tags"].([]any)
		if cell["cell_type"] != "code" {
			continue
		}
		if cell["outputs"], cell["execution_count"] = []object{}, nil; !slices.Contains(tags, "skip-execution") {
			d.code = append(d.code, cell)
		}
	}
	if len(d.code) == 0 {
		return d, errors.New("it has no code")
	}
	return d, nil
}

// Code returns the text of each cell that runs, and the notebook without its outputs.
func Code(content []byte) (texts []string, bare []byte, err error) {
	d, err := parse(content)
	if err != nil {
		return nil, nil, err
	}
	for _, cell := range d.code {
		text, _ := cell["source"].(string)
		lines, _ := cell["source"].([]any)
		texts = append(texts, text+fmt.Sprint(lines...))
	}
	bare, err = results.Encode(d.whole)
	return texts, bare, err
}

// A transcript puts what the cells show into their document.
type transcript struct {
	document
	begun    int               // cells
	displays map[string]object // of the current cell, by id
}

func (t *transcript) nextCell() {
	t.begun++
	t.code[t.begun-1]["execution_count"], t.displays = t.begun, map[string]object{}
}

func (t *transcript) add(output object) {
	cell := t.code[max(t.begun-1, 0)]
	cell["outputs"] = append(cell["outputs"].([]object), output)
}

func (t *transcript) print(text []byte) {
	if len(text) > 0 {
		t.add(object{"output_type": "stream", "name": "stdout", "text": string(text)})
	}
}

func (t *transcript) show(id string, data any) {
	if earlier := t.displays[id]; id != "" && earlier != nil {
		earlier["data"] = data
		return
	}
	t.displays[id] = object{"output_type": "display_data", "metadata": object{}, "data": data}
	t.add(t.displays[id])
}
