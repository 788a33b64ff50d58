package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
)

// A kind of awkward table, as in bench/trials/tables.py. row is given a normal input, and fresh rows are numbered from 1,000.
type kind struct {
	header    string
	rows      int
	row       func(i int, a float64, r *rand.Rand) []any // the inputs, and last y
	low, high float64                                    // of the support, if they differ
	width     float64                                    // the most for the median 90% interval, if set
}

func effect(level int) float64 { return 3 * rand.New(rand.NewPCG(uint64(level), 9)).NormFloat64() }

func ofA(y func(a float64, r *rand.Rand) float64) func(int, float64, *rand.Rand) []any {
	return func(_ int, a float64, r *rand.Rand) []any { return []any{a, y(a, r)} }
}

func withIdle(count int) func(int, float64, *rand.Rand) []any {
	return func(_ int, a float64, r *rand.Rand) (cells []any) {
		for range count {
			cells = append(cells, r.NormFloat64())
		}
		return append(cells, a, 2*a+r.NormFloat64())
	}
}

// visits gives each patient of the training table eight rows, and each fresh one a single row.
func visits() func(int, float64, *rand.Rand) []any {
	var patient int
	var x, own float64
	return func(i int, a float64, r *rand.Rand) []any {
		if i%8 == 0 || i >= 1000 {
			patient, x, own = i, a, 3*r.NormFloat64()
		}
		return []any{fmt.Sprint("P", patient), x, 2*x + own + r.NormFloat64()}
	}
}

func idleNames(count int) (header string) {
	for j := range count {
		header += fmt.Sprint("z", j, ",")
	}
	return header
}

var kinds = map[string]kind{
	"prices": {rows: 500, high: math.Inf(1), row: ofA(func(a float64, r *rand.Rand) float64 { return 1e5 * math.Exp(a+r.NormFloat64()) })},
	"shares": {rows: 500, high: 1, row: func(i int, a float64, r *rand.Rand) []any { // One is a typing error.
		return []any{a, distuv.Beta{Alpha: 1 + math.Exp(a), Beta: 2, Src: r}.Rand() + map[int]float64{3: 64}[i]}
	}},
	"typo": {rows: 500, width: 3.7, row: func(i int, a float64, r *rand.Rand) []any {
		return []any{a + map[int]float64{8: 1e7}[i], 2*a + r.NormFloat64() + map[int]float64{7: 999999}[i]}
	}},
	"long tail": {rows: 500, width: 3.7, row: func(_ int, a float64, r *rand.Rand) []any { return []any{math.Exp(10 + 2.5*a), 2*a + r.NormFloat64()} }},
	"copies": {header: idleNames(5), rows: 720, row: func(i int, _ float64, r *rand.Rand) []any {
		if i < 1000 {
			r = rand.New(rand.NewPCG(uint64(i%240), 5))
		}
		return withIdle(5)(i, r.NormFloat64(), r)
	}},
	"small":    {header: idleNames(7), rows: 40, row: withIdle(7)},
	"wide":     {header: idleNames(150), rows: 200, width: 4, row: withIdle(150)},
	"patients": {header: "patient,", rows: 960, row: visits()},
	"stores": {header: "store,", rows: 1000, width: 3.9, row: func(_ int, a float64, r *rand.Rand) []any {
		store := r.IntN(125)
		return []any{fmt.Sprint("S", store), a, a + effect(store) + r.NormFloat64()}
	}},
	"days": {header: "date,", rows: 1000, width: 5, row: func(i int, a float64, r *rand.Rand) []any {
		t := float64(min(i, 1000+i%200))
		return []any{time.Date(2020, 1, 1+int(t), 0, 0, 0, 0, time.UTC).Format(time.DateOnly), a, a + 3*math.Sin(2*math.Pi*t/365.25) + t/200 + r.NormFloat64()}
	}},
}

func (k kind) text(from, rows int, r *rand.Rand) string {
	var text strings.Builder
	text.WriteString(k.header + "a,y\n")
	for i := from; i < from+rows; i++ {
		text.WriteString(strings.ReplaceAll(fmt.Sprintln(k.row(i, r.NormFloat64(), r)...), " ", ","))
	}
	return text.String()
}

func fitOf(t testing.TB, table string, models ...string) request.Fit {
	return request.Fit{Table: write(t, "train.csv", table), Out: t.TempDir(), Models: models, Members: 1, Seed: 1}
}

func number(text string) float64 { return device.Must(strconv.ParseFloat(text, 64)) }

// judge fits a table, and checks the 90% intervals of fresh rows.
func (k kind) judge(ctx context.Context, t *testing.T, seed uint64, model string) (covered float64) {
	const fresh = 400
	rng := rand.New(rand.NewPCG(seed, 0))
	r := fitOf(t, k.text(0, k.rows, rng), model)
	_, remarks := run(ctx, request.Request{Fit: &r})
	rows, _ := predicted(ctx, t, r.Out, k.text(1000, fresh, rng))
	var widths []float64
	for _, row := range rows {
		low, y, high := number(row["y_q5"]), number(row["y"]), number(row["y_q95"])
		if widths = append(widths, high-low); low <= y && y <= high {
			covered += 1.0 / fresh
		}
		if k.low != k.high && (low < k.low || high > k.high) {
			t.Fatalf("an interval runs from %v to %v; %s", low, high, remarks)
		}
	}
	if slices.Sort(widths); k.width > 0 && widths[fresh/2] > k.width*1.1 {
		t.Errorf("the median interval is %v long; %s", widths[fresh/2], remarks)
	}
	return covered
}

func TestIntervalsHoldOnAwkwardTables(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		t.Run(name, func(t *testing.T) {
			const tables = 4
			covered := 0.0
			for seed := range uint64(tables) {
				covered += kinds[name].judge(t.Context(), t, seed, "linear") / tables
			}
			if covered < 0.86 || covered > 0.96 {
				t.Errorf("the 90%% interval covers %.2f", covered)
			}
		})
	}
}

func TestANetsIntervalsHoldOnRowsThatAreNotIndependent(t *testing.T) {
	for name, model := range map[string]string{"patients": "flow", "days": "mdn", "copies": "mdn"} {
		if covered := kinds[name].judge(devicetest.XLA(t), t, 1, model); covered < 0.82 {
			t.Errorf("%s: the 90%% interval covers %.2f", name, covered)
		}
	}
}

func TestIntervalsWidenForWhatTrainingNeverSaw(t *testing.T) {
	k := kind{header: "town,", row: func(i int, _ float64, r *rand.Rand) []any {
		a := 10 * r.Float64()
		return []any{[]string{"Ayr", "Ely", "Rye"}[i%3], a, a*a + 40*float64(i%3) + r.NormFloat64()}
	}}
	r := fitOf(t, k.text(0, 600, rand.New(rand.NewPCG(1, 0))), "linear")
	run(t.Context(), request.Request{Fit: &r})
	rows, remarks := predicted(t.Context(), t, r.Out, "town,a,y_mean\nEly,5,\nEly,12,\nEly,15.2,\nHay,5,\n")
	width := func(i int) float64 { return number(rows[i]["y_q95"]) - number(rows[i]["y_q5"]) }
	if width(1) < 2*width(0) || width(2) < 2*width(1) || width(3) < 3*width(0) || number(rows[2]["y_q95"]) < 250 || rows[0]["y_mean_2"] == "" ||
		!slices.Equal([]string{rows[0][beyondName], rows[2][beyondName], rows[3][beyondName]}, []string{"", "a", "town"}) {
		t.Errorf("got %q", rows)
	}
	expectText(t, remarks, "wider in 3 of")
}

func TestADirectionStaysOnItsCircle(t *testing.T) {
	k := kind{row: ofA(func(a float64, r *rand.Rand) float64 { return math.Mod(719+10*a+5*r.NormFloat64(), 360) })}
	r := fitOf(t, k.text(0, 1000, rand.New(rand.NewPCG(1, 0))), "linear")
	r.Supports = "y=circular"
	run(t.Context(), request.Request{Fit: &r})
	rows, _ := predicted(t.Context(), t, r.Out, "a\n0\n")
	expectNumbers(t, rows[0], 0.8, map[string]float64{"y_mean": 359, "y_mode1": 359, "y_q5": 359 - 8.2, "y_q95": 7.2})
}

func TestTheReportSaysHowItWasTested(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	useless := kind{row: ofA(func(_ float64, r *rand.Rand) float64 { return r.NormFloat64() })}
	own := fitOf(t, kinds["prices"].text(0, 100, rng), "linear")
	own.Test = write(t, "later.csv", kinds["prices"].text(0, 20, rng)+"0,-1\n").File
	for want, r := range map[string]request.Fit{
		"scores are those of new groups":                      fitOf(t, kinds["patients"].text(0, 960, rng), "linear"),
		"the latest by|They predict y|<th scope=\"row\">date": fitOf(t, kinds["days"].text(0, 1000, rng), "linear"),
		"line 9, in column|line 10, in column":                fitOf(t, kinds["typo"].text(0, 100, rng), "linear"),
		"They do not predict y":                               fitOf(t, useless.text(0, 200, rng), "linear"),
		"kept on one side":                                    fitOf(t, useless.text(0, 50, rand.New(rand.NewPCG(1, 0)))+useless.text(0, 50, rand.New(rand.NewPCG(1, 0)))[4:], "linear"),
		"21 others: those of later.csv|support of":            own,
	} {
		if _, remarks := run(t.Context(), request.Request{Fit: &r}); !strings.Contains(remarks, "fitting to") {
			t.Fatal(remarks)
		}
		expectText(t, report(r.Out), strings.Split(want, "|")...)
	}
}

func TestTheSimplerModelTakesATieAndNoOneRowDecides(t *testing.T) {
	winner := func(lead float64, stray ...float64) string {
		rng, simple, other := rand.New(rand.NewPCG(1, 0)), make([]float64, 200), make([]float64, 200)
		for i := range other {
			other[i] = lead + 0.3*rng.NormFloat64()*float64(1-i%2) - other[max(i-1, 0)]*float64(i%2) + lead*float64(i%2)
		}
		copy(other, stray)
		entries := []entry{{candidate: candidate{title: "simple"}, score: learn.Mean(simple)}, {candidate: candidate{title: "other"}, score: learn.Mean(other)}}
		s := study{heldBlocks: learn.Pairs{X: mat.NewDense(200, 1, nil)}.Blocks(rng)}
		s.rank(entries)
		return entries[0].title
	}
	if got := []string{winner(0.01), winner(0.2), winner(0.2, -1e12), winner(-0.01, 1e12)}; !slices.Equal(got, []string{"simple", "other", "other", "simple"}) {
		t.Errorf("the winners are %q", got)
	}
}

func TestAGroupsRowsCountOnceInAStandardError(t *testing.T) {
	s := study{heldBlocks: [][]int{{0, 1, 2}, {3, 4, 5}}}
	if got := s.mean([]float64{1, 1, 1, 3, 3, 3}); got.StdErr != learn.Mean([]float64{1, 3}).StdErr {
		t.Errorf("got %v", got)
	}
}

// curved is a table on which the nets win, and do not stop at once.
var curved = kind{header: idleNames(7), row: func(i int, a float64, r *rand.Rand) []any {
	cells := withIdle(7)(i, a, r)
	cells[8] = math.Exp(math.Sin(2*a) + cells[0].(float64)*float64(r.IntN(2)) + 0.1*r.NormFloat64())
	return cells
}}

// BenchmarkFit is a whole default fit, with its compiling. Run one size at a time to see its memory.
func BenchmarkFit(b *testing.B) {
	for _, rows := range []int{1000, 100000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			r := fitOf(b, curved.text(0, rows, rand.New(rand.NewPCG(1, 0))), request.Models...)
			for b.Loop() {
				out, remarks := run(devicetest.XLA(b), request.Request{Fit: &r})
				b.Log(out, remarks[max(0, len(remarks)-200):])
			}
			_, peak, _ := strings.Cut(string(device.Must(os.ReadFile("/proc/self/status"))), "VmHWM:")
			b.ReportMetric(number(strings.Fields(peak)[0])/1024, "peak-MB")
		})
	}
}

// BenchmarkPredict is the whole command on 50,000 rows, with reading the table and compiling.
func BenchmarkPredict(b *testing.B) {
	const rows = 50000
	rng := rand.New(rand.NewPCG(1, 0))
	train, fresh := curved.text(0, 1000, rng), write(b, "new.csv", curved.text(0, rows, rng))
	for _, model := range request.Models {
		b.Run(model, func(b *testing.B) {
			r := fitOf(b, train, model)
			run(devicetest.XLA(b), request.Request{Fit: &r})
			p := predictRequest(r.Out, fresh)
			p.Predict.Quantiles, p.Predict.Modes = []float64{0.05, 0.25, 0.5, 0.75, 0.95}, 3
			for b.Loop() {
				if out, remarks := run(devicetest.XLA(b), p); strings.Count(out, "\n") != rows+1 {
					b.Fatal(remarks)
				}
			}
			b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
