package tables

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// readWorkbook reads the sheet that is asked for, or else the first visible one that holds a table
// of numbers: a cover or a page of notes often comes before it.
func readWorkbook(content []byte, options sheet.Options) (*sheet.Sheet, error) {
	book, err := excelize.OpenReader(bytes.NewReader(content), excelize.Options{UnzipSizeLimit: sheet.MaxBytes, UnzipXMLSizeLimit: sheet.MaxBytes})
	if err != nil {
		return nil, damaged("workbook", err)
	}
	defer func() { _ = book.Close() }() // only read
	names := book.GetSheetList()
	if options.Sheet != "" {
		at := slices.IndexFunc(names, func(name string) bool {
			return strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(options.Sheet))
		})
		if at < 0 {
			return nil, fmt.Errorf("it has no sheet called %q; set Sheet to one of %s", options.Sheet, sheet.Names(names))
		}
		return readSheet(book, names[at], options)
	}
	name, s, err := firstTable(book, options)
	if err != nil && len(names) > 1 {
		return nil, fmt.Errorf("%w; or set Sheet to one of %s", err, sheet.Names(names))
	} else if len(names) > 1 {
		others := slices.DeleteFunc(names, func(other string) bool { return other == name })
		s.Note("sheet %s was read, and not %s; set Sheet to choose another", sheet.Quote(name), sheet.Names(others))
	}
	return s, err
}

func firstTable(book *excelize.File, options sheet.Options) (chosen string, best *sheet.Sheet, err error) {
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		s, failure := readSheet(book, name, options)
		switch {
		case errors.Is(failure, sheet.ErrNoRows):
			err = cmp.Or(err, failure)
		case failure != nil:
			return "", nil, failure
		case isTable(s):
			return name, s, nil
		case best == nil:
			chosen, best = name, s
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

func readSheet(book *excelize.File, name string, options sheet.Options) (s *sheet.Sheet, err error) {
	var grid sheet.Grid
	if err = fillGrid(&grid, book, name); err == nil {
		s, err = grid.Sheet(options)
	}
	if err != nil {
		return nil, fmt.Errorf("sheet %s: %w", sheet.Quote(name), err)
	}
	return s, nil
}

// fillGrid reads each row twice, since only the form in which a cell is shown tells a date or a
// boolean from a number, and only the stored form has all of a number's digits.
func fillGrid(grid *sheet.Grid, book *excelize.File, name string) error {
	storedRows, errStored := book.Rows(name)
	shownRows, errShown := book.Rows(name)
	if err := cmp.Or(errStored, errShown); err != nil {
		return err
	}
	for line := 1; storedRows.Next() && shownRows.Next(); line++ {
		stored, errStored := storedRows.Columns(excelize.Options{RawCellValue: true})
		shown, errShown := shownRows.Columns()
		if err := cmp.Or(errStored, errShown); err != nil {
			return damaged("workbook", err)
		}
		for j := range min(len(stored), len(shown)) {
			stored[j] = cellText(stored[j], shown[j])
		}
		if err := grid.Add(line, stored); err != nil {
			return err
		}
	}
	return errors.Join(storedRows.Close(), shownRows.Close())
}

// cellText gives a cell as a CSV file of the sheet would have it, but with all its digits.
func cellText(stored, shown string) string {
	v, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil || stored == shown:
		return stored
	case shown == "TRUE" || shown == "FALSE" || sheet.IsDate(shown) && !isGrouped(shown, v):
		return shown
	case strings.HasSuffix(strings.TrimRight(shown, " )"), "%") && isScaled(shown, v):
		return strconv.FormatFloat(100*v, 'g', 15, 64) + "%"
	}
	return stored
}

// isGrouped tells a number shown as 1.234.567 or 555-123-4567 from a date.
func isGrouped(shown string, v float64) bool {
	return digitsOf(shown) == strconv.FormatFloat(math.Abs(v), 'f', 0, 64)
}

// isScaled tells Excel's percentages, which store 12.5% as 0.125, from a number with a sign after it.
func isScaled(shown string, v float64) bool {
	figure, err := strconv.ParseFloat(strings.Trim(strings.ReplaceAll(shown, ",", ""), " ()%+-"), 64)
	return err != nil || math.Abs(figure-100*math.Abs(v)) <= 0.5
}

func digitsOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c < '0' || c > '9' }), "")
}
