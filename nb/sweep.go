package nb

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/cell/watch"
	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

// A Sweep is what `manymodes sweep` has merged. Its methods end the cell, as [Check] does, if they are
// given an id or a parameter that it lacks.
type Sweep struct {
	Params  []string // those that vary, but for the seed; "notebook" is one if there are several
	Results []SweepResult
}

// A SweepResult is one id at one setting, over all seeds.
type SweepResult struct {
	ID       string
	Params   map[string]string
	Estimate learn.Estimate
	Values   []float64     // each seed's
	Curves   []learn.Curve // those that each seed recorded with the result
}

// ReadSweep reads the results.json in a sweep's --out folder. If jobs failed it says so, since their
// settings have no results.
func ReadSweep(dir string) (Sweep, error) {
	file := filepath.Join(dir, "results.json")
	watch.File(file)
	content, err := os.ReadFile(file)
	if err != nil {
		return Sweep{}, fmt.Errorf("%w: name the --out folder of a sweep, and merge one that is still running with --merge-only", err)
	}
	var report results.Sweep
	if err := json.Unmarshal(content, &report); err != nil {
		return Sweep{}, fmt.Errorf("%s cannot be read: %w", file, err)
	}
	if report.Jobs == 0 || report.Varied == nil {
		return Sweep{}, fmt.Errorf("%s lacks a sweep's jobs and parameters: write it with `manymodes sweep --merge-only --out %s`", file, dir)
	}
	if len(report.Failed) > 0 {
		note(fmt.Sprintf("%d of this sweep's %d jobs have no result, so their settings are missing. The first is %s.", len(report.Failed), report.Jobs, report.Failed[0].Job))
	}
	s := Sweep{Params: report.Varied}
	several := slices.ContainsFunc(report.Results, func(r results.Merged) bool { return r.Notebook != report.Results[0].Notebook })
	if several {
		s.Params = addNew(s.Params, "notebook")
	}
	for _, r := range report.Results {
		one := SweepResult{ID: r.ID, Params: r.Params, Values: r.Values, Estimate: learn.Estimate{Value: r.Value, StdErr: r.StdErr, Warnings: r.Warnings}}
		if several && r.Params != nil {
			one.Params["notebook"] = cmp.Or(r.Params["notebook"], r.Notebook)
		}
		for _, c := range r.Curves {
			one.Curves = append(one.Curves, c.Plain())
		}
		s.Results = append(s.Results, one)
	}
	return s, nil
}

// Where keeps the results at which a parameter has one of the values. A number matches however it was written.
func (s Sweep) Where(param string, values ...any) Sweep {
	Check(among("parameter", param, s.Params))
	known := valuesOf(s.Results, param)
	var wanted []string
	for _, value := range values {
		text := fmt.Sprint(value)
		if i := slices.IndexFunc(known, func(k string) bool { return numberOf(k) == numberOf(text) }); i >= 0 && !slices.Contains(known, text) {
			text = known[i]
		}
		Check(among("value of "+param, text, known))
		wanted = append(wanted, text)
	}
	s.Results = slices.DeleteFunc(slices.Clone(s.Results), func(r SweepResult) bool { return !slices.Contains(wanted, r.Params[param]) })
	return s
}

// of returns the results that have one of the ids.
func (s Sweep) of(ids ...string) (chosen []SweepResult) {
	var known []string
	for _, r := range s.Results {
		if known = addNew(known, r.ID); slices.Contains(ids, r.ID) {
			chosen = append(chosen, r)
		}
	}
	for _, id := range ids {
		Check(among("result", id, known))
	}
	return chosen
}

func among(kind, name string, known []string) error {
	if slices.Contains(known, name) {
		return nil
	}
	return fmt.Errorf("the sweep has no %s %q: it has %q", kind, name, known)
}

// valuesOf returns a parameter's values, in the order in which the sweep was given them.
func valuesOf(chosen []SweepResult, param string) (values []string) {
	for _, r := range chosen {
		values = addNew(values, r.Params[param])
	}
	return values
}

// varying returns the parameters, but for one, that differ among the results.
func (s Sweep) varying(chosen []SweepResult, except string) []string {
	return slices.DeleteFunc(slices.Clone(s.Params), func(param string) bool { return param == except || len(valuesOf(chosen, param)) < 2 })
}

// groups parts the results by their values of the parameters.
func groups(chosen []SweepResult, params []string) (parts [][]SweepResult) {
	for _, r := range chosen {
		i := slices.IndexFunc(parts, func(part []SweepResult) bool {
			return !slices.ContainsFunc(params, func(param string) bool { return part[0].Params[param] != r.Params[param] })
		})
		if i < 0 {
			i, parts = len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], r)
	}
	return parts
}

// label names a setting. A word speaks for itself, and a number or a switch needs its parameter.
func (r SweepResult) label(params ...string) string {
	var parts []string
	for _, param := range params {
		value, read := r.Params[param]
		if isNumber(value) || value == "true" || value == "false" {
			value = param + " = " + value
		}
		if read {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ", ")
}
