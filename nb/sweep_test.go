package nb

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/fig"
)

// ablation writes a sweep in which one setting has failed. Its curves have been through Record.
func ablation(t *testing.T) (dir string) {
	dir = t.TempDir()
	t.Setenv(env.ResultsVar, filepath.Join(dir, "records"))
	curve := learn.Curve{Name: "loss", Steps: []float64{1, 2, 3}, Values: []float64{4, 2, math.Inf(1)}}
	Record(Result{ID: "nats", Curves: []learn.Curve{curve, curve}})
	entry := Must(results.ReadRecords("mine", filepath.Join(dir, "records")))[0]
	report := results.Sweep{Jobs: 8, Varied: []string{"method", "rate"}, Failed: []results.Failure{{Job: "mine method=b_2 rate=1e-3"}}}
	for i, setting := range [][2]string{{"a", "0.1"}, {"a", "1e-3"}, {"b_2", "0.1"}} {
		entry.Value, entry.StdErr = float64(i-1), 0.25
		report.Results = append(report.Results, results.Merged{Entry: entry, Params: map[string]string{"method": setting[0], "rate": setting[1]}})
	}
	Check(results.Save(filepath.Join(dir, "results.json"), report))
	return dir
}

func TestASweepBecomesFiguresAndTables(t *testing.T) {
	var s Sweep
	output, _ := cell(false, func() { s = Must(ReadSweep(ablation(t))) })
	expectAll(t, output, "1 of this sweep's 8 jobs have no result")
	if got := s.Results[2].Curves[1].Values; got[1] != 2 || !math.IsNaN(got[2]) {
		t.Errorf("the curve is %v", got)
	}
	e := func(value float64) learn.Estimate { return learn.Estimate{Value: value, StdErr: 0.25} }
	loss := learn.Curve{Steps: []float64{1, 2, 3}, Values: []float64{4, 2, math.NaN()}}
	for name, pair := range map[string][2]*fig.Plot{
		"numbers": {s.Plot("nats", "rate"), fig.New("", "rate", "nats").LogX().
			Estimates("a", []float64{0.001, 0.1}, []learn.Estimate{e(0), e(-1)}).Estimates("b_2", []float64{0.1}, []learn.Estimate{e(1)})},
		"words": {s.Where("rate", 0.1).Plot("nats", "method"), fig.New("", "method", "nats").XCategories("a", "b_2").
			Estimates("", []float64{0, 1}, []learn.Estimate{e(-1), e(1)})},
		"curves": {s.Where("method", "a").Curves("nats", "loss"), fig.New("", "step", "loss").Seeds("rate = 0.1", loss).Seeds("rate = 1e-3", loss)},
	} {
		if string(Must(fig.PNG(pair[0]))) != string(Must(fig.PNG(pair[1]))) {
			t.Errorf("%s: the plot is not the one drawn by hand", name)
		}
	}
	expectAll(t, s.Table("", "rate", "nats").Markdown(),
		"| method | rate = 0.1 | rate = 1e-3 |\n| --- | ---: | ---: |\n| a | -1.00 ± 0.25 | 0.00 ± 0.25 |\n| b_2 | 1.00 ± 0.25 | – |\n")
	expectAll(t, s.Where("rate", 0.001).Table("", "", "nats").Markdown(), "| nats |\n| ---: |\n| 0.00 ± 0.25 |\n")
}

func TestMistakesAboutASweepAreNamed(t *testing.T) {
	dir, run := ablation(t), t.TempDir()
	Check(results.Save(filepath.Join(run, "results.json"), results.Report{}))
	read := func() Sweep { return Must(ReadSweep(dir)) }
	for want, mistake := range map[string]func(){
		"name the --out folder":               func() { Must(ReadSweep(filepath.Join(dir, "none"))) },
		"lacks a sweep's jobs":                func() { Must(ReadSweep(run)) },
		`no result "nat": it has ["nats"]`:    func() { read().Plot("nat", "rate") },
		`no parameter "seed"`:                 func() { read().Table("", "seed", "nats") },
		`no value of rate "3": it has ["0.1"`: func() { read().Where("rate", 3) },
		`no curve "gain": it has ["loss"]`:    func() { read().Curves("nats", "gain") },
		"a value for each step":               func() { Record(Result{ID: "a", Curves: []learn.Curve{{Steps: []float64{1}}}}) },
		"end the name in .md or .tex":         func() { Check(NewTable("").Save(filepath.Join(dir, "a.txt"))) },
	} {
		if output, status := cell(false, mistake); status != 1 || !strings.Contains(output, want) {
			t.Errorf("got %q, want an error with %q", output, want)
		}
	}
}

func TestAnExportedTableKeepsTextAsText(t *testing.T) {
	table := NewTable("50% of\n\\end", "a|b", "σ₁").Row(`[x] \input{f} $_&#`, learn.Estimate{Value: -1, StdErr: 0.1, Warnings: []string{"<few> 5% 10⁻³"}}).Row("*")
	for name, want := range map[string]string{
		"t.tex": `% 50% of \end
\begin{tabular}{lr}
\toprule
a\textbar{}b & $\sigma$$_1$ \\
\midrule
{[}x] \textbackslash{}input\{f\} \$\_\&\# & $-$1.00 $\pm$ 0.10$^{1}$ \\
{*} &  \\
\bottomrule
\end{tabular}
\par{\footnotesize $^{1}$ \textless{}few\textgreater{} 5\% 10$^-$$^3$\par}
`,
		"t.md": `**50% of<br>&#92;end**

| a\|b | σ₁ |
| --- | ---: |
| \[x\] &#92;input{f} <span>&#36;</span>\_&amp;\# | -1.00 ± 0.10 ⚠1 |
| \* |  |

⚠1 &lt;few&gt; 5% 10⁻³
`} {
		path := filepath.Join(t.TempDir(), "new", name)
		Check(table.Save(path))
		if got := string(Must(os.ReadFile(path))); got != want {
			t.Errorf("%s is\n%s\nwant\n%s", name, got, want)
		}
	}
}
