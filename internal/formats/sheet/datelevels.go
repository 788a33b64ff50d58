package sheet

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// SerialOf1970 is a spreadsheet's number for 1970-01-01.
const SerialOf1970 = 25_569

// shownLayouts are those that a workbook may show, but that are too ambiguous to read elsewhere. The first has no date.
var shownLayouts = []string{"", "2.1.06", "1.2.06", "1.2.2006", "06/1/2", "06.1.2"}

// A dateView is one way in which levels may show a moment. Each function gives a key, or "" if it cannot read the text.
type dateView struct{ ofLevel, ofCell func(text string) string }

// MatchDates returns the level that shows each cell's moment, for those cells that have one. The cells are as FormatTime and
// FormatClock write them. The levels may be as a spreadsheet shows or stores them, such as 1/31/24, Jan-24, 9:30 AM or 45322,
// which is how earlier releases saved a workbook's dates.
//
// Of the views that read the most levels, the one that finds the most cells is taken. Where several do, and they
// disagree on a cell, it gets no level.
func MatchDates(levels, cells []string) (matches map[string]int) {
	var best [2]int
	for _, view := range dateViews(levels) {
		byKey, found := map[string]int{}, map[string]int{}
		for k, level := range levels {
			byKey[view.ofLevel(level)] = k
		}
		delete(byKey, "")
		for _, cell := range cells {
			if k, ok := byKey[view.ofCell(cell)]; ok {
				found[cell] = k
			}
		}
		switch merit := [2]int{len(byKey), len(found)}; slices.Compare(merit[:], best[:]) {
		case 1:
			best, matches = merit, found
		case 0:
			maps.DeleteFunc(matches, func(cell string, k int) bool {
				other, ok := found[cell]
				return !ok || other != k
			})
		}
	}
	return matches
}

// dateViews has one for serial numbers, and one for each layout of a date with each clock that the levels may have.
func dateViews(levels []string) []dateView {
	seconds := func(days float64) float64 { return math.Round(1000*secondsInDay*max(days, 0)) / 1000 }
	key := func(date string, clock float64) string { return date + " " + strconv.FormatFloat(clock, 'f', 0, 64) }
	views := []dateView{{func(level string) string {
		serial, err := strconv.ParseFloat(level, 64)
		if err != nil {
			return ""
		}
		return key("", seconds(serial))
	}, func(cell string) string {
		date, clock := cutClock(cell)
		if date == "" {
			return key("", seconds(clock))
		}
		return key("", seconds(parseDate(date, []string{time.DateOnly})+SerialOf1970+max(clock, 0)))
	}}}

	// A clock has the seconds that its last digit seems to count, when it is read as hours and minutes, and those that it does.
	type clock struct{ shown, unit float64 }
	colons := 0
	for _, level := range levels {
		colons = max(colons, min(strings.Count(level, ":"), 2))
	}
	never := math.Inf(1)
	clocks := [][]clock{{{never, never}}, {{60, 60}, {60, 1}}, {{1, 1}}}[colons] // none; h:mm or mm:ss; h:mm:ss
	for _, layout := range slices.Concat(shownLayouts, plainLayouts, yearlessLayouts, slices.Concat(orderedLayouts[:]...)) {
		for _, c := range clocks {
			views = append(views, dateView{func(level string) string {
				date, clock := cutClock(level)
				day, err := time.Parse(layout, spellDate(date))
				if err != nil || math.IsNaN(clock) {
					return ""
				}
				return key(day.Format(layout), math.Floor(seconds(clock)/c.shown))
			}, func(cell string) string {
				date, clock := cutClock(cell)
				day, err := time.Parse(time.DateOnly, date)
				if err != nil && date+layout != "" {
					return ""
				}
				return key(day.Format(layout), math.Floor(seconds(clock)/c.unit))
			}})
		}
	}
	return views
}
