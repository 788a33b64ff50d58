package nb

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

func TestAVerdictPrintsTheValueAndItsThreshold(t *testing.T) {
	file := filepath.Join(t.TempDir(), "records")
	t.Setenv(env.ResultsVar, file)
	spread := learn.Estimate{Value: 0.038, StdErr: 0.001}
	output, _ := cell(false, func() {
		JudgeAbove("above", "faces", "They vary", spread, 0.02)
		JudgeBelow("below", "faces", "They are alike", spread, 0.02)
		JudgeBelow("tie", "faces", "It is small", learn.Estimate{Value: 19, StdErr: 1}, 20)
		JudgeAbove("paired", "faces", "A beats B", learn.Mean([]float64{1, 11, 21}), learn.Mean([]float64{0, 10, 20}))
		Judge("margin", "faces", "A leads", spread)
	})
	expectAll(t, output,
		"✓ Holds on faces: They vary. Measured 0.0380 ± 0.0010; the claim needs it above 0.02.\n",
		"✗ Does not hold on faces: They are alike. Measured 0.0380 ± 0.0010; the claim needs it below 0.02.\n",
		"? Undecided on faces: It is small. Measured 19.0 ± 1.0; the claim needs it below 20.\n",
		"✓ Holds on faces: A beats B. Measured 11.0 ± 5.8; the claim needs it above 10.0 ± 5.8. The margin is 1.\n",
		"A leads. The margin is 0.0380 ± 0.0010; the claim needs it above 0.\n")
	if got, want := Must(results.ReadRecords("", file))[1].Evidence(), "0.038 against 0.02, margin -0.0180 ± 0.0010"; got != want {
		t.Errorf("the record has %q, want %q", got, want)
	}
}

func TestOnlyLongWarningsAreFolded(t *testing.T) {
	for warning, folded := range map[string]bool{"too few runs": false, strings.Repeat("too few runs, ", 7): true} {
		doubted := learn.Estimate{Warnings: []string{warning}}
		output, _ := cell(true, func() {
			JudgeAbove("id", "", "", learn.Estimate{}, doubted)
			Show(NewTable("").Row(doubted))
		})
		expectAll(t, output, "<p>⚠ of the threshold: "+warning, "<p>⚠1 "+warning)
		if got := strings.Count(output, "<summary>⚠ 1 warning</summary>") == 2; got != folded {
			t.Errorf("%q is folded: %v", warning, got)
		}
	}
}
