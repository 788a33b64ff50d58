package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
)

// A report is the results.json of a run, or one of the files in docs, which gather many runs.
type report struct {
	Backend   string          `json:"backend"`
	Scale     string          `json:"scale"`
	Notebooks []run           `json:"notebooks"`
	Results   []results.Entry `json:"results"`
}

// A run has what is needed to make a notebook's results again.
type run struct {
	Name    string            `json:"name"`
	OK      bool              `json:"ok"`
	Seconds float64           `json:"seconds"`
	Backend string            `json:"backend,omitempty"`
	Params  map[string]string `json:"params,omitempty"`
}

func read(path string) (r report, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

// add replaces what a file has from the notebooks of some runs. Results with one id and data set are
// taken to differ in their seed alone.
func add(path string, runs []string) error {
	all, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var fresh report
	for _, file := range runs {
		r, err := read(file)
		if err != nil {
			return err
		}
		if all.Scale = cmp.Or(all.Scale, r.Scale); r.Scale != all.Scale {
			return fmt.Errorf("%s is at the %s scale, and %s at the %s scale", file, r.Scale, path, all.Scale)
		}
		for _, n := range r.Notebooks {
			if n.Backend = r.Backend; !n.OK {
				return fmt.Errorf("%s: %s did not run to its end", file, n.Name)
			}
			fresh.Notebooks = append(fresh.Notebooks, n)
		}
		fresh.Results = append(fresh.Results, r.Results...)
	}
	isFresh := func(name string) bool {
		return slices.ContainsFunc(fresh.Notebooks, func(n run) bool { return n.Name == name })
	}
	all.Notebooks = append(slices.DeleteFunc(all.Notebooks, func(n run) bool { return isFresh(n.Name) }), fresh.Notebooks...)
	all.Results = slices.DeleteFunc(all.Results, func(r results.Entry) bool { return isFresh(r.Notebook) })
	for _, seeds := range groups(fresh.Results, identity) {
		all.Results = append(all.Results, results.OverSeeds(seeds))
	}
	return all.save(path)
}

func (r report) save(path string) error {
	slices.SortStableFunc(r.Notebooks, func(a, b run) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(r.Results, func(a, b results.Entry) int { return strings.Compare(a.Notebook, b.Notebook) })
	var backends []string
	for _, n := range r.Notebooks {
		backends = append(backends, n.Backend)
	}
	slices.Sort(backends)
	r.Backend = strings.Join(slices.Compact(backends), ", ")
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(r); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

func identity(r results.Entry) string { return r.ID + "\n" + r.Data }

// groups gathers the items that have one key, in the order in which the keys first appear.
func groups[T any](items []T, key func(T) string) (all [][]T) {
	places := map[string]int{}
	for _, item := range items {
		if _, found := places[key(item)]; !found {
			places[key(item)], all = len(all), append(all, nil)
		}
		all[places[key(item)]] = append(all[places[key(item)]], item)
	}
	return all
}
