package nb

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

// A Threshold is what a measurement is judged against: a fixed number, or a baseline's estimate.
type Threshold interface {
	int | float64 | learn.Estimate
}

// JudgeAbove shows and records the verdict on a claim that a measurement is above a threshold, with
// both values. It judges as [Judge] does, by their difference, which is paired over shared cases.
func JudgeAbove[T Threshold](id, data, claim string, measured learn.Estimate, threshold T) {
	bar := estimateOf(threshold)
	judgeAgainst(results.Entry{ID: id, Data: data, Claim: claim}, measured, "above", bar, measured.Minus(bar))
}

// JudgeBelow is [JudgeAbove] for a claim that the measurement is below the threshold.
func JudgeBelow[T Threshold](id, data, claim string, measured learn.Estimate, threshold T) {
	bar := estimateOf(threshold)
	judgeAgainst(results.Entry{ID: id, Data: data, Claim: claim}, measured, "below", bar, bar.Minus(measured))
}

func estimateOf(threshold any) learn.Estimate {
	switch v := threshold.(type) {
	case int:
		return learn.Estimate{Value: float64(v)}
	case float64:
		return learn.Estimate{Value: v}
	}
	return threshold.(learn.Estimate)
}

func judgeAgainst(r results.Entry, measured learn.Estimate, side string, threshold, margin learn.Estimate) {
	r.Margin, r.Verdict, r.Measured, r.Threshold = true, results.OfMargin(margin.Value, margin.StdErr), &measured.Value, &threshold.Value
	evidence := fmt.Sprintf("Measured %s; the claim needs it %s %s.", measured, side, threshold)
	if threshold.StdErr > 0 { // Pairing makes the difference far surer than the two errors suggest.
		evidence += fmt.Sprintf(" The margin is %s.", margin)
	}
	judged(r, margin, evidence, append(marked("⚠ ", measured.Warnings), marked("⚠ of the threshold: ", threshold.Warnings)...))
}

// Judge shows and records the verdict on a claim that a margin is above zero. The claim holds or fails
// if the margin is over two standard errors from zero, and is otherwise undecided. A sweep judges it
// again over its seeds. Where the margin is a difference, [JudgeAbove] also shows its two sides.
func Judge(id, data, claim string, margin learn.Estimate) {
	r := results.Entry{ID: id, Data: data, Claim: claim, Margin: true, Verdict: results.OfMargin(margin.Value, margin.StdErr)}
	judged(r, margin, fmt.Sprintf("The margin is %s; the claim needs it above 0.", margin), marked("⚠ ", margin.Warnings))
}

// Claim shows and records whether a claim holds on the named data. The evidence is the number that
// the verdict rests on. For a comparison use [JudgeAbove], which can tell a tie from a loss.
func Claim(id, data, claim string, holds bool, evidence learn.Estimate) {
	r := results.Entry{ID: id, Data: data, Claim: claim, Verdict: results.Of(holds)}
	judged(r, evidence, fmt.Sprintf("Measured %s.", evidence), marked("⚠ ", evidence.Warnings))
}

var verdictWords = map[string]string{
	results.Holds:     "✓ Holds",
	results.Fails:     "✗ Does not hold",
	results.Undecided: "? Undecided",
	results.CutShort:  "Training was cut short at the smoke scale, so there is no verdict",
}

func judged(r results.Entry, value learn.Estimate, evidence string, warnings []string) {
	r.Value, r.StdErr, r.Warnings, r.Holds = value.Value, value.StdErr, value.Warnings, new(r.Verdict == results.Holds)
	if Scale() == "smoke" {
		r.Verdict = results.CutShort
	}
	Check(record(r, nil, value))
	words, rest := verdictWords[r.Verdict], fmt.Sprintf(" on %s: %s. %s", r.Data, strings.TrimSuffix(r.Claim, "."), evidence)
	showText(strings.Join(append([]string{words + rest}, warnings...), "\n"),
		bundle{protocol.MIMETextHTML: "<p><b>" + words + "</b>" + escapeHTML(rest) + "</p>" + warningsHTML(warnings)})
}

func marked(mark string, warnings []string) (lines []string) {
	for _, warning := range warnings {
		lines = append(lines, mark+warning)
	}
	return lines
}

// warningsHTML sets warnings under their result, folded if they would take more than a short line.
func warningsHTML(lines []string) string {
	const shortLine = 80
	var page string
	for _, line := range lines {
		page += "<p>" + escapeHTML(line) + "</p>"
	}
	if utf8.RuneCountInString(strings.Join(lines, "")) <= shortLine {
		return page
	}
	summary := "⚠ 1 warning"
	if len(lines) > 1 {
		summary = fmt.Sprintf("⚠ %d warnings", len(lines))
	}
	return `<details style="margin-bottom:1em"><summary>` + summary + "</summary>" + page + "</details>"
}
