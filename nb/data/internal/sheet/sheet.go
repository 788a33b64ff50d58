// Package sheet reads the numbers in CSV and TSV files as people and spreadsheets save them.
package sheet

import (
	"errors"
	"fmt"
	"strings"
)

// Limits on a table.
const (
	MaxRows    = 1_000_000
	MaxColumns = 10_000
	MaxCells   = 10_000_000
)

// Sheet is a table of numbers.
type Sheet struct {
	Columns  []string
	Values   []float64 // row by row; NaN where a value is missing or is not a number
	Problems []string  // for each column, why it cannot be used, or ""
	Notes    []string  // what was skipped or inferred
}

// CheckSize refuses a table that passes the limits.
func CheckSize(rows, columns int) error {
	if rows > MaxRows || columns > MaxColumns || rows*columns > MaxCells {
		return errTooLarge()
	}
	return nil
}

func errTooLarge() error {
	return fmt.Errorf("it passes the limit of %d rows, %d columns or %d cells; keep a sample of it", MaxRows, MaxColumns, MaxCells)
}

// Parse reads a table. The decimal mark is '.' or ',', or 0 to infer it.
func Parse(content []byte, decimal rune) (*Sheet, error) {
	text, err := decodeText(content)
	if err != nil {
		return nil, err
	}
	text, separator := findSeparator(text)
	rows, err := split(text, separator, -1)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it is empty")
	}
	s := &Sheet{}
	if rows, err = s.takeHeader(rows); err != nil {
		return nil, err
	}
	if err := CheckSize(len(rows), len(s.Columns)); err != nil {
		return nil, err
	}
	s.readNumbers(rows, separator, decimal)
	return s, nil
}

func (s *Sheet) note(format string, args ...any) {
	const most = 20
	if len(s.Notes) < most {
		s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
	} else if len(s.Notes) == most {
		s.Notes = append(s.Notes, "and more of the same")
	}
}

// quote shows a cell in a message, cut short if it is long.
func quote(cell string) string {
	if runes := []rune(cell); len(runes) > 40 {
		cell = string(runes[:40]) + "…"
	}
	return fmt.Sprintf("%q", strings.ToValidUTF8(cell, "?"))
}
