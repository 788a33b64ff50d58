package data

import (
	"archive/zip"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// parseNPZ sets side by side the arrays that are asked for, or else those with as many rows as the
// largest.
func parseNPZ(archive *zip.Reader, options sheet.Options) (*sheet.Sheet, error) {
	arrays, leftOut, err := openArrays(archive, options.Sheet)
	if err != nil {
		return nil, err
	}
	if len(arrays) == 0 {
		return nil, fmt.Errorf("it has no array that is a table: %s", sheet.List(leftOut))
	}
	largest := slices.MaxFunc(arrays, func(a, b *npyArray) int { return a.rows*a.columns - b.rows*b.columns })
	s := &sheet.Sheet{}
	var taken []string
	for _, a := range arrays {
		if a.rows != largest.rows && options.Sheet != "" {
			return nil, fmt.Errorf("array %q has %d rows and %q has %d; choose arrays of one length", a.name, a.rows, largest.name, largest.rows)
		} else if a.rows != largest.rows {
			leftOut = append(leftOut, fmt.Sprintf("%s (it has %d rows, not %d)", sheet.Quote(a.name), a.rows, largest.rows))
			continue
		}
		if err := a.addTo(s); err != nil {
			return nil, err
		}
		taken = append(taken, a.name)
	}
	if len(archive.File) > 1 && options.Sheet == "" {
		s.Note("the table is the arrays %s, side by side; set Sheet to choose others", sheet.Names(taken))
	}
	if len(leftOut) > 0 {
		s.Note("these arrays were left out: %s", sheet.List(leftOut))
	}
	return s, nil
}

// openArrays opens the listed arrays, or all that can be a table's columns if the list is "".
func openArrays(archive *zip.Reader, list string) (arrays []*npyArray, leftOut []string, err error) {
	var names []string
	for _, entry := range archive.File {
		names = append(names, strings.TrimSuffix(entry.Name, ".npy"))
	}
	wanted := names
	if list != "" {
		wanted = strings.Split(list, ",")
	}
	for _, name := range wanted {
		name = strings.TrimSpace(name)
		at := slices.Index(names, name)
		if at < 0 {
			at = slices.IndexFunc(names, func(own string) bool { return strings.EqualFold(own, name) })
		}
		if at < 0 {
			return nil, nil, fmt.Errorf("it has no array called %q; set Sheet to some of %s", name, sheet.Names(names))
		}
		var a *npyArray
		content, err := file{size: int64(archive.File[at].UncompressedSize64), open: archive.File[at].Open}.bytes(int64(sheet.MaxBytes))
		if err == nil {
			a, err = openNPY(names[at], content)
		}
		switch {
		case err == nil:
			arrays = append(arrays, a)
		case list == "" && errors.As(err, new(notColumns)):
			leftOut = append(leftOut, fmt.Sprintf("%s (%v)", sheet.Quote(name), err))
		default:
			return nil, nil, fmt.Errorf("array %q: %w", name, err)
		}
	}
	return arrays, leftOut, nil
}
