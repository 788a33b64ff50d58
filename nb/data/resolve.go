package data

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// resolve finds the columns in a list. It tries the longest run of items first, since a name
// may itself contain commas.
func (t Table) resolve(list string) (columns []int, err error) {
	const mostCommas = 4
	byName := map[string][]int{}
	for j, name := range t.Columns {
		byName[foldName(name)] = append(byName[foldName(name)], j)
	}
	items := slices.DeleteFunc(strings.Split(list, ","), func(item string) bool { return strings.TrimSpace(item) == "" })
	for len(items) > 0 {
		n := min(len(items), mostCommas+1)
		for n > 1 && byName[foldName(strings.Join(items[:n], ","))] == nil {
			n--
		}
		name := strings.TrimSpace(strings.Join(items[:n], ","))
		items = items[n:]
		found := byName[foldName(name)]
		if len(found) > 1 { // "T" and "t" may both be there
			exact := slices.DeleteFunc(slices.Clone(found), func(j int) bool { return t.Columns[j] != name })
			if len(exact) != 1 {
				return nil, fmt.Errorf("columns %d and %d are both called %q; give the position instead", found[0]+1, found[1]+1, name)
			}
			found = exact
		}
		if found == nil {
			found = t.array(name)
		}
		if found == nil {
			if found = t.positions(name); found == nil {
				return nil, fmt.Errorf("no column is called %q; give positions from 1 to %d, or some of %s", name, len(t.Columns), sheet.Names(t.Columns))
			}
		}
		columns = append(columns, found...)
	}
	return columns, nil
}

// array returns the columns X[0], X[1] and so on, given X or, if it has none of its own, x.
func (t Table) array(name string) (columns []int) {
	same := strings.EqualFold
	if slices.Contains(t.Columns, name+"[0]") {
		same = func(a, b string) bool { return a == b }
	}
	for j, column := range t.Columns {
		if same(column, fmt.Sprintf("%s[%d]", name, len(columns))) {
			columns = append(columns, j)
		}
	}
	return columns
}

// positions reads "3" or "2-5".
func (t Table) positions(item string) (columns []int) {
	low, high, isRange := strings.Cut(item, "-")
	if !isRange {
		high = low
	}
	from, errFrom := strconv.Atoi(strings.TrimSpace(low))
	to, errTo := strconv.Atoi(strings.TrimSpace(high))
	if errFrom != nil || errTo != nil || from < 1 || to > len(t.Columns) {
		return nil
	}
	for j := from; j <= to; j++ {
		columns = append(columns, j-1)
	}
	return columns
}

func foldName(name string) string {
	name = strings.Join(strings.Fields(norm.NFKC.String(name)), "")
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(name)), "ß", "ss")
}
