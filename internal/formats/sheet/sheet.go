// Package sheet reads tables as people, spreadsheets and programs save them: it finds the header,
// sets remarks aside, and tells numbers from text.
package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Sheet is a table whose columns all have the same length.
type Sheet struct {
	Columns []Column
	Lines   []int    // each row's number in the file, if the format has lines
	Notes   []string // what was skipped or inferred
}

// A Column holds numbers, booleans or text.
type Column struct {
	Name    string
	Values  []float64 // NaN where a value is missing or is not a number
	Text    []string  // the cells, if any is neither a number nor missing
	Written []string  // the cells of a column of numbers, if Values would not give them back
	Unit    string    // written beside the numbers
	Problem string    // why Values cannot be used, or ""
}

// Options are data.TableOptions.
type Options struct {
	Decimal, Separator  rune
	HasHeader, NoHeader bool
	SkipRows            int
	KeepSummaries       bool
	Sheet, Encoding     string
}

// A Decoder reads one format of file.
type Decoder func(content []byte, options Options) (*Sheet, error)

// Workbook and Parquet are nil unless the program imports package tables, which sets them. Their
// libraries would slow the link of every cell that uses package data.
var Workbook, Parquet Decoder

// XZ and Zstandard unpack those formats, and are set likewise.
var XZ, Zstandard Unpacker

// An Unpacker opens a compressed file.
type Unpacker func(packed io.Reader) (io.Reader, error)

// ErrNoRows is the error for a table without a case.
var ErrNoRows = errors.New("it has no rows")

// Parse reads a table from text.
func Parse(content []byte, options Options) (*Sheet, error) {
	text, note, err := decodeText(content, options.Encoding)
	if err != nil {
		return nil, err
	}
	s, err := parseText(lineEnds.Replace(text), options)
	if note != "" && err != nil {
		return nil, fmt.Errorf("%w; %s", err, note)
	} else if note != "" {
		s.Notes = slices.Insert(s.Notes, 0, note)
	}
	return s, err
}

func parseText(text string, options Options) (*Sheet, error) {
	if strings.Count(text, "\n") > 2*MaxRows+sampleRows { // every other line may be blank
		return nil, errRows
	}
	if format := markup(text); format != "" && options.Separator == 0 {
		return nil, fmt.Errorf("it is %s, which is not read as a table; save it as CSV", format)
	}
	text, separator := findSeparator(blankLines(text, options.SkipRows), options.Separator)
	rows, err := split(text, separator, -1)
	if err != nil {
		return nil, err
	}
	r := reader{Options: options, separator: separator, quoted: strings.HasPrefix(strings.TrimSpace(text), `"`)}
	return r.read(rows)
}

// A Grid collects the rows of a spreadsheet, which may differ in length.
type Grid struct {
	rows  []row
	width int
}

// Add adds the cells of the row with that number, counted from 1.
func (g *Grid) Add(line int, cells []string) (err error) {
	if g.rows, err = appendRow(g.rows, line, cells); err != nil {
		return err
	}
	g.width = max(g.width, row{cells: cells}.width())
	return CheckSize(max(len(g.rows)-sampleRows, 0), g.width)
}

// MergeDown gives a column's cell on the first line to the rows below it, down to the last line. Rows
// with no cell of their own stay blank, since they only make the first one taller.
func (g *Grid) MergeDown(column, first, last int) {
	at, found := slices.BinarySearchFunc(g.rows, first, func(r row, line int) int { return r.line - line })
	if !found || column < 0 || column >= g.width {
		return
	}
	for i := at + 1; i < len(g.rows) && g.rows[i].line <= last; i++ {
		g.rows[i].widen(column + 1)
		g.rows[i].cells[column] = g.rows[at].cell(column)
	}
}

// Sheet reads the rows as Parse would, but knows that a spreadsheet stores numbers with a point.
func (g *Grid) Sheet(options Options) (*Sheet, error) {
	rows := slices.DeleteFunc(g.rows, func(r row) bool { return r.line <= options.SkipRows })
	for i := range rows {
		rows[i].widen(g.width)
	}
	r := reader{Options: options, separator: ';', stored: true} // text is as ambiguous as between semicolons
	return r.read(rows)
}

// A reader makes a Sheet from rows of cells.
type reader struct {
	Options
	out       Sheet
	separator rune
	quoted    bool // the first cell was in quotes
	stored    bool // numbers come from a spreadsheet's own store, not from print
}

func (r *reader) read(rows []row) (*Sheet, error) {
	switch {
	case len(rows) == 0 && r.SkipRows > 0:
		return nil, fmt.Errorf("%w below line %d; lower SkipRows", ErrNoRows, r.SkipRows)
	case len(rows) == 0:
		return nil, fmt.Errorf("%w: it is empty", ErrNoRows)
	case r.SkipRows > 0:
		r.out.Note("the lines above line %d were skipped, as asked", r.SkipRows+1)
	}
	names, rows, err := r.takeHeader(rows)
	if err != nil {
		return nil, err
	}
	if err := CheckSize(len(rows), len(names)); err != nil {
		return nil, err
	}
	r.readColumns(names, rows)
	for _, row := range rows {
		r.out.Lines = append(r.out.Lines, row.line)
	}
	return &r.out, nil
}

// Note adds a note.
func (s *Sheet) Note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// Quote shows a cell in a message, cut short if it is long.
func Quote(cell string) string {
	if runes := []rune(cell); len(runes) > 40 {
		cell = string(runes[:40]) + "…"
	}
	return fmt.Sprintf("%q", strings.ToValidUTF8(cell, "?"))
}

// List joins the first few items with commas, and counts the rest.
func List(items []string) string {
	const most = 30
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Names lists names, each in quotes.
func Names(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Quote(name)
	}
	return List(quoted)
}
