package kernel

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
)

const resultsFile = "results.json"

// A report is the content of results.json.
type report results.Report

func (r *report) addNotebook(n results.Run) {
	r.Notebooks = results.Upsert(r.Notebooks, n, func(n results.Run) string { return n.Name })
}

// addRecords takes in the lines that cells appended to a file, and keeps all that it can read. If a cell
// fell back to the CPU, the report names both backends.
func (r *report) addRecords(notebook, file string, paths scrubber) error {
	const cpu = "xla:cpu"
	if _, err := os.Stat(file + env.FallBackSuffix); err == nil && !strings.HasSuffix(r.Backend, cpu) {
		r.Backend += ", " + cpu
	}
	records, err := results.ReadRecords(notebook, file)
	for _, result := range records {
		result.Data, result.Claim = paths.scrub(result.Data), paths.scrub(result.Claim)
		warnings := []string{}
		for _, warning := range result.Warnings {
			warnings = append(warnings, paths.scrub(warning))
		}
		result.Warnings = warnings
		r.Results = results.Upsert(r.Results, result, func(r results.Entry) string { return r.ID })
	}
	return err
}

// load starts from an earlier run's report, if there is one and it is of the same kind.
func (r *report) load(file string) error {
	earlier, err := results.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("--merge: %s cannot be read: %w", file, err)
	}
	if earlier.Scale != r.Scale || earlier.Backend != r.Backend {
		return fmt.Errorf("--merge: %s is from %s scale on %s, but this run is at %s scale on %s: choose another --out",
			file, earlier.Scale, earlier.Backend, r.Scale, r.Backend)
	}
	r.Notebooks, r.Results = append(r.Notebooks, earlier.Notebooks...), append(r.Results, earlier.Results...)
	return nil
}

func (r *report) save(file string) error { return results.Save(file, r) }
