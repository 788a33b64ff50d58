package e2e

import (
	"strings"
	"testing"
)

func TestLaterCellsUseARightAnswerAndOtherwiseTheSolution(t *testing.T) {
	installed, dir, out := needSetUp(t), t.TempDir(), t.TempDir()
	notebook := writeNotebook(t, dir, "answers", `calls := 0
right := exercise.Check("acceptance", func(a, b float64) float64 { calls++; return min(1, math.Exp(a-b)) })
wrong := exercise.Check("acceptance", func(a, b float64) float64 { return math.Exp(a - b) })
blank := exercise.Check("topEnergy", func(a, b *graph.Node) *graph.Node { return nil })
calls = 0`, `fmt.Println("results", right(2, 1), wrong(2, 1), "after", calls, blank != nil)`)
	finish(t, installed.command(t, "run", notebook, "--out", out), 0)
	outputs := outputsOf(t, out, "answers.ipynb")
	contains(t, outputs, "That is right", "cannot exceed 1", "Not answered yet", "results 1 1 after 1 true")
	if strings.Count(outputs, "Solution") != 4 { // as Markdown and as plain text
		t.Errorf("only the two answers that are not right should offer a solution: %s", outputs)
	}
}
