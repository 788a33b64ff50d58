package tables

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// A worksheet collects the cells of one tab.
type worksheet struct {
	*book
	grid          sheet.Grid
	line          int
	hiddenRows    map[int]bool
	hiddenColumns []columnSpan
	// The cells whose formulas have no saved value or a saved 0, and the columns in which one has another.
	unsaved, zeros []place
	calculated     map[int]bool
}

// A place is a cell's row from 1, and its column from 0.
type place struct{ line, column int }

// placeOf reads an address such as B33.
func placeOf(address string) (p place) {
	letters := strings.TrimRight(address, "0123456789")
	for _, letter := range strings.ToUpper(letters) {
		p.column = min(26*p.column+max(int(letter-'A'), 0)+1, sheet.MaxColumns+1)
	}
	p.line, _ = strconv.Atoi(address[len(letters):]) // 0 if it is absent
	return place{p.line, p.column - 1}
}

type storedRow struct {
	Line   int          `xml:"r,attr"`
	Hidden bool         `xml:"hidden,attr"`
	Cells  []storedCell `xml:"c"`
}

type storedCell struct {
	Address string    `xml:"r,attr"`
	Style   string    `xml:"s,attr"`
	Type    string    `xml:"t,attr"`
	Formula *struct{} `xml:"f"`
	Value   *string   `xml:"v"`
	Inline  richText  `xml:"is"`
}

type columnSpan struct {
	From   int  `xml:"min,attr"`
	To     int  `xml:"max,attr"`
	Hidden bool `xml:"hidden,attr"`
}

// readSheet returns the table along with an error if all that is wrong is its formulas.
func (b *book) readSheet(t tab, options sheet.Options) (s *sheet.Sheet, err error) {
	w := worksheet{book: b, hiddenRows: map[int]bool{}, calculated: map[int]bool{}}
	if err = b.read(b.linked(t.Link), w.fill); err == nil {
		s, err = w.grid.Sheet(options)
	} else if !errors.Is(err, sheet.ErrLimit) {
		err = damaged("workbook", err)
	}
	if err == nil {
		w.noteHidden(s)
		err = w.checkFormulas(s)
	}
	if err != nil {
		err = fmt.Errorf("sheet %s: %w", sheet.Quote(t.Name), err)
	}
	return s, err
}

func (w *worksheet) fill(d *xml.Decoder) error {
	for {
		token, err := d.Token()
		if err == io.EOF {
			return nil
		}
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "row":
			var row storedRow
			if err = d.DecodeElement(&row, &element); err == nil {
				err = w.addRow(row)
			}
		case "cols":
			var all struct {
				Spans []columnSpan `xml:"col"`
			}
			err = d.DecodeElement(&all, &element)
			w.hiddenColumns = slices.DeleteFunc(all.Spans, func(span columnSpan) bool { return !span.Hidden })
		case "mergeCell":
			var merged struct {
				Range string `xml:"ref,attr"`
			}
			err = d.DecodeElement(&merged, &element)
			from, to, _ := strings.Cut(merged.Range, ":")
			w.grid.MergeDown(placeOf(from).column, placeOf(from).line, placeOf(to).line)
		}
		if err != nil {
			return err
		}
	}
}

func (w *worksheet) addRow(row storedRow) error {
	if w.line = cmp.Or(row.Line, w.line+1); row.Hidden {
		w.hiddenRows[w.line] = true
	}
	var cells []string
	at := place{w.line, -1}
	for _, c := range row.Cells {
		if column := placeOf(c.Address).column; column >= 0 {
			at.column = column
		} else {
			at.column++
		}
		text, err := w.text(c, at)
		if err != nil {
			return err
		} else if text != "" {
			cells = append(cells, make([]string, max(at.column+1-len(cells), 0))...)
			cells[at.column] = text
		}
	}
	return w.grid.Add(w.line, cells)
}

func (w *worksheet) text(c storedCell, at place) (string, error) {
	value := c.Inline.String()
	if c.Value != nil && value == "" {
		value = strings.TrimSpace(*c.Value)
	}
	switch {
	case c.Formula == nil:
	case value == "" && (c.Value == nil || c.Type != "str"): // a formula may give the empty text
		w.unsaved = append(w.unsaved, at)
		return "0", nil // holds the cell's place until checkFormulas knows whether it is in the table
	case value == "0":
		w.zeros = append(w.zeros, at)
	default:
		w.calculated[at.column] = true
	}
	switch {
	case value == "":
	case c.Type == "s":
		i, err := strconv.Atoi(value)
		if err != nil || i < 0 || i >= len(w.texts) {
			return "", fmt.Errorf("the text of cell %s is absent", c.Address)
		}
		return w.texts[i], nil
	case c.Type == "b" && value == "0":
		return "FALSE", nil
	case c.Type == "b" && value == "1":
		return "TRUE", nil
	case c.Type == "n", c.Type == "":
		return w.formats[c.Style].text(value, w.Properties.From1904), nil
	}
	return value, nil
}

// checkFormulas refuses a table with formulas that no spreadsheet has calculated. Libraries that write
// them leave no value, or else 0 throughout and a request to calculate on opening.
func (w *worksheet) checkFormulas(s *sheet.Sheet) error {
	if w.Calculation == nil || w.Calculation.OnLoad {
		w.unsaved = append(w.unsaved, slices.DeleteFunc(w.zeros, func(at place) bool { return w.calculated[at.column] })...)
	}
	for _, at := range w.unsaved {
		if _, inTable := slices.BinarySearch(s.Lines, at.line); inTable && at.column < len(s.Columns) {
			return fmt.Errorf("line %d, column %d (%s) is a formula that was never calculated; open the workbook in a spreadsheet, recalculate it and save it",
				at.line, at.column+1, s.Columns[at.column].Name)
		}
	}
	return nil
}

func (w *worksheet) noteHidden(s *sheet.Sheet) {
	var lines, names []string
	for _, line := range s.Lines {
		if w.hiddenRows[line] {
			lines = append(lines, strconv.Itoa(line))
		}
	}
	for j, c := range s.Columns {
		if slices.ContainsFunc(w.hiddenColumns, func(span columnSpan) bool { return span.From <= j+1 && j+1 <= span.To }) {
			names = append(names, c.Name)
		}
	}
	if len(lines) > 0 {
		s.Note("these rows are hidden or filtered out, and were read with the others: %s; delete them to leave them out", sheet.List(lines))
	}
	if len(names) > 0 {
		s.Note("these columns are hidden, and were read with the others: %s", sheet.Names(names))
	}
}
