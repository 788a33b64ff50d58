package kernel

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

const resultsFile = "results.json"

// A report is the content of results.json.
type report struct {
	Backend   string           `json:"backend"`
	Scale     string           `json:"scale"`
	Notebooks []notebookReport `json:"notebooks"`
	Results   []results.Entry  `json:"results"`
}

type notebookReport struct {
	Name    string  `json:"name"`
	OK      bool    `json:"ok"`
	Seconds float64 `json:"seconds"`
	Error   string  `json:"error,omitempty"`

	Params map[string]string `json:"params,omitempty"`
}

// upsert replaces the item that has the same key, or else appends.
func upsert[T any](items []T, item T, key func(T) string) []T {
	if i := slices.IndexFunc(items, func(old T) bool { return key(old) == key(item) }); i >= 0 {
		items[i] = item
		return items
	}
	return append(items, item)
}

func (r *report) addNotebook(n notebookReport) {
	r.Notebooks = upsert(r.Notebooks, n, func(n notebookReport) string { return n.Name })
}

// addRecords takes in the lines that cells appended to a file, and keeps all that it can read.
func (r *report) addRecords(notebook, file string, paths scrubber) error {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for line := range bytes.Lines(content) {
		var result results.Entry
		if json.Unmarshal(line, &result) != nil || result.ID == "" {
			err = fmt.Errorf("a recorded result cannot be read: %.80q", line)
			continue
		}
		result.Data, result.Claim = paths.scrub(result.Data), paths.scrub(result.Claim)
		warnings := []string{}
		for _, warning := range result.Warnings {
			warnings = append(warnings, paths.scrub(warning))
		}
		result.Warnings, result.Notebook = warnings, notebook
		r.Results = upsert(r.Results, result, func(r results.Entry) string { return r.ID })
	}
	return err
}

// load starts from an earlier run's report, if there is one and it is of the same kind.
func (r *report) load(file string) error {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	earlier := report{Notebooks: r.Notebooks, Results: r.Results}
	if err == nil {
		err = json.Unmarshal(content, &earlier)
	}
	if err != nil {
		return fmt.Errorf("--merge: %s cannot be read: %w", file, err)
	}
	if earlier.Scale != r.Scale || earlier.Backend != r.Backend {
		return fmt.Errorf("--merge: %s is from %s scale on %s, but this run is at %s scale on %s: choose another --out",
			file, earlier.Scale, earlier.Backend, r.Scale, r.Backend)
	}
	*r = earlier
	return nil
}

func (r *report) save(file string) error {
	encoded, err := encodeJSON(r)
	if err != nil {
		return err
	}
	return step.WriteFile(file, encoded)
}

// encodeJSON lays a value out as Jupyter does, so that saving in the lab changes little.
func encodeJSON(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}
