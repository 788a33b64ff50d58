package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
)

// add replaces what a file has from the notebooks of some runs. Results with one id and data set are
// taken to differ in their seed alone.
func add(path string, runs []string) error {
	all, err := results.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var fresh results.Report
	for _, file := range runs {
		r, err := results.Read(file)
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
		return slices.ContainsFunc(fresh.Notebooks, func(n results.Run) bool { return n.Name == name })
	}
	all.Notebooks = append(slices.DeleteFunc(all.Notebooks, func(n results.Run) bool { return isFresh(n.Name) }), fresh.Notebooks...)
	all.Results = slices.DeleteFunc(all.Results, func(r results.Entry) bool { return isFresh(r.Notebook) })
	for _, seeds := range groups(fresh.Results, identity) {
		all.Results = append(all.Results, results.OverSeeds(seeds))
	}
	slices.SortStableFunc(all.Notebooks, func(a, b results.Run) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(all.Results, func(a, b results.Entry) int { return strings.Compare(a.Notebook, b.Notebook) })
	all.Backend = backendsOf(all.Notebooks)
	return results.Save(path, all)
}

func backendsOf(runs []results.Run) string {
	var backends []string
	for _, r := range runs {
		backends = append(backends, r.Backend)
	}
	slices.Sort(backends)
	return strings.Join(slices.Compact(backends), ", ")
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
