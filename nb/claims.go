package nb

import (
	"fmt"
	"strings"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

// Judge shows and records the verdict on a claim that a margin, such as one model's lead over another,
// is above zero. The claim holds or fails if the margin is over two standard errors from zero, and is
// otherwise undecided. A sweep judges it again over its seeds.
func Judge(id, data, claim string, margin learn.Estimate) {
	judged(results.Entry{ID: id, Data: data, Claim: claim, Margin: true, Verdict: results.OfMargin(margin.Value, margin.StdErr)}, margin)
}

// Claim shows and records whether a claim holds on the named data. The evidence is the number that
// the verdict rests on. For a comparison use [Judge], which can tell a tie from a loss.
func Claim(id, data, claim string, holds bool, evidence learn.Estimate) {
	judged(results.Entry{ID: id, Data: data, Claim: claim, Verdict: results.Of(holds)}, evidence)
}

var verdictWords = map[string]string{
	results.Holds:     "✓ Holds",
	results.Fails:     "✗ Does not hold",
	results.Undecided: "? Undecided",
	results.CutShort:  "Training was cut short at the smoke scale, so there is no verdict",
}

func judged(r results.Entry, evidence learn.Estimate) {
	r.Value, r.StdErr, r.Warnings, r.Holds = evidence.Value, evidence.StdErr, evidence.Warnings, new(r.Verdict == results.Holds)
	if Scale() == "smoke" {
		r.Verdict = results.CutShort
	}
	Check(record(r, nil, evidence))
	rest := fmt.Sprintf(" on %s: %s (%s).", r.Data, strings.TrimSuffix(r.Claim, "."), evidence)
	for _, warning := range evidence.Warnings {
		rest += " ⚠ " + warning
	}
	words := verdictWords[r.Verdict]
	showText(words+rest, bundle{protocol.MIMETextHTML: "<p><b>" + words + "</b>" + escapeHTML(rest) + "</p>"})
}
