package sheet

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind int

const (
	missing kind = iota
	numeric
	words
)

func kindOf(cell string) kind {
	if readNumber(cell).ok() {
		return numeric
	}
	if IsMissing(cell) {
		return missing
	}
	switch strings.ToLower(cell) {
	case "none", "nil", "missing", ".", "-", "--", "–", "—": // these are values in a column of text
		return missing
	}
	return words
}

// IsMissing reports whether a cell stands for no value, in a column of any kind.
func IsMissing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", `\n`, "?",
		"#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!":
		return true
	}
	return false
}

// A number is what a cell may mean.
type number struct {
	// Its value if the decimal mark is a point, and if it is a comma. Each is NaN if the cell cannot
	// be read that way, or is not finite.
	point, comma float64
	unit         string
	accountants  bool // negative by brackets or a trailing minus
}

func (n number) ok() bool { return !math.IsNaN(n.point) || !math.IsNaN(n.comma) }

func readNumber(cell string) number {
	n := number{point: math.NaN(), comma: math.NaN()}
	foreign := func(c rune) bool { return !isDigit(c) && !strings.ContainsRune(".,+-eE ()", c) }
	if cell = strings.Map(plainRune, cell); strings.ContainsFunc(cell, foreign) {
		if cell, n.unit = cutUnit(cell); n.unit == "" || strings.ContainsFunc(cell, foreign) {
			return n
		}
	}
	if last := len(cell) - 1; last > 1 && cell[0] == '(' && cell[last] == ')' {
		cell, n.accountants = "-"+cell[1:last], true
	} else if last > 0 && cell[last] == '-' {
		cell, n.accountants = "-"+cell[:last], true
	}
	n.point, n.comma = reading(cell, ".", ","), reading(cell, ",", ".")
	return n
}

func isDigit(c rune) bool { return '0' <= c && c <= '9' }

func plainRune(c rune) rune {
	switch {
	case c == '−' || c == '–':
		return '-'
	case c == '\u00a0' || c == '\u202f' || c == '\u2009' || c == '\'' || c == '’':
		return ' '
	case '！' <= c && c <= '～': // full-width forms
		return c - '！' + '!'
	}
	return c
}

// cutUnit takes a currency from either side of a number, or a unit from its right, and keeps the
// sign: "-$5" gives "-5" and "$". The unit is "" if there is none that it knows.
func cutUnit(cell string) (bare, unit string) {
	from, to := strings.IndexFunc(cell, isDigit), strings.LastIndexFunc(cell, isDigit)+1
	if from < 0 {
		return cell, ""
	}
	if from > 0 && cell[from-1] == '.' {
		from--
	}
	before, after := strings.Trim(cell[:from], " (+-"), strings.Trim(cell[to:], " )")
	switch {
	case isCurrency(before) && (after == "" || after == "-"):
		unit = before
	case before == "" && (isCurrency(after) || slices.Contains(units, after)):
		unit = after
	default:
		return cell, ""
	}
	signs := func(s string) string { return strings.ReplaceAll(strings.Replace(s, unit, "", 1), " ", "") }
	return signs(cell[:from]) + cell[from:to] + signs(cell[to:]), unit
}

// Other letters beside a number make it a label, such as "1st" or "4WD".
var (
	units = strings.Fields("% ‰ k K M ° °C °F ℃ kg g mg µg t lb lbs oz km m cm mm µm nm mi ft in m² m³ km² sqft ha " +
		"l L ml mL h min s ms km/h m/s mph Hz kHz MHz W kW MW kWh V mV mA Pa hPa kPa MPa bar psi ppm dB kcal kB MB GB")
	currencies = strings.Fields("USD EUR GBP CHF JPY CNY INR CAD AUD SEK NOK DKK PLN CZK kr zł Kč 円 元")
)

func isCurrency(unit string) bool {
	last, size := utf8.DecodeLastRuneInString(unit)
	return unicode.Is(unicode.Sc, last) && len(unit)-size <= len("US") || slices.Contains(currencies, unit)
}

func reading(cell, decimal, thousands string) float64 {
	whole, fraction, hasFraction := strings.Cut(cell, decimal)
	if strings.Contains(whole, " ") {
		thousands = " "
	}
	if last := strings.LastIndex(whole, thousands); last >= 0 {
		if len(whole)-last != len(",000") { // the common case, settled without allocating
			return math.NaN()
		}
		groups := strings.Split(strings.TrimLeft(whole, "+-"), thousands)
		for i, group := range groups {
			if strings.Trim(group, "0123456789") != "" || len(group) > 3 || (i > 0 && len(group) < 3) || (i == 0 && (group == "" || group[0] == '0')) {
				return math.NaN()
			}
		}
		whole = strings.ReplaceAll(whole, thousands, "")
	} else if decimal == "." || !hasFraction {
		whole, hasFraction = cell, false
	}
	if hasFraction {
		whole += "." + fraction
	}
	v, err := strconv.ParseFloat(whole, 64)
	if err != nil {
		return math.NaN()
	}
	return v
}

// readBoolean returns 1 or 0, and NaN for any other cell.
func readBoolean(cell string) float64 {
	switch strings.ToLower(cell) {
	case "true", "yes", "t", "y", "wahr", "vrai", "verdadero":
		return 1
	case "false", "no", "f", "n", "falsch", "faux", "falso":
		return 0
	}
	return math.NaN()
}
