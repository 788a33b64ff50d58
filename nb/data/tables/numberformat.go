package tables

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// A numberFormat is what a cell's format says that its number means.
type numberFormat struct {
	date, clock, percent bool
	digits               int // to which a code is filled with zeros, as in 007
}

type styles struct {
	Custom []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Cells []struct {
		Format int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

func (s styles) formats() map[string]numberFormat {
	byID := map[int]numberFormat{}
	// The built-in formats, with those of East Asia and Thailand.
	for code, spans := range map[string][][2]int{
		"0%": {{9, 10}, {67, 68}},
		"d":  {{14, 17}, {22, 22}, {27, 31}, {36, 36}, {50, 58}, {71, 74}, {77, 77}, {81, 81}},
		"h":  {{18, 21}, {32, 35}, {45, 47}, {75, 76}, {78, 80}},
	} {
		for _, span := range spans {
			for id := span[0]; id <= span[1]; id++ {
				byID[id] = parseFormat(code)
			}
		}
	}
	for _, custom := range s.Custom {
		byID[custom.ID] = parseFormat(custom.Code)
	}
	formats := map[string]numberFormat{}
	for i, style := range s.Cells {
		formats[strconv.Itoa(i)] = byID[style.Format]
	}
	formats[""] = formats["0"]
	return formats
}

// decoration is a format's literal text, padding, colour and locale, its fraction of a second, and its
// sections for other than positive numbers. Brackets around elapsed time, as in [h], stay.
var decoration = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|\.0+|;.*`)

func parseFormat(code string) numberFormat {
	if strings.Trim(code, "0") == "" {
		return numberFormat{digits: len(code)}
	}
	code = decoration.ReplaceAllString(strings.ToLower(code), "")
	if strings.ContainsAny(code, "0#?") || !strings.ContainsAny(code, "ymdhs") {
		return numberFormat{percent: strings.Contains(code, "%")}
	}
	clock := !strings.ContainsAny(code, "yd") && strings.ContainsAny(code, "hs[")
	return numberFormat{date: !clock, clock: clock}
}

// text gives a stored number as a CSV file of the sheet would have it, but with all its digits.
func (f numberFormat) text(stored string, from1904 bool) string {
	const (
		lastDay    = 2_958_465 // 9999-12-31
		longestRun = 10_000    // a clock that shows more days than this hides a date
		day        = 24 * time.Hour
	)
	v, err := strconv.ParseFloat(stored, 64)
	switch timed := (f.date || f.clock) && 0 <= v && v <= lastDay; {
	case err != nil:
		return stored
	case timed && (v < 1 || f.clock && v < longestRun):
		return sheet.FormatClock(time.Duration(v * float64(day)).Round(time.Millisecond))
	case timed:
		start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if from1904 {
			start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		} else if v < 60 { // Excel counts a 29 February 1900
			v++
		}
		days, part := math.Modf(v)
		return sheet.FormatTime(start.AddDate(0, 0, int(days)).Add(time.Duration(part * float64(day)).Round(time.Millisecond)))
	case f.percent:
		return strconv.FormatFloat(100*v, 'g', 15, 64) + "%"
	case strings.Trim(stored, "0123456789") == "":
		return fmt.Sprintf("%0*s", f.digits, stored)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
