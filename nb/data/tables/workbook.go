package tables

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// readWorkbook reads the sheet that is asked for, or else the first visible one that holds a table
// of numbers: a cover or a page of notes often comes before it.
func readWorkbook(content []byte, options sheet.Options) (*sheet.Sheet, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, damaged("workbook", err)
	}
	b, err := openBook(archive)
	if err != nil {
		return nil, damaged("workbook", err)
	} else if len(b.Tabs) == 0 {
		return nil, errors.New("it is an Office document without sheets; save the table as .xlsx or CSV")
	}
	var names []string
	for _, t := range b.Tabs {
		names = append(names, t.Name)
	}
	if options.Sheet != "" {
		at := slices.IndexFunc(names, func(name string) bool {
			return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(options.Sheet))
		})
		if at < 0 {
			return nil, fmt.Errorf("it has no sheet called %q; set Sheet to one of %s", options.Sheet, sheet.Names(names))
		}
		return b.readSheet(b.Tabs[at], options)
	}
	name, s, err := b.firstTable(options)
	if err != nil && len(names) > 1 {
		return nil, fmt.Errorf("%w; or set Sheet to one of %s", err, sheet.Names(names))
	} else if len(names) > 1 {
		others := slices.DeleteFunc(names, func(other string) bool { return other == name })
		s.Note("sheet %s was read, and not %s; set Sheet to choose another", sheet.Quote(name), sheet.Names(others))
	}
	return s, err
}

func (b *book) firstTable(options sheet.Options) (chosen string, best *sheet.Sheet, err error) {
	for _, t := range b.Tabs {
		if t.State == "hidden" || t.State == "veryHidden" {
			continue
		}
		s, failure := b.readSheet(t, options)
		switch {
		case errors.Is(failure, sheet.ErrNoRows), failure != nil && s != nil && !isTable(s):
			err = cmp.Or(err, failure)
		case failure != nil:
			return "", nil, failure
		case isTable(s):
			return t.Name, s, nil
		case best == nil:
			chosen, best = t.Name, s
		}
	}
	if best == nil {
		return "", nil, cmp.Or(err, errors.New("it has no visible sheet"))
	}
	return chosen, best, nil
}

func isTable(s *sheet.Sheet) bool {
	return len(s.Columns) > 1 && len(s.Columns[0].Values) > 1 && slices.ContainsFunc(s.Columns, func(c sheet.Column) bool {
		return slices.ContainsFunc(c.Values, func(v float64) bool { return !math.IsNaN(v) })
	})
}
