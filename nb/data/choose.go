package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/learn"
)

// A choice is the columns that a selection takes, with notes on whatever the user did not state.
type choice struct {
	Table
	x, y, categories, counts []int
	codes                    []int  // columns whose numbers are names
	times                    []bool // for each column, whether it is taken for dates
	supports                 map[int]learn.Support
	notes                    []string
}

func (c *choice) note(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

func (t Table) choose(options SelectOptions) (*choice, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	c := &choice{Table: t}
	var errs [5]error
	c.x, errs[0] = t.resolve(options.X)
	c.y, errs[1] = t.resolve(options.Y)
	c.categories, errs[2] = t.resolve(options.Categories)
	c.counts, errs[3] = t.resolve(options.Counts)
	c.supports, errs[4] = t.supportsIn(options.Supports)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	for j := range t.Columns {
		_, hasSupport := c.supports[j]
		stated := hasSupport || slices.Contains(c.y, j) || slices.Contains(c.categories, j) || slices.Contains(c.counts, j)
		if c.times = append(c.times, !stated && t.IsTime(j)); !stated && !c.times[j] && t.holdsCodes(j) {
			c.codes = append(c.codes, j)
		}
	}
	c.noteNumberedNames(options.X + "," + options.Y)
	c.fillDefaults()
	seen := map[int]bool{}
	for _, j := range slices.Concat(c.x, c.y) {
		if seen[j] {
			return nil, fmt.Errorf("column %q is chosen twice; use it once, in x or in y", t.label(j))
		}
		if err := c.checkColumn(j); err != nil {
			return nil, err
		}
		seen[j] = true
	}
	if len(c.x) == 0 || len(c.y) == 0 {
		return nil, errors.New(strings.Join(append([]string{
			"x and y each need a column, and the columns are " + sheet.Names(t.Columns),
		}, c.notes...), "; "))
	}
	return c, nil
}

// noteNumberedNames tells when a header such as 0,1,2 makes a number mean a name, not a position.
func (c *choice) noteNumberedNames(list string) {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if j, position := slices.Index(c.Columns, name), c.positions(name); j >= 0 && position != nil && position[0] != j {
			c.note("%q was taken as the name of column %d, not as a position", name, j+1)
		}
	}
}

func (c *choice) fillDefaults() {
	var spare []int
	for j := range c.Columns {
		if !slices.Contains(c.x, j) && !slices.Contains(c.y, j) {
			spare = append(spare, j)
		}
	}
	if c.y == nil {
		for at, j := range slices.Backward(spare) {
			// A last column in mixed units is surely meant, so it is better refused than passed over.
			if (c.hasNumbers(j) || item(c.Units, j) != "") && !c.namesRows(j) && !c.times[j] && !slices.Contains(c.codes, j) {
				c.y, spare = []int{j}, slices.Delete(spare, at, at+1)
				c.note("y is %s, the last column of numbers or booleans", sheet.Quote(c.label(j)))
				break
			}
		}
	}
	if c.x != nil {
		return
	}
	var names, leftOut []string
	for _, j := range spare {
		if why := c.whyNotInput(j, len(spare) == 1); why != "" {
			leftOut = append(leftOut, fmt.Sprintf("%s (%s)", sheet.Quote(c.label(j)), why))
			continue
		}
		c.x, names = append(c.x, j), append(names, c.label(j))
		if len(spare) > 1 && c.rows() >= 10 && c.countsRows(j) {
			c.note("%s counts the rows, and is in x; list the inputs to leave it out", sheet.Quote(c.label(j)))
		}
	}
	if len(names) > 0 {
		c.note("x is %s", sheet.Names(names))
	}
	if len(leftOut) > 0 {
		c.note("left out: %s", sheet.List(leftOut))
	}
}

// whyNotInput returns why the default choice leaves a column out, or "".
func (c *choice) whyNotInput(j int, only bool) string {
	switch {
	case slices.Contains(c.categories, j):
		return ""
	case c.times[j]:
		if _, _, err := c.Days(j, ""); err != nil {
			return err.Error()
		}
		return ""
	case item(c.Text, j) == nil && !c.hasNumbers(j):
		return cmp.Or(item(c.Problems, j), "it has no values")
	case c.namesRows(j) || !only && c.isIdentifier(j):
		if c.Columns[j] == "" {
			return "it has no name, like a column of row names"
		}
		return "it names or numbers the rows"
	case !c.isCategory(j):
		return ""
	}
	text := c.asCategories(j)
	switch levels := len(text.levels); {
	case text.problem != "" && !slices.Contains(c.codes, j):
		return text.problem
	case 2*text.filled < c.rows():
		return "it is text, and mostly empty"
	case levels == 1:
		return "it is the same text throughout"
	case levels == text.filled || levels > max(10, 2*text.filled/3):
		return fmt.Sprintf("its %d different values are too many for categories", levels)
	}
	return ""
}

// namesRows recognises the names that pandas and R give to a column of row names.
func (t Table) namesRows(j int) bool {
	name := foldName(t.Columns[j])
	return slices.Contains([]string{"", "rownames", "row.names", "rowname", "...1"}, name) ||
		strings.HasPrefix(name, "unnamed:") || strings.HasPrefix(name, "__index_level_") ||
		len(t.Columns) > 2 && t.isIdentifier(j) && t.countsRows(j)
}

// isIdentifier recognises a column such as "id" or "PassengerId", with a whole number for each row.
func (t Table) isIdentifier(j int) bool {
	name := t.Columns[j]
	lower := strings.ToLower(name)
	called := slices.Contains([]string{"id", "index", "idx", "row", "no", "no.", "nr", "nr.", "obs", "#"}, lower) ||
		slices.ContainsFunc([]string{"_id", " id", ".id"}, func(end string) bool { return strings.HasSuffix(lower, end) }) ||
		strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "ID") && name != strings.ToUpper(name)
	if !called {
		return false
	}
	values := mat.Col(nil, j, t.Values)
	slices.Sort(values)
	return !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) }) && len(slices.Compact(values)) == t.rows()
}

func (t Table) countsRows(j int) bool {
	values := mat.Col(nil, j, t.Values)
	for i, v := range values {
		if v != values[0]+float64(i) {
			return false
		}
	}
	return values[0] == 0 || values[0] == 1
}

func (t Table) hasNumbers(j int) bool {
	return floats.Count(math.IsNaN, mat.Col(nil, j, t.Values)) < t.rows()
}

func (c *choice) isCategory(j int) bool {
	return slices.Contains(c.categories, j) || slices.Contains(c.codes, j) || item(c.Text, j) != nil && !c.hasNumbers(j) && !c.times[j]
}

func (c *choice) checkColumn(j int) error {
	problem, column := item(c.Problems, j), fmt.Sprintf("column %d (%s)", j+1, c.label(j))
	var text categories
	if _, stated := c.supports[j]; stated && (item(c.Text, j) != nil || c.isCategory(j) || slices.Contains(c.counts, j)) {
		return fmt.Errorf("%s is in Supports, which is for real numbers: leave it out there", column)
	} else if c.times[j] {
		_, _, err := c.Days(j, "")
		return err
	} else if c.isCategory(j) {
		text = c.asCategories(j)
	} else if problem != "" {
		return errors.New(problem)
	}
	switch forced := slices.Contains(c.categories, j) || slices.Contains(c.codes, j); {
	case c.isCategory(j) && slices.Contains(c.counts, j):
		return fmt.Errorf("%s is a category, so it cannot be in Counts", column)
	case text.filled == 0 && !c.hasNumbers(j):
		return fmt.Errorf("%s has no values; leave it out", column)
	case !forced && text.problem != "":
		return fmt.Errorf("%s; if the column holds categories, list it in Categories", problem)
	case !forced && len(text.levels) > maxLevels && slices.Contains(c.y, j):
		return fmt.Errorf("%s has %d different values; leave it out, or list it in Categories", column, len(text.levels))
	}
	return nil
}
