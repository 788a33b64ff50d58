package sheet

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A layout is what the first rows say of the table.
type layout struct {
	numeric []bool // the columns that hold numbers
	units   []bool // the columns whose numbers have units
	width   int    // the commonest among rows with numbers, or among all if none has any
}

func layoutOf(rows []row) layout {
	withNumbers := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return !slices.ContainsFunc(r.cells, func(cell string) bool { return kindOf(cell) == numeric })
	})
	if len(withNumbers) > 0 {
		rows = withNumbers
	}
	var l layout
	widths, widest := map[int]int{}, 0
	for _, r := range rows {
		if widths[r.width()]++; widths[r.width()] >= widths[l.width] {
			l.width = r.width()
		}
		widest = max(widest, r.width())
	}
	for j := range widest {
		votes, unitVotes := 0, 0
		for _, r := range rows {
			if n := readNumber(r.cell(j)); n.ok() && n.unit != "" {
				votes, unitVotes = votes+2, unitVotes+1
			} else if n.ok() {
				votes, unitVotes = votes+2, unitVotes-1
			} else if kindOf(r.cell(j)) == words {
				votes--
			}
		}
		l.numeric, l.units = append(l.numeric, votes > 0), append(l.units, unitVotes > 0)
	}
	return l
}

// kind takes "10m" above a column of bare numbers for a name.
func (l layout) kind(r row, j int) kind {
	if j < len(l.units) && !l.units[j] && readNumber(r.cell(j)).unit != "" {
		return words
	}
	return kindOf(r.cell(j))
}

// count returns how many of a row's cells in the numeric columns are numbers, and how many words.
func (l layout) count(r row) (numbers, others int) {
	for j, is := range l.numeric {
		if kind := l.kind(r, j); is && kind == numeric {
			numbers++
		} else if is && kind == words {
			others++
		}
	}
	return numbers, others
}

// findHeader returns the header's place among the rows, or −1, and whether it could be a case.
//
// It is the row with the most different names above the first full row of numbers. Titles and group
// names fill fewer cells; units fill as many, but come on the next line.
func (l layout) findHeader(rows []row) (header int, ambiguous bool) {
	if !slices.Contains(l.numeric, true) {
		return slices.IndexFunc(rows, func(r row) bool { return r.width() >= l.width }), true
	}
	header, most := -1, 0
	for i, r := range rows {
		numbers, others := l.count(r)
		if numbers > others && r.width() >= l.width {
			onlyTitles := header < 0 || 2*most <= l.width && most < l.width-1
			if onlyTitles && l.namesColumns(r, rows[i+1:]) {
				return i, true
			}
			break
		}
		names := map[string]bool{}
		for j, cell := range r.cells {
			if cell != "" && l.kind(r, j) != numeric {
				names[cell] = true
			}
		}
		if isComment(r) && r.width() < l.width || numbers > others || strings.HasSuffix(r.cells[0], ":") {
			continue
		}
		apart := header >= 0 && r.line > rows[header].line+1
		if (len(names) > most || len(names) == most && apart) && (others > 0 || numbers == 0) {
			header, most = i, len(names)
		}
	}
	return header, false
}

// namesColumns reports whether a row that is mostly numbers is unlike the rows below it, in the way
// of a header: years, doses, wavelengths, or the positions that pandas writes for unnamed columns.
func (l layout) namesColumns(r row, below []row) bool {
	if len(below) == 0 {
		return false
	}
	var values, middles []float64
	var named, labels, fractions, outside, unlike, yearsBelow int // counts of columns
	for j, is := range l.numeric {
		c := summarise(below, j)
		switch kind := l.kind(r, j); {
		case is && kind == words && c.words == 0 && isName(r.cell(j)):
			named++
		case !is && kind == words:
			labels += count(isOddLabel(r.cell(j), below, j))
		case is && kind == numeric:
			v := valueOf(r.cell(j))
			beyond := max(c.low-v, v-c.high)
			values = append(values, v)
			fractions += count(c.fractions > 0 && v == math.Trunc(v))
			outside += count(beyond > 0)
			unlike += count(beyond > 3*(c.high-c.low) && len(below) >= 3 || isRounder(r.cell(j), below, j))
			middles = append(middles, (c.low+c.high)/2)
			yearsBelow += count(isYear(c.low) && isYear(c.high) && c.fractions == 0)
		}
	}
	n, steps := len(values), make([]float64, len(values)-1)
	for i := range steps {
		steps[i] = values[i+1] - values[i]
	}
	ordered := n == 1 || slices.Min(steps) > 0 || slices.Max(steps) < 0
	even := n >= 3 && ordered && slices.Min(steps) == slices.Max(steps)
	years := ordered && !slices.ContainsFunc(values, func(v float64) bool { return !isYear(v) })
	switch {
	case isPositions(r):
		return r.cells[0] == "" || n < r.width() || fractions > 0 || outside == n && n >= 3
	case named > 0:
		return ordered
	case years:
		return yearsBelow == 0 || even && yearsBelow < n
	}
	// Any one sign may be chance, and order is none if the columns are in that order anyway.
	series, mostUnlike := n >= 3 && ordered, 2*unlike > n
	if values[0] > values[n-1] {
		slices.Reverse(middles)
	}
	return series && mostUnlike || labels > 0 && (mostUnlike || series && !slices.IsSorted(middles))
}

// fewestRows is how many cells of a column show how it is written.
const fewestRows = 5

// isRounder reports whether nearly all the numbers below have more decimals than the cell.
func isRounder(cell string, below []row, j int) bool {
	decimals := func(cell string) int {
		if mark := strings.LastIndexAny(cell, ".,"); mark >= 0 {
			return len(cell) - 1 - mark
		}
		return 0
	}
	var numbers, asRound int
	for _, r := range below {
		if kindOf(r.cell(j)) == numeric {
			numbers, asRound = numbers+1, asRound+count(decimals(r.cell(j)) <= decimals(cell))
		}
	}
	return numbers >= fewestRows && 20*asRound <= numbers
}

// isOddLabel tells "sample" above S1, S2, S3, and "group" above labels that repeat.
func isOddLabel(cell string, below []row, j int) bool {
	labels, numbered := map[string]bool{}, 0
	for _, r := range below {
		labels[r.cell(j)] = true
		numbered += count(strings.ContainsFunc(r.cell(j), isDigit))
	}
	return len(below) >= fewestRows && !labels[cell] && !strings.ContainsFunc(cell, isDigit) && (numbered == len(below) || 5*len(labels) <= len(below))
}

type summary struct {
	low, high        float64
	fractions, words int
}

func summarise(rows []row, j int) summary {
	s := summary{low: math.Inf(1), high: math.Inf(-1)}
	for _, r := range rows {
		if v := valueOf(r.cell(j)); !math.IsNaN(v) {
			s.low, s.high = min(s.low, v), max(s.high, v)
			s.fractions += count(strings.ContainsAny(r.cell(j), ".,"))
		} else {
			s.words += count(kindOf(r.cell(j)) == words)
		}
	}
	return s
}

// valueOf reads a cell before its column's decimal mark is known.
func valueOf(cell string) float64 {
	n := readNumber(cell)
	if math.IsNaN(n.point) {
		return n.comma
	}
	return n.point
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

func isYear(v float64) bool { return v == math.Trunc(v) && 1800 <= v && v <= 2100 }

// isName tells a name from a bad value, such as "<0.1" or "inf".
func isName(cell string) bool {
	_, err := strconv.ParseFloat(cell, 64)
	return err != nil && strings.IndexFunc(cell, unicode.IsLetter) == 0
}

// isPositions recognises "0,1,2" and ",0,1".
func isPositions(r row) bool {
	cells := r.cells[:r.width()]
	if cells[0] == "" {
		cells = cells[1:]
	}
	for j, cell := range cells {
		if cell != strconv.Itoa(j) {
			return false
		}
	}
	return r.width() > 1
}
