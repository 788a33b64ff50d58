package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/learn"
)

// An input with over maxLevels values is a factor, as is one with over fewLevels that have under rowsALevel rows each. An
// output may have that many only if it is listed in Categories.
const maxLevels, fewLevels, rowsALevel = 100, 12, 30

// level returns a cell as a category's value, or "" if it is missing.
func (t Table) level(i, j int) string {
	cell := t.Cell(i, j)
	if sheet.IsMissing(cell) || item(t.Text, j) == nil && math.IsNaN(t.Values.At(i, j)) {
		return ""
	}
	return strings.Join(strings.Fields(norm.NFKC.String(cell)), " ")
}

// categories is a column seen as such.
type categories struct {
	levels  []string // in order
	filled  int      // rows that have a value
	problem string   // why it is probably not categories, or ""
}

func (t Table) asCategories(j int) (s categories) {
	counts := map[string]int{}
	for i := range t.rows() {
		counts[t.level(i, j)]++
	}
	delete(counts, "")
	amounts := 0
	for level, n := range counts {
		s.filled += n
		if _, err := strconv.ParseFloat(strings.TrimLeft(level, "<>=~≤≥ "), 64); err == nil {
			amounts += n
		}
	}
	switch {
	case t.IsTime(j):
		s.problem = "it holds dates or times"
	case item(t.Units, j) != "":
		s.problem = "its numbers are in different units"
	case 4*amounts > s.filled:
		s.problem = "it mixes numbers and text"
	}
	s.levels = slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(numberIn(a), numberIn(b)), cmp.Compare(a, b)) })
	return s
}

// numberIn returns NaN for a word.
func numberIn(level string) float64 {
	if level != "" && level[0] <= '9' {
		if v, err := strconv.ParseFloat(level, 64); err == nil {
			return v
		}
	}
	return math.NaN()
}

// describe decides how a chosen column is coded.
func (c *choice) describe(j int) learn.Column {
	column := learn.Column{Name: c.label(j), Position: j + 1}
	name := sheet.Quote(column.Name)
	notBinary := func(v float64) bool { return v != 0 && v != 1 && !math.IsNaN(v) }
	_, stated := c.supports[j]
	switch {
	case c.times[j]:
		_, order, _ := c.Days(j, "") // The choice has checked them.
		column.Kind, column.DateOrder = learn.TimeColumn, string(order)
		c.note("%s is a time, with a trend and any seasons that the table spans", name)
	case c.isCategory(j):
		column.Kind, column.Levels = learn.CategoryColumn, c.asCategories(j).levels
		if levels := column.Levels; len(levels) == 2 {
			column.Kind = learn.BinaryColumn
			c.note("%s is coded 0 for %s and 1 for %s", name, sheet.Quote(levels[0]), sheet.Quote(levels[1]))
		} else if many := len(levels); !slices.Contains(c.y, j) && (many > maxLevels || many > fewLevels && many*rowsALevel > c.rows()) {
			column.Kind = learn.FactorColumn
			c.note("%s is a category of %d values, whose effects are shrunk towards their mean", name, many)
		} else {
			c.note("%s is a category, with a column of 0 and 1 for each of %s", name, sheet.Names(levels))
		}
		seen := map[string]string{}
		for _, level := range column.Levels {
			if twin, ok := seen[foldLevel(level)]; ok {
				c.note("%s has both %s and %s, which were kept apart; spell them alike if they are one", name, sheet.Quote(twin), sheet.Quote(level))
				break
			}
			seen[foldLevel(level)] = level
		}
	case slices.Contains(c.counts, j):
		column.Kind = learn.CountColumn
	case item(c.Text, j) != nil:
		column.Kind = learn.BinaryColumn
		c.note("%s is coded 1 for true or yes, and 0 for false or no", name)
	case !stated && slices.Contains(c.y, j) && item(c.Units, j) == "" && !slices.ContainsFunc(mat.Col(nil, j, c.Values), notBinary):
		column.Kind = learn.BinaryColumn
		c.note("%s holds only 0 and 1, so it is a binary output", name)
	default:
		column.Unit, column.Support = item(c.Units, j), c.supportOf(j)
	}
	return column
}

// foldLevel makes one of the ways in which a value may be typed: "Red." and "red", or "1.0" and "1".
func foldLevel(level string) string {
	return strings.TrimSuffix(strings.TrimSuffix(foldName(level), ".0"), ".")
}

func plainNumber(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// matching returns the fold by which a cell finds its level if none is spelt as it is. Numbers match
// by value, unless the levels are codes such as 007 or 250.10, whose spelling matters.
func matching(levels []string) func(level string) string {
	isWord := func(level string) bool { return math.IsNaN(numberIn(level)) }
	isCode := func(level string) bool { return foldLevel(level) != plainNumber(numberIn(level)) }
	if !slices.ContainsFunc(levels, isWord) && slices.ContainsFunc(levels, isCode) {
		return foldLevel
	}
	return func(level string) string {
		if isWord(level) {
			return foldLevel(level)
		}
		return plainNumber(numberIn(level))
	}
}

// Code codes every row of the table as another table's columns were coded, so that a model which
// was trained on those can be given these. It finds each column by name. A missing value is NaN,
// and so is a category that the other table lacked; the notes tell of both.
func (t Table) Code(columns []learn.Column) (coded *mat.Dense, notes []string, err error) {
	if err = t.check(); err == nil {
		coded, notes, err = t.code(columns)
	}
	if err != nil {
		return nil, nil, t.fail(err)
	}
	if missing := t.countMissing(coded, columns); len(missing) > 0 {
		notes = append(notes, "values are missing: "+sheet.List(missing))
	}
	return coded, notes, nil
}

// Position returns the place, from 0, of the column that Code reads for c, or −1 if there is none.
func (t Table) Position(c learn.Column) int {
	if j, err := t.find(c); err == nil {
		return j
	}
	return -1
}

// find looks for a column where it was, and then by its name.
func (t Table) find(c learn.Column) (int, error) {
	if j := c.Position - 1; j >= 0 && j < len(t.Columns) && t.label(j) == c.Name {
		return j, nil
	}
	if !slices.ContainsFunc(t.Columns, func(name string) bool { return foldName(name) == foldName(c.Name) }) {
		return 0, fmt.Errorf("no column is called %q; the columns are %s", c.Name, sheet.Names(t.Columns))
	}
	found, err := t.resolve(c.Name)
	return item(found, 0), err
}

func (t Table) code(columns []learn.Column) (coded *mat.Dense, notes []string, err error) {
	width := 0
	for _, c := range columns {
		if c.Width() == 0 || c.Kind == learn.BinaryColumn && len(c.Levels) > 2 {
			return nil, nil, fmt.Errorf("the %s column %q cannot have %d levels", c.Kind, c.Name, len(c.Levels))
		}
		width += c.Width()
	}
	if width == 0 || t.rows()*width > maxValues/4 {
		return nil, nil, fmt.Errorf("%d rows would be coded as %d columns; keep from 1 to %d values, with fewer categories or rows", t.rows(), width, maxValues/4)
	}
	coded = mat.NewDense(t.rows(), width, nil)
	at := 0
	for _, c := range columns {
		j, err := t.find(c)
		if err != nil {
			return nil, nil, err
		}
		part, note := coded.Slice(0, t.rows(), at, at+c.Width()).(*mat.Dense), ""
		if at += c.Width(); len(c.Levels) > 0 {
			notes = append(notes, t.codeLevels(part, c, j)...)
		} else if note, err = t.codeNumbers(part, c, j); err != nil {
			return nil, nil, err
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return coded, notes, nil
}

func (t Table) codeNumbers(coded *mat.Dense, c learn.Column, j int) (note string, err error) {
	if c.Kind == learn.TimeColumn {
		days, _, err := t.Days(j, DateOrder(c.DateOrder))
		if err == nil {
			coded.SetCol(0, days)
		}
		return "", err
	}
	if problem := item(t.Problems, j); problem != "" {
		// A saved model may have learnt from a workbook's dates as the numbers that it stores.
		days, _, err := t.Days(j, "")
		if err != nil || !t.IsTime(j) || c.Kind != learn.RealColumn || !strings.EqualFold(path.Ext(t.Name), ".xlsx") {
			return "", errors.New(problem)
		}
		floats.AddConst(sheet.SerialOf1970, days)
		coded.SetCol(0, days)
		return fmt.Sprintf("%s holds dates here but was numbers, so the workbook's serial numbers were used", sheet.Quote(c.Name)), nil
	}
	for i := range t.rows() {
		v := t.Values.At(i, j)
		switch coded.Set(i, 0, v); {
		case math.IsNaN(v):
		case c.Kind == learn.CountColumn && (v < 0 || v != math.Trunc(v)):
			return "", fmt.Errorf("%s is not a count; give whole numbers from 0", t.place(i, j))
		case c.Kind == learn.BinaryColumn && v != 0 && v != 1:
			return "", fmt.Errorf("%s is neither true nor false", t.place(i, j))
		}
	}
	if unit := item(t.Units, j); unit != c.Unit && c.Kind == learn.RealColumn {
		note = fmt.Sprintf("%s is written in %s here, but was in %s; its numbers were not converted",
			sheet.Quote(c.Name), cmp.Or(unit, "no unit"), cmp.Or(c.Unit, "no unit"))
	}
	return note, nil
}

// noLevel is the level of a value that is missing or new.
const noLevel = -1

// findLevels returns the level of each of column j's values, and in order those that have none.
func (t Table) findLevels(c learn.Column, j int) (found map[string]int, unseen []string) {
	fold := matching(c.Levels)
	found, folded := map[string]int{"": noLevel}, map[string]int{}
	for k, level := range c.Levels {
		if _, taken := folded[fold(level)]; taken {
			folded[fold(level)] = noLevel
		} else {
			folded[fold(level)] = k
		}
		found[level] = k
	}
	for i := range t.rows() {
		level := t.level(i, j)
		if _, seen := found[level]; seen {
			continue
		}
		k, known := folded[fold(level)]
		if !known && item(t.Text, j) == nil && numberIn(level) != t.Values.At(i, j) { // such as 1,5 or $5
			k, known = folded[fold(plainNumber(t.Values.At(i, j))+item(t.Units, j))]
		}
		if !known || k == noLevel {
			k, unseen = noLevel, append(unseen, level)
		}
		found[level] = k
	}
	return found, unseen
}

func (t Table) codeLevels(coded *mat.Dense, c learn.Column, j int) (notes []string) {
	found, unseen := t.findLevels(c, j)
	if len(unseen) > 0 && t.IsTime(j) {
		if dates := sheet.MatchDates(c.Levels, unseen); len(dates) > 0 {
			maps.Copy(found, dates)
			unseen = slices.DeleteFunc(unseen, func(level string) bool { return found[level] != noLevel })
			last := slices.Max(slices.Collect(maps.Keys(dates)))
			notes = append(notes, fmt.Sprintf("%s has its dates in another form here, so %s was taken for %s",
				sheet.Quote(c.Name), sheet.Quote(last), sheet.Quote(c.Levels[dates[last]])))
		}
	}
	for i := range t.rows() {
		switch k, row := found[t.level(i, j)], coded.RawRowView(i); {
		case k == noLevel:
			for l := range row {
				row[l] = math.NaN()
			}
		case c.Kind != learn.CategoryColumn:
			row[0] = float64(k)
		default:
			row[k] = 1
		}
	}
	if len(unseen) > 0 {
		notes = append(notes, fmt.Sprintf("%s has new values, which are taken as unknown: %s", sheet.Quote(c.Name), sheet.Names(unseen)))
	}
	return notes
}
