package nb

import (
	"math"
	"slices"
	"strconv"
)

const leastDigits, mostDigits = 4, 9

// floatText rounds to the significant digits, but keeps every digit before the point.
func floatText(v float64, digits int) string {
	if size := math.Abs(v); size >= math.Pow10(digits) && size < 1e15 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', digits, 64)
}

// withFloats returns a table's rows with each float64 written out. They get more than four digits
// where different values would look alike: in one row, or in a column of close values.
func withFloats(cells [][]any) [][]string {
	var columns [][]float64
	inRow := make([]int, len(cells))
	for i, row := range cells {
		var values []float64
		for j, cell := range row {
			if j == len(columns) {
				columns = append(columns, nil)
			}
			if v, ok := cell.(float64); ok && !math.IsNaN(v) {
				values, columns[j] = append(values, v), append(columns[j], v)
			}
		}
		inRow[i] = digitsToTellApart(values)
	}
	inColumn := make([]int, len(columns))
	for j, values := range columns {
		if len(values) > 0 && slices.Max(values)-slices.Min(values) < 0.01*math.Abs(values[0]) {
			inColumn[j] = digitsToTellApart(values)
		}
	}
	rows := make([][]string, len(cells))
	for i, row := range cells {
		for j, cell := range row {
			text, _ := cell.(string)
			if v, ok := cell.(float64); ok {
				text = floatText(v, max(inRow[i], inColumn[j]))
			}
			rows[i] = append(rows[i], text)
		}
	}
	return rows
}

// digitsToTellApart takes values that agree to nine digits as equal but for rounding.
func digitsToTellApart(values []float64) int {
	different := func(digits int) int {
		texts := map[string]bool{}
		for _, v := range values {
			texts[floatText(v, digits)] = true
		}
		return len(texts)
	}
	digits := leastDigits
	for all := different(mostDigits); different(digits) < all && digits < mostDigits; {
		digits++
	}
	return digits
}
