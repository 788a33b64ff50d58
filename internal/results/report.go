package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/manymodes/manymodes/internal/modelfile"
)

// A Report is the results.json of a run, or one of the files in docs, which gather many runs.
type Report struct {
	Backend   string  `json:"backend"`
	Scale     string  `json:"scale"`
	Notebooks []Run   `json:"notebooks"`
	Results   []Entry `json:"results"`
}

// A Run says how a notebook fared, and has what is needed to make its results again.
type Run struct {
	Name    string            `json:"name"`
	OK      bool              `json:"ok"`
	Seconds float64           `json:"seconds"`
	Error   string            `json:"error,omitempty"`
	Backend string            `json:"backend,omitempty"` // in a file that gathers many runs
	Params  map[string]string `json:"params,omitempty"`
}

// Read reads a report.
func Read(path string) (r Report, err error) {
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	return r, err
}

// ReadRecords reads the lines that a notebook's cells appended to a file, if there is one. Even with
// an error, it returns all that it could read.
func ReadRecords(notebook, path string) (entries []Entry, err error) {
	content, err := os.ReadFile(path)
	if entries = []Entry{}; errors.Is(err, fs.ErrNotExist) {
		return entries, nil
	}
	for line := range bytes.Lines(content) {
		r := Entry{Notebook: notebook}
		if json.Unmarshal(line, &r) != nil || r.ID == "" {
			err = fmt.Errorf("a recorded result cannot be read: %.80q", line)
		} else {
			entries = Upsert(entries, r, func(r Entry) string { return r.ID })
		}
	}
	return entries, err
}

// Upsert replaces the item that has the same key, or else appends.
func Upsert[T any](items []T, item T, key func(T) string) []T {
	if i := slices.IndexFunc(items, func(old T) bool { return key(old) == key(item) }); i >= 0 {
		items[i] = item
		return items
	}
	return append(items, item)
}

// Encode lays out a report or a notebook as Jupyter does, so that saving in the lab changes little.
func Encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Save encodes a report or a notebook, and writes it whole or not at all.
func Save(path string, value any) error {
	content, err := Encode(value)
	if err != nil {
		return err
	}
	return modelfile.WriteAtomic(path, content)
}
