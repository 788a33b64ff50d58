package data

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// This file finds the groups and the order in time that a split must respect.

const leastGroups = 10 // and as many moments, for a fifth to be worth holding out

var (
	namesAPerson = regexp.MustCompile(`^(patient|subject|participant|person|respondent|individual|animal|mouse|student|customer|user|household)([ _.]?(id|no|nr|number))?$`)
	namesACode   = regexp.MustCompile(`^(store|shop|site|school|station|sku|zip|zipcode|postcode|id)$|[ _.](id|code)$`)
	namesATime   = regexp.MustCompile(`^(t|time|timestamp|day|week|month|quarter|year|hour|period)$`)
)

// holdsCodes reports whether a column's numbers are names: they have leading zeros, or are whole and repeat under a name such as "store_id".
func (t Table) holdsCodes(j int) bool {
	if item(t.Text, j) != nil || item(t.Units, j) != "" || !t.hasNumbers(j) {
		return false
	}
	values, name := slices.DeleteFunc(mat.Col(nil, j, t.Values), math.IsNaN), t.Columns[j]
	if slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) }) {
		return false
	}
	padded := func(cell string) bool {
		return len(cell) > 2 && cell[0] == '0' && strings.Trim(cell, "0123456789") == ""
	}
	if slices.ContainsFunc(item(t.Written, j), padded) {
		return true
	}
	slices.Sort(values)
	lower, filled, levels := strings.ToLower(name), len(values), len(slices.Compact(values))
	return (namesAPerson.MatchString(lower) || namesACode.MatchString(lower) || strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "ID")) && levels > 2 && 3*levels <= 2*filled
}

// numbered returns a number for each row's value, or NaN, and how many values there are.
func (t Table) numbered(j int) (numbers []float64, levels int) {
	seen := map[string]float64{"": math.NaN()}
	for i := range t.rows() {
		level := t.level(i, j)
		if _, ok := seen[level]; !ok {
			seen[level] = float64(len(seen) - 1)
		}
		numbers = append(numbers, seen[level])
	}
	return numbers, len(seen) - 1
}

// one resolves an option that names one column. It returns −1 if that is empty or "none".
func (t Table) one(option, name string) (int, error) {
	if name == "" || strings.EqualFold(name, "none") {
		return -1, nil
	}
	found, err := t.resolve(name)
	if err == nil && len(found) != 1 {
		err = fmt.Errorf("%s takes one column, and %q names %d", option, name, len(found))
	}
	return item(found, 0), err
}

// structure fills in the selection's groups and times, from the options or else from the table.
func (c *choice) structure(s *Selection, options SelectOptions) error {
	group, errGroup := c.one("Group", options.Group)
	time, errTime := c.one("Time", options.Time)
	if err := cmp.Or(errGroup, errTime); err != nil {
		return err
	}
	if options.Time == "" && group < 0 {
		time = c.findTime()
	}
	if options.Group == "" && (options.Time == "" || time < 0) {
		group = c.findGroup()
	}
	if group >= 0 {
		var levels int
		if s.Pairs.Groups, levels = c.numbered(group); levels < 2 {
			return fmt.Errorf("%s has fewer than two values, so it cannot split the rows into groups", sheet.Quote(c.label(group)))
		}
	}
	if time >= 0 {
		var err error
		if s.Pairs.Times, err = c.moments(time); err != nil {
			return err
		}
	}
	if options.Group+options.Time == "" && group >= 0 && time >= 0 {
		// Where the same groups go on through time, as shops do, their future is what is asked for. Otherwise it is new groups.
		if namesAPerson.MatchString(strings.ToLower(c.Columns[group])) || !lastThroughout(s.Pairs.Groups, s.Pairs.Times) {
			s.Pairs.Times, time = nil, -1
		} else {
			s.Pairs.Groups, group = nil, -1
		}
	}
	if group >= 0 {
		if s.Group = c.label(group); options.Group == "" {
			c.note("the rows come in groups by %s, which no split will part; set Group to none if new rows will be of the same groups", sheet.Quote(s.Group))
		}
	}
	if time >= 0 {
		if s.Time = c.label(time); options.Time == "" {
			c.note("%s puts the rows in time order, so the latest are the ones held out; set Time to none if that order means nothing", sheet.Quote(s.Time))
		}
	}
	return nil
}

func (t Table) moments(j int) (days []float64, err error) {
	if t.IsTime(j) {
		days, _, err = t.Days(j, "")
		return days, err
	} else if !t.hasNumbers(j) || item(t.Problems, j) != "" {
		return nil, fmt.Errorf("%s holds neither dates nor numbers, so it cannot put the rows in time order", sheet.Quote(t.label(j)))
	}
	return mat.Col(nil, j, t.Values), nil
}

// findTime returns the column of dates that is most nearly in order, or else a number such as "year" that rises down the table.
func (c *choice) findTime() (best int) {
	best, top := -1, 0.0
	for j, name := range c.Columns {
		dated := c.times[j]
		if slices.Contains(c.y, j) || !dated && !namesATime.MatchString(strings.ToLower(name)) {
			continue
		}
		days, err := c.moments(j)
		days = slices.DeleteFunc(days, math.IsNaN)
		if err != nil || len(slices.Compact(slices.Sorted(slices.Values(days)))) < leastGroups || (dated && floats.Min(days) >= 0 && floats.Max(days) < 1) {
			continue // The last are times of day.
		}
		rises, falls := 0.0, 0.0
		for i := 1; i < len(days); i++ {
			if days[i] > days[i-1] {
				rises++
			} else if days[i] < days[i-1] {
				falls++
			}
		}
		if order := max(rises, falls) / (rises + falls); order > top && (dated || falls == 0) {
			best, top = j, order
		}
	}
	return best
}

// findGroup returns the column, with the fewest values, whose rows belong together: it names a person, or its values are words
// or codes that come in runs or that fix an input. Plain numbers must do both.
func (c *choice) findGroup() (best int) {
	best, fewest := -1, math.MaxInt
	for j, name := range c.Columns {
		named := c.isCategory(j) || c.holdsCodes(j)
		if slices.Contains(c.y, j) || c.times[j] || !named && 3*countRuns(mat.Col(nil, j, c.Values)) > 2*c.rows() {
			continue
		}
		groups, levels := c.numbered(j)
		if levels < 2*leastGroups || 3*levels > 2*c.rows() || levels >= fewest {
			continue
		}
		inRuns, fixes := 10*countRuns(groups) <= 11*levels, slices.ContainsFunc(c.x, func(k int) bool { return k != j && c.isFixedBy(k, groups, levels) })
		if namesAPerson.MatchString(strings.ToLower(name)) || (inRuns && fixes) || (named && (inRuns || fixes)) {
			best, fewest = j, levels
		}
	}
	return best
}

func countRuns(values []float64) (runs int) {
	for i, v := range values {
		if i == 0 || v != values[i-1] {
			runs++
		}
	}
	return runs
}

// isFixedBy reports whether a column has one value within each group, and several among the groups of more than one row.
func (t Table) isFixedBy(j int, groups []float64, levels int) bool {
	first, repeated := make([]string, levels), map[string]bool{}
	for i, g := range groups {
		switch cell := t.level(i, j); {
		case math.IsNaN(g) || cell == "":
		case first[int(g)] == "":
			first[int(g)] = cell
		case first[int(g)] != cell:
			return false
		default:
			repeated[cell] = true
		}
	}
	return len(repeated) > 1
}

// lastThroughout reports whether most groups span over half of all the time.
func lastThroughout(groups, times []float64) bool {
	spans, whole := map[float64][2]float64{}, [2]float64{math.Inf(1), math.Inf(-1)}
	for i, t := range times {
		if math.IsNaN(t + groups[i]) {
			continue
		}
		span, ok := spans[groups[i]]
		if !ok {
			span = [2]float64{t, t}
		}
		spans[groups[i]], whole = [2]float64{min(span[0], t), max(span[1], t)}, [2]float64{min(whole[0], t), max(whole[1], t)}
	}
	long := 0
	for _, span := range spans {
		if 2*(span[1]-span[0]) > whole[1]-whole[0] {
			long++
		}
	}
	return 2*long > len(spans)
}
