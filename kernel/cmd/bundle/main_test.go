package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestABundleRunsCellsAsTheKernelDoes(t *testing.T) {
	const module, target = "../../..", "out/bundle-test"
	t.Cleanup(func() {
		_ = os.RemoveAll(filepath.Join(module, target))
		_ = os.RemoveAll(filepath.Join(module, "out/_bundle-test"))
	})
	var cells []map[string]any
	for _, source := range []string{
		"type pair struct{ x, y int }\nfunc (p pair) sum() int { return p.x + p.y }\nvar fresh = []int{1}\nfunc scale() int { return 2 }\n%%",
		"func given(context.Context, int) (int, error) { return nb.Param(\"x\", 0), nil }\nx, p := nb.Cache(given, 0), pair{x: 1, y: 2}\nfresh[0] = 100\nfmt.Println(\"printed\")\nx * scale()",
		"func scale() int { return 10 * x }\np.y += fresh[0]\np.sum() * scale()",
		"%%\nnb.Record(nb.Result{ID: \"x\", Estimate: learn.Estimate{Value: float64(x + p.y)}})",
		"x := fmt.Sprint(x, \"!\")\nx",
		"nb.Check(errors.New(\"no \" + x))",
	} {
		cells = append(cells, map[string]any{"cell_type": "code", "source": strings.SplitAfter(source, "\n")})
	}
	out := t.TempDir()
	notebook := filepath.Join(t.TempDir(), "mine.ipynb")
	content, _ := json.Marshal(map[string]any{"cells": cells})
	if err := os.WriteFile(notebook, content, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := bundle(t.Context(), module, target, []string{notebook}, false); err != nil {
		t.Fatal(err)
	}
	t.Setenv("MANYMODES_CACHE", t.TempDir())
	_ = exec.Command(filepath.Join(module, target), "mine", "--out", out, "--set", "x=1").Run() // Its cached results must not be used.
	printed, err := exec.Command(filepath.Join(module, target), "mine", "--out", out, "--set", "x=7").CombinedOutput()
	if err == nil || !strings.Contains(string(printed), "cell [6]: no 7!") {
		t.Errorf("it ended with %v, after\n%s", err, printed)
	}
	for file, wanted := range map[string][]string{
		"mine.ipynb":   {`"text": "printed\n"`, `"text/plain": "14"`, `"text/plain": "280"`, `"text/plain": "7!"`},
		"results.json": {`"value": 10,`, `"ok": false`},
	} {
		text, _ := os.ReadFile(filepath.Join(out, file))
		rest := string(text)
		for _, want := range wanted {
			if !strings.Contains(rest, want) {
				t.Errorf("%s lacks %s:\n%s", file, want, text)
			}
		}
	}
}
