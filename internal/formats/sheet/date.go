package sheet

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
)

// The orders in which a date such as 01/02/03 may be meant.
const (
	DayFirst   = "day first"
	MonthFirst = "month first"
	YearFirst  = "year first"
)

const secondsInDay = 24 * 60 * 60

var (
	orders = [...]string{DayFirst, MonthFirst, YearFirst}
	// orderedLayouts mean another date in each of the orders.
	orderedLayouts = [len(orders)][]string{
		{"2/1/2006", "2-1-2006", "2/1/06", "2-1-06"},
		{"1/2/2006", "1-2-2006", "1/2/06", "1-2-06"},
		{"06-01-02"},
	}
	// plainLayouts have one meaning. Those with a month's name follow spellDate.
	plainLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "02.01.06",
		"2 Jan 2006", "Jan 2 2006", "2006 Jan 2", "2 Jan 06", "Jan 2 06", "Jan 2006", "2006 Jan", "Jan 06",
	}
	// doubtfulLayouts also fit some numbers and labels, such as the season 2010-11.
	doubtfulLayouts = []string{"20060102", "2006-01", "2006/01", "1/2006"}
	yearlessLayouts = []string{"2 Jan", "Jan 2"}
)

type datePatterns struct{ clock, token *regexp.Regexp }

var patterns = sync.OnceValue(func() datePatterns {
	return datePatterns{
		clock: regexp.MustCompile(`(?i)^(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?(?: utc)?$`),
		token: regexp.MustCompile(`\d+(?:st|nd|rd|th)?|\pL+`),
	}
})

// A date is what a cell may mean, in days since 1970 for each of the orders: NaN where it cannot be
// read that way.
type date struct {
	days               [len(orders)]float64
	doubtful, yearless bool
}

func (d date) ok() bool {
	return slices.ContainsFunc(d.days[:], func(v float64) bool { return !math.IsNaN(v) })
}

func readDate(cell string) (d date) {
	cell, clock := cutClock(strings.Map(plainRune, cell))
	cell = spellDate(cell)
	plain := parseDate(cell, plainLayouts)
	if cell == "" && !math.IsInf(clock, -1) {
		plain = 0
	}
	if math.IsNaN(plain) {
		if v := parseDate(cell, doubtfulLayouts); isYear(math.Floor(1970 + v/365.25)) {
			plain, d.doubtful = v, true
		}
	}
	for k, layouts := range orderedLayouts {
		if d.days[k] = plain; math.IsNaN(plain) {
			d.days[k] = parseDate(cell, layouts)
		}
		if !math.IsInf(clock, -1) {
			d.days[k] += clock
		}
	}
	d.yearless = !d.ok() && slices.ContainsFunc(yearlessLayouts, func(layout string) bool {
		_, err := time.Parse(layout, cell)
		return err == nil
	})
	return d
}

func parseDate(text string, layouts []string) float64 {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return float64(t.Unix()) / secondsInDay
		}
	}
	return math.NaN()
}

// cutClock takes the time of day from a cell's end, as a share of a day in UTC. That is −Inf if
// there is none, and NaN if it cannot be read.
func cutClock(cell string) (rest string, days float64) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, math.Inf(-1)
	}
	rest = strings.TrimRightFunc(cell[:colon], isDigit)
	m := patterns().clock.FindStringSubmatch(cell[len(rest):])
	if m == nil {
		return cell, math.NaN()
	}
	part := func(k int) float64 {
		v, _ := strconv.ParseFloat(strings.Replace(m[k], ",", ".", 1), 64) // 0 if it is absent
		return v
	}
	hours, offset := part(1), 60*part(6)+part(7)
	if m[4] != "" {
		hours = math.Mod(hours, 12) + float64(12*count(strings.EqualFold(m[4], "p")))
	}
	if m[5] == "-" {
		offset = -offset
	}
	if part(2) >= 60 || part(3) >= 61 || rest != "" && hours > 24 {
		return cell, math.NaN()
	}
	return strings.TrimRight(strings.TrimSuffix(rest, " at "), " T,_"), (3600*hours + 60*(part(2)-offset) + part(3)) / secondsInDay
}

var dateMarks = strings.NewReplacer("年", "-", "月", "-", "日", "", ". ", ".", "-Q1", "-1-1", "-Q2", "-4-1", "-Q3", "-7-1", "-Q4", "-10-1",
	"Q1", "-1-1", "Q2", "-4-1", "Q3", "-7-1", "Q4", "-10-1")

// spellDate brings "Monday, May 6th, 2024" to "may 6 2024", and "2024年5月6日" to "2024-5-6".
func spellDate(cell string) string {
	if marked := dateMarks.Replace(cell); strings.Trim(marked, "0123456789-/.") == "" {
		if strings.HasSuffix(cell, "月") {
			return marked + "1"
		}
		return marked
	}
	var tokens []string
	for _, token := range patterns().token.FindAllString(strings.ToLower(cell), -1) {
		starts := func(names string) bool { return len(token) >= 3 && strings.Contains(names, " "+token) }
		switch {
		case isDigit(rune(token[0])):
			tokens = append(tokens, strings.TrimRight(token, "stndrh"))
		case starts(" january february march april may june july august september october november december"):
			tokens = append(tokens, token[:3])
		case token != "of" && !starts(" monday tuesday wednesday thursday friday saturday sunday"):
			return cell
		}
	}
	spelt := strings.Join(tokens, " ")
	if strings.ContainsFunc(spelt, unicode.IsLetter) {
		return spelt
	}
	return cell[max(strings.IndexFunc(cell, isDigit), 0):] // without its weekday
}

// AreDates reports whether a column holds dates or times, judging by its first cells that have a value.
func AreDates(rows int, cell func(i int) string) bool {
	var filled, dates, doubtful int
	for i := 0; i < rows && filled < sampleRows; i++ {
		if text := cell(i); !isBlankDate(text) {
			d := readDate(text)
			filled, dates, doubtful = filled+1, dates+count(d.ok() || d.yearless), doubtful+count(d.doubtful)
		}
	}
	return dates > 0 && dates == filled || 2*(dates-doubtful) > filled
}

func isBlankDate(cell string) bool { return kindOf(cell) == missing }

// ReadDates returns a column's days since 1970, with NaN where one is missing, and the order that
// the column shows, if it needs one. usual is the order to take if several fit, or "". at names a
// row's cell in an error.
func ReadDates(rows int, cell func(i int) string, usual string, at func(i int) string) (days []float64, order string, err error) {
	var byOrder [len(orders)][]float64
	var misfit [len(orders)]int // the first row, from 1, that cannot be read in that order
	known := map[string]date{}
	for i := range rows {
		text := cell(i)
		d, seen := known[text]
		if !seen {
			d = readDate(text)
			known[text] = d
		}
		switch {
		case d.yearless:
			return nil, "", fmt.Errorf("%s has no year; write dates as 2024-01-31", at(i))
		case !d.ok() && !isBlankDate(text):
			return nil, "", fmt.Errorf("%s is not a date or a time; write it as 2024-01-31 or 2024-01-31 09:30, or leave the cell empty", at(i))
		}
		for k, v := range d.days {
			if byOrder[k] = append(byOrder[k], v); math.IsNaN(v) && d.ok() {
				first(&misfit[k], i)
			}
		}
	}
	if k := slices.Index(orders[:], usual); k >= 0 && misfit[k] == 0 {
		return byOrder[k], usual, nil
	}
	best := slices.Index(misfit[:], 0)
	if best < 0 {
		return nil, "", fmt.Errorf("%s and %s have the day and month in different orders; write dates as 2024-01-31", at(misfit[0]-1), at(misfit[1]-1))
	}
	for k := best + 1; k < len(orders); k++ {
		for i := 0; i < rows && misfit[k] == 0; i++ {
			if v := byOrder[k][i]; v != byOrder[best][i] && !math.IsNaN(v) {
				return nil, "", fmt.Errorf("%s may have the %s or the %s, and no other cell settles it; write dates as 2024-01-31", at(i), orders[best], orders[k])
			}
		}
	}
	if slices.Contains(misfit[best+1:], 0) {
		return byOrder[best], "", nil
	}
	return byOrder[best], orders[best], nil
}

// FormatTime writes a moment that a file stores as a number in the form that ReadDates reads.
func FormatTime(t time.Time) string {
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
}

// FormatClock does so for a time of day or a duration.
func FormatClock(d time.Duration) string {
	return fmt.Sprintf("%02d", int(d.Hours())) + time.Time{}.Add(d).Format(":04:05.999999999")
}
