package main

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

// inFlags rewords the library's advice for someone who has flags, and no Go.
func inFlags(message string) string {
	return strings.NewReplacer(flagWords...).Replace(strings.TrimPrefix(message, "data: "))
}

// flagWords holds each phrase of the library's, and then ours.
var flagWords = []string{
	"in Categories", "in --categories",
	"in Counts", "in --counts",
	"set Sheet", "set --sheet",
	"so Sheet was", "so --sheet was",
	"set Header to HasHeader", "give --header yes",
	"set Header to NoHeader", "give --header no",
	"set Separator or SkipRows", "set --separator or --skip",
	"SkipRows, Header, Separator and Encoding", "--skip, --header, --separator and --encoding",
	"set Encoding", "set --encoding",
	"Separator is", "--separator is",
	"lower SkipRows", "lower --skip",
	"set KeepSummaries", "give --summaries",
	"set decimal", "set --decimal",
	"empty to drop the row", "empty",
	"NaN to drop the row", "NaN",
	"Scaling.MinDeviation", "--precision",
	"code it as 0 and 1, and give an SFNN or MDN its kind learn.BinaryColumn in Pairs.Columns, or use sfnn.Bernoulli", "list it in --categories",
	"add noise as wide as its steps, or give a model of p(y|x) a learn.Support with that Step in Pairs.Columns", "state its grid in --support",
	"give a model of p(y|x) a learn.Support with that value among its Atoms in Pairs.Columns", "state that atom in --support",
	"in Supports", "in --support",
	"give the column a wider support", "state a wider one in --support",
	"set Group to none", "give --group none",
	"set Time to none", "give --time none",
}

var rowNumber = regexp.MustCompile(`\b(row|case) (\d+)( has| lies|,)`)

// renumber rewrites a model's row numbers, which count a matrix's rows from 0, as the file's lines.
func renumber(message string, line func(row int) int) string {
	return rowNumber.ReplaceAllStringFunc(message, func(phrase string) string {
		parts := rowNumber.FindStringSubmatch(phrase)
		i, _ := strconv.Atoi(parts[2])
		return "line " + strconv.Itoa(line(i)) + parts[3]
	})
}

var plainWord = regexp.MustCompile(`^[\w./][\w./-]*$`)

// forShell quotes a word if it needs that.
func forShell(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// cell returns a table's cell as it was typed, but respells a bare number such as 2,5 or (2) to match
// the numbers that are written beside it.
func cell(table data.Table, i, j int) string {
	typed, v := table.Cell(i, j), table.Values.At(i, j)
	if read, _ := strconv.ParseFloat(typed, 64); read == v || math.IsNaN(v) || table.Text[j] != nil || table.Units[j]+table.Problems[j] != "" {
		return typed
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// rounded writes v to a small fraction of the given spread, so that 1000000.25 ± 0.1 keeps its decimals.
func rounded(v, spread float64, digits int) string {
	if spread > 0 && v != 0 {
		digits += max(0, int(math.Ceil(math.Log10(math.Abs(v)/spread))))
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v+0, 'g', min(digits, 15), 64), 64)
	if size := math.Abs(v); size != 0 && (size < 1e-6 || size >= 1e15) {
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// An output is one column of y, which starts at the matrix column from.
type output struct {
	learn.Column
	from int
}

func outputsOf(columns *learn.Columns) (outputs []output) {
	from := 0
	for _, c := range columns.Y {
		outputs, from = append(outputs, output{c, from}), from+c.Width()
	}
	return outputs
}

func (o output) isNumber() bool { return o.Kind == learn.RealColumn || o.Kind == learn.CountColumn }

// write writes a value of a number: as it is on a grid or at an atom, and otherwise rounded, but never out of its bounds.
func (o output) write(v, spread float64, digits int) string {
	text := rounded(v, spread, digits)
	read, _ := strconv.ParseFloat(text, 64)
	if low, high := o.Support.Bounds(); read < low || read > high || slices.Contains(o.Support.Atoms, v) ||
		(o.Support.Step > 0 && math.Abs(math.Remainder(v-o.Support.Origin, o.Support.Step)) < 1e-9*o.Support.Step) {
		return rounded(v, 0, 15)
	}
	return text
}

// levels names the values of an output that is not a number.
func (o output) levels() []string {
	if o.Levels == nil {
		return []string{"0", "1"}
	}
	return o.Levels
}

// chances returns the probability of each level, from a row of y or its mean.
func (o output) chances(y []float64) []float64 {
	if o.Kind == learn.BinaryColumn {
		return []float64{1 - y[o.from], y[o.from]}
	}
	return y[o.from : o.from+o.Width()]
}
