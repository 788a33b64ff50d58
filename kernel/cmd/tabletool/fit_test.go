package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/kernel/internal/request"
)

func write(t testing.TB, name, content string) request.Table {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return request.Table{File: path}
}

// houses has price ~ N(2·area + 10 in Ely, 1), and a heating that is gas in Ely nine times in ten.
func houses(t *testing.T, rows int) request.Fit {
	rng, text := rand.New(rand.NewPCG(1, 0)), "area,<b>town</b>,heating,rooms,=price\n"
	for range rows {
		area, town := 10*rng.Float64(), rng.IntN(3)
		heating := []string{"oil", "wood"}[rng.IntN(2)]
		if town == 0 && rng.Float64() < 0.9 {
			heating = "@gas"
		}
		text += fmt.Sprintf("%.3f,%s,%s,%d,%.3f\n", area, []string{"Ely", "Ayr", "<script>"}[town], heating, 1+rng.IntN(4),
			2*area+[]float64{10, 0, 0}[town]+rng.NormFloat64())
	}
	return request.Fit{Table: write(t, "houses.csv", text), X: "1,2", Out: t.TempDir(), Models: []string{"linear"}, Members: 1, Seed: 1}
}

// run returns what the command would print, with its error last.
func run(ctx context.Context, r request.Request) (stdout, stderr string) {
	var out, remarks bytes.Buffer
	err := r.Check()
	if err == nil {
		err = tool{&out, &remarks}.run(ctx, r)
	}
	if err != nil {
		remarks.WriteString(inFlags(err.Error()))
	}
	return out.String(), remarks.String()
}

func predictRequest(model string, table request.Table) request.Request {
	return request.Request{Predict: &request.Predict{Table: table, Model: model, Quantiles: []float64{0.05, 0.95}, Modes: 2}}
}

// predicted returns each row of the CSV by its headings.
func predicted(ctx context.Context, t *testing.T, model, table string) (rows []map[string]string, remarks string) {
	t.Helper()
	out, remarks := run(ctx, predictRequest(model, write(t, "new.csv", table)))
	lines, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	if err != nil || len(lines) < 2 {
		t.Fatalf("predict wrote %q, and said %q: %v", out, remarks, err)
	}
	for _, line := range lines[1:] {
		row := map[string]string{}
		for j, name := range lines[0] {
			row[name] = line[j]
		}
		rows = append(rows, row)
	}
	return rows, remarks
}

func expectNumbers(t *testing.T, row map[string]string, tolerance float64, want map[string]float64) {
	t.Helper()
	for name, want := range want {
		if got, err := strconv.ParseFloat(row[name], 64); err != nil || math.Abs(got-want) > tolerance {
			t.Errorf("%s is %q, want %v, in %q", name, row[name], want, row)
		}
	}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func report(dir string) string {
	return string(device.Must(os.ReadFile(filepath.Join(dir, request.ReportFile))))
}

func TestFitWritesAModelThatPredictsFromAnotherTable(t *testing.T) {
	r := houses(t, 1000)
	out, remarks := run(t.Context(), request.Request{Fit: &r})
	expectText(t, out+remarks, "200 held-out rows", "Linear Gaussian     -1.4", `y is "=price"`)
	page := report(r.Out)
	expectText(t, page, "&lt;b&gt;town&lt;/b&gt;", "Comparison", "Calibration", "90% region", `<img src="data:image/png;base64,`)
	if strings.Contains(page, "<script") || strings.Contains(page, "<b>town") {
		t.Error("the table's text became markup")
	}

	rows, remarks := predicted(t.Context(), t, r.Out, "id;<B>Town</B>;area;remark\n007;Ely;2,5;=1+1\n8;Rye;4;-5\n")
	expectNumbers(t, rows[0], 0.25, map[string]float64{"'=price_mean": 15, "'=price_q5": 15 - 1.645, "'=price_q95": 15 + 1.645, "'=price_mode1": 15, "'=price_weight1": 1})
	if got := []string{rows[0]["id"], rows[0]["area"], rows[0]["remark"], rows[1]["remark"], rows[0]["'=price_mode2"]}; !slices.Equal(got, []string{"007", "2.5", "'=1+1", "-5", ""}) {
		t.Errorf("the cells are %q", got)
	}
	expectText(t, remarks, `taken as unknown: "Rye"`, "wider in 1 of the 2 rows")
	if strings.Contains(remarks, "missing") {
		t.Errorf("a new value is also called missing: %s", remarks)
	}

	_, remarks = run(t.Context(), request.Request{Fit: &r})
	if expectText(t, remarks, "the earlier fit is now in"); report(filepath.Join(r.Out, "earlier-1")) != page {
		t.Error("the earlier report was lost")
	}
}

func TestFitTakesCategoriesAndCountsAsOutputs(t *testing.T) {
	ctx, r := devicetest.XLA(t), houses(t, 1500)
	r.Y, r.Models = "heating,rooms,=price", []string{"linear", "flow"}
	_, remarks := run(ctx, request.Request{Fit: &r})
	expectText(t, remarks, `"rooms" is taken to be from 1 to 4, and rounded to steps of 1`, "Spline flow was left out")
	expectText(t, report(r.Out), "Modes of heating", "Joint modes")
	rows, _ := predicted(devicetest.Go(t), t, r.Out, "area,<b>town</b>\n5,Ely\n")
	expectNumbers(t, rows[0], 0.06, map[string]float64{"heating_p_@gas": 0.9, "heating_p_oil": 0.05, "rooms_q5": 1, "joint1_weight": 1})
	if expectNumbers(t, rows[0], 0.25, map[string]float64{"rooms_mean": 2.5, "joint1_=price": 20}); rows[0]["heating_mode"] != "'@gas" {
		t.Errorf("the likeliest heating is %q", rows[0]["heating_mode"])
	}
}

func TestMistakesAreNamed(t *testing.T) {
	good := houses(t, 40)
	run(t.Context(), request.Request{Fit: &good})
	fit := func(change func(*request.Fit)) request.Request {
		r := good
		change(&r)
		return request.Request{Fit: &r}
	}
	onto := predictRequest(good.Out, good.Table)
	onto.Predict.Out = good.File
	for want, r := range map[string]request.Request{
		"with --out DIR":             fit(func(r *request.Fit) { r.Out = "" }),
		"not a directory":            fit(func(r *request.Fit) { r.Out = good.File }),
		"choose among linear":        fit(func(r *request.Fit) { r.Models = []string{"forest"} }),
		"there is no file":           fit(func(r *request.Fit) { r.File += ".gz" }),
		`no column is called "cost"`: fit(func(r *request.Fit) { r.Y = "cost" }),
		"set --encoding":             fit(func(r *request.Fit) { r.Table, r.Y = write(t, "t.csv", "a,b,\xf6\xe5\xed\xe0\n1,2,3\n"), "цена" }),
		`no encoding is called "x"`:  fit(func(r *request.Fit) { r.Encoding = "x" }),
		"it takes at least 30":       fit(func(r *request.Fit) { r.Table = houses(t, 29).Table }),
		"no model could be fitted":   fit(func(r *request.Fit) { r.Y, r.Models = "heating", []string{"flow"} }),
		"there is no model":          predictRequest(good.Out+"-not", good.Table),
		"not a manymodes":            predictRequest(good.File, good.Table),
		"would replace a file":       onto,
		`no column is called "area"`: predictRequest(good.Out, write(t, "new.csv", "size,<b>town</b>\n1,Ely\n")),
		"at line 3, column":          predictRequest(good.Out, write(t, "new.csv", "area,<b>town</b>\n1,Ely\n1e30,Ely\n")),
	} {
		out, remarks := run(t.Context(), r)
		if expectText(t, remarks, want); out != "" {
			t.Errorf("%s: it still wrote %q", want, out)
		}
	}

	stopped, stop := context.WithCancel(t.Context())
	stop()
	before := report(good.Out)
	_, remarks := run(stopped, request.Request{Fit: &good})
	if expectText(t, remarks, "interrupted"); report(good.Out) != before {
		t.Error("an interrupted fit changed the report")
	}
}
