package data

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/manymodes/manymodes/learn"
)

func TestSupportsAreInferredAtAnySize(t *testing.T) {
	for want, draw := range map[string]func(*rand.Rand) float64{
		"real":                   (*rand.Rand).NormFloat64,
		"positive":               func(r *rand.Rand) float64 { return math.Round(1e4*math.Exp(r.NormFloat64())) / 100 },
		"..0":                    func(r *rand.Rand) float64 { return -r.ExpFloat64() },
		"0..1":                   (*rand.Rand).Float64,
		"positive atom 0":        func(r *rand.Rand) float64 { return max(0, 5*r.NormFloat64()) },
		"..2 atom 2":             func(r *rand.Rand) float64 { return min(2, 3*r.NormFloat64()) },
		"real atom 0":            func(r *rand.Rand) float64 { return float64(r.IntN(2)) * r.NormFloat64() },
		"1..5 grid 1":            func(r *rand.Rand) float64 { return float64(1 + r.IntN(5)) },
		"real grid 0.1":          func(r *rand.Rand) float64 { return math.Round(10*r.NormFloat64()) / 10 },
		"real grid 0.5 from 0.1": func(r *rand.Rand) float64 { return 0.1 + math.Round(12*r.NormFloat64())/2 },
	} {
		for seed, n := range []int{100, 1000, 20000} {
			rng, values := newRandom(uint64(seed), 0), []float64{math.NaN()}
			for range n {
				values = append(values, draw(rng))
			}
			equal(t, fmt.Sprint(n, " values"), InferSupport(values).String(), want)
		}
	}
}

// rowsOf returns a table of 400 rows.
func rowsOf(header string, row func(i int, r *rand.Rand) string) Table {
	rng, lines := newRandom(1, 0), []string{header}
	for i := range 400 {
		lines = append(lines, fmt.Sprintf("%s,%.3f", row(i, rng), rng.NormFloat64()))
	}
	return tableFrom(strings.Join(lines, "\n"), TableOptions{})
}

func day(i int) string { return time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }

func TestGroupsAndTimeAreFound(t *testing.T) {
	for _, c := range []struct {
		header, want string
		row          func(i int, r *rand.Rand) string
	}{
		{"a,b,y", "/ ,", func(i int, r *rand.Rand) string { return fmt.Sprint(i/10, ",", r.Float64()) }}, // merely sorted
		{"store,b,y", "/ factor,", func(_ int, r *rand.Rand) string { return fmt.Sprint("S", r.IntN(50), ",", r.Float64()) }},
		{"plot,b,y", "plot/ factor,", func(i int, r *rand.Rand) string { return fmt.Sprint("p", i/8, ",", r.Float64()) }},
		{"who,age,y", "who/ factor,", func(i int, _ *rand.Rand) string { return fmt.Sprint("w", i%50, ",", 20+i%50%31) }},
		{"patient_id,b,y", "patient_id/ factor,", func(_ int, r *rand.Rand) string { return fmt.Sprint(r.IntN(50), ",", r.Float64()) }},
		{"weight,height,y", "weight/ ,", func(i int, _ *rand.Rand) string { return fmt.Sprint(50.5+float64(i/8), ",", i/8%7) }},
		{"date,b,y", "/date time,", func(_ int, r *rand.Rand) string { return fmt.Sprint(day(r.IntN(300)), ",", r.Float64()) }},
		{"year,b,y", "/year ,", func(i int, r *rand.Rand) string { return fmt.Sprint(1980+i/10, ",", r.Float64()) }},
		{"shop,date,y", "/date factor,time", func(i int, _ *rand.Rand) string { return fmt.Sprint("s", i/16, ",", day(i%16)) }},
		{"case,date,y", "case/ factor,time", func(i int, _ *rand.Rand) string { return fmt.Sprint("c", i/8, ",", day(i)) }},
		{"zip,b,y", "/ category,", func(i int, r *rand.Rand) string { return fmt.Sprint("0100", i%3, ",", r.Float64()) }},
	} {
		s := must(rowsOf(c.header, c.row).Select("", ""))
		equal(t, c.header, fmt.Sprintf("%s/%s %s,%s", s.Group, s.Time, s.Columns.X[0].Kind, s.Columns.X[1].Kind), c.want)
		equal(t, c.header, []bool{s.Pairs.Groups != nil, s.Pairs.Times != nil}, []bool{s.Group != "", s.Time != ""})
	}
}

func TestStatedStructureAndSupportsAreKept(t *testing.T) {
	table := rowsOf("patient,date,wind,y", func(i int, _ *rand.Rand) string { return fmt.Sprint("p", i/8, ",", day(i), ",", i%360) })
	s := must(table.SelectWith(SelectOptions{X: "wind"}))
	equal(t, "a group that is no input", []any{s.Group, s.XNames}, []any{"patient", []string{"wind"}})
	s = must(table.SelectWith(SelectOptions{Group: "none", Time: "DATE", Supports: "wind=circular, y=-9..9"}))
	equal(t, "stated", []any{s.Group, s.Time, s.Pairs.Times[1], s.Columns.X[2].Support.Circular, s.Columns.Y[0].Support},
		[]any{"", "date", 18263.0, true, learn.Support{Low: -9, High: 9}})
	x, _, err := tableFrom("patient,date,wind\np3,2021-01-01,5\nnew,,6\n", TableOptions{}).Code(s.Columns.X)
	equal(t, "coded", []any{printed(x), err}, []any{"[23 18628 5 NaN NaN 6]", nil})
	for cause, options := range map[string]SelectOptions{`"y" has no support`: {Supports: "y"}, "is no support": {Supports: "y=big"}, "for real numbers": {Supports: "patient=positive"},
		"takes one column": {Group: "1-2"}, "neither dates nor numbers": {Time: "patient"}} {
		_, err := table.SelectWith(options)
		refused(t, err, cause)
	}
}

func TestAbsentReferencePosteriorsSaySo(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		if _, err := SBIBM(dir, "slcp"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("in %q, got %v", dir, err)
		}
	}
}
