package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSetUpIsQuickWhenThereIsNothingToDo(t *testing.T) {
	in := needSetUp(t)
	finish(t, in.command(t, "setup"), 0) // A change to go.mod leaves the library to compile.
	best := time.Hour
	for range 3 {
		start := time.Now()
		if out := finish(t, in.command(t, "setup"), 0); strings.Contains(out, "...") {
			t.Fatalf("it did something:\n%s", out)
		}
		best = min(best, time.Since(start))
	}
	if t.Log(best); best > 2*time.Second {
		t.Error("too slow")
	}
}

// firstNotebook is the one that the guide opens with.
var firstNotebook = []string{
	`train := data.SetC.Draw(3000, 1)`,
	`model := nb.Must(sfnn.Fit(nb.Context(), sfnn.Config{Steps: 200}, train))`,
	`samples := nb.Must(model.Sample(nb.Context(), train.X, 1))`,
	`fig.New("Three answers for each x", "x", "y").Points("samples", fig.Col(train.X, 0), fig.Col(samples, 0))`,
}

func TestTheFirstNotebookRuns(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	out := t.TempDir()
	finish(t, in.command(t, "run", "--out", out, writeNotebook(t, t.TempDir(), "first", append(firstNotebook, "%who")...)), 0)
	contains(t, outputsOf(t, out, "first.ipynb"), "image/png", "*sfnn.Model", "3000×1")
}

// Two runs share one home, and each keeps its own flags.
func TestRun(t *testing.T) {
	in := needSetUp(t)
	for _, scale := range []string{"smoke", "paper"} {
		t.Run(scale, func(t *testing.T) {
			t.Parallel()
			out, data := t.TempDir(), t.TempDir()
			source := writeNotebook(t, t.TempDir(), "all",
				`import . "github.com/gomlx/gomlx/pkg/core/graph"`,
				`func record(id string, v float64) { nb.Record(nb.Result{ID: id, Data: nb.DataDir(), Estimate: learn.Estimate{Value: v}}) }
%%
record("square", 0)
record("length", float64(utf8.RuneCountInString(nb.Param("word", ""))))
fmt.Println(nb.Scale(), nb.Param("word", ""), nb.DataDir(), rand.IntN(1))
fmt.Fprintln(os.Stderr, "a child's exit status 1 is only a remark")
for i := range 3 { gonbui.UpdateHTML("live", fmt.Sprint("update ", i)) }
nb.Show(fig.New("", "x", "y").Line("", []float64{0, 1}, []float64{0, 1}))`,
				`%%
square := func(x []*Node) []*Node { return []*Node{Square(x[0])} }
record("square", nb.Must(compute.Eval(nb.Context(), square, mat.NewDense(1, 1, []float64{7})))[0].At(0, 0))
fmt.Println("computed on", compute.Name())`)
			before := readFile(t, source)
			word := "$HOME," + scale
			printed := finish(t, in.command(t, "run", source, "--out", out, "--scale", scale, "--data", data, "--set", "word="+word, "-v"), 0)
			contains(t, printed, " s  [3] square :=")

			r := readResults(t, out)
			if r.Backend != in.Backend || r.Scale != scale || len(r.Notebooks) != 1 || !r.Notebooks[0].OK || r.Notebooks[0].Seconds <= 0 {
				t.Errorf("%+v", r)
			}
			if len(r.Results) != 2 || r.Results[0].Value != 49 || r.Results[1].Value != float64(len(word)) || r.Results[0].Data != "$DATA" {
				t.Errorf("%+v", r.Results)
			}
			outputs := outputsOf(t, out, "all.ipynb")
			contains(t, outputs, scale+" "+word+" $DATA 0", "update 2", "image/png", "computed on "+in.Backend)
			contains(t, readFile(t, out, "all.html"), "update 2", "data:image/png")
			for _, unwanted := range []string{"update 1", data, "iopub"} {
				if strings.Contains(readFile(t, out, "all.ipynb"), unwanted) {
					t.Errorf("the executed notebook holds %q", unwanted)
				}
			}
			if readFile(t, source) != before {
				t.Error("the source changed")
			}
		})
	}
}

func TestEveryKindOfFailureIsReported(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	dir, out := t.TempDir(), t.TempDir()
	failures := map[string]struct{ cell, want string }{
		"compile": {"%%\nnonesuch()", "did not compile"},
		"unused":  {"func f() *sfnn.Model { return 1 }", "did not compile"},
		"panic":   {"%%\npanic(\"boom\")", "line 2: panic: boom"},
		"exit":    {"%%\nfmt.Fprint(os.Stderr, \"no newline\")\nos.Exit(3)", "line 3: the program ended with code 3"},
		"kill":    {"%%\nsyscall.Kill(os.Getpid(), syscall.SIGKILL)", "the program was killed"},
		"shell":   {"!false", "line 1: the command ended with code 1"},
		"kernel":  {"%%\nsyscall.Kill(os.Getppid(), syscall.SIGKILL)", "the kernel died"},
	}
	for name, failure := range failures {
		writeNotebook(t, dir, name, "!echo before", failure.cell, "!echo after")
	}
	writeNotebook(t, dir, "sound", "!echo fine")
	printed := finish(t, in.command(t, "run", dir, "--out", out, "--in-place"), 1)
	contains(t, printed, "undefined: nonesuch", "panic: boom")
	if strings.Contains(printed, "exit status") || strings.Contains(printed, "main.go") {
		t.Errorf("an error speaks of the generated program:\n%s", printed)
	}
	r := readResults(t, out)
	if len(r.Notebooks) != len(failures)+1 {
		t.Fatalf("%+v", r)
	}
	for _, n := range r.Notebooks {
		failure, fails := failures[n.Name]
		if saved := outputsOf(t, dir, n.Name+".ipynb") != ""; n.OK == fails || saved == fails {
			t.Errorf("%+v; saved in place: %v", n, saved)
		}
		if !fails {
			continue
		}
		contains(t, n.Error, "cell 3, shown as [2]", failure.want)
		contains(t, printed, n.Name+": "+n.Error)
		if outputs := outputsOf(t, out, n.Name+".ipynb"); !strings.Contains(outputs, "before") || strings.Contains(outputs, "after") {
			t.Errorf("%s has the outputs %s", n.Name, outputs)
		}
	}
}

func TestStoppingARunKeepsItsWorkAndEndsTheCell(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	for want, flags := range map[string][]string{"interrupted": nil, "timed out after 12 s": {"--timeout", "12s"}} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			dir, out := t.TempDir(), t.TempDir()
			cmd := in.command(t, append([]string{"run", "--out", out, writeNotebook(t, dir, "slow", `%%
stop := make(chan os.Signal, 1)
signal.Notify(stop, os.Interrupt)
os.WriteFile(os.Getenv("MANYMODES_RESULTS"), []byte("{\"id\": \"early\"}\n"), 0o644)
os.WriteFile("pid", fmt.Append(nil, os.Getpid()), 0o644)
<-stop
fmt.Println("saved, but slow to stop")
time.Sleep(time.Hour)`)}, flags...)...)
			must(t, cmd.Start())
			waitFor(t, "the cell", func() bool { return exists(dir + "/pid") })
			if flags == nil {
				must(t, cmd.Process.Signal(os.Interrupt))
			}
			if cmd.Wait() == nil {
				t.Error("the run succeeded")
			}
			r := readResults(t, out)
			if len(r.Results) != 1 || len(r.Notebooks) != 1 {
				t.Fatalf("%+v", r)
			}
			contains(t, r.Notebooks[0].Error, "cell 2", want)
			contains(t, outputsOf(t, out, "slow.ipynb"), "saved, but slow to stop")
			if pid, err := strconv.Atoi(readFile(t, dir, "pid")); err != nil || syscall.Kill(pid, 0) == nil {
				t.Errorf("the cell's process %d lives on (%v)", pid, err)
			}
		})
	}
}

func TestACellCanImportAnotherModule(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	const module, goMod = "example.com/manymodes-greeting", "module example.com/manymodes-greeting\n"
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": goMod, "greeting.go": "package greeting\nconst Text = \"good day\"\n"} {
		file, err := files.Create(module + "@v1.0.0/" + name)
		must(t, err)
		_, err = fmt.Fprint(file, content)
		must(t, err)
	}
	must(t, files.Close())
	proxy, out := t.TempDir(), t.TempDir()
	for name, content := range map[string]string{"list": "v1.0.0\n", "v1.0.0.info": `{"Version": "v1.0.0"}`, "v1.0.0.mod": goMod, "v1.0.0.zip": archive.String()} {
		writeFile(t, filepath.Join(proxy, module, "@v", name), []byte(content))
	}
	cmd := in.command(t, "run", "--out", out, writeNotebook(t, t.TempDir(), "foreign",
		"import greeting \""+module+"\"\n%%\nfmt.Println(greeting.Text, nb.Scale(), floats.Sum([]float64{1, 2}))"))
	cmd.Env = append(cmd.Env, "GOPROXY=file://"+proxy, "GOSUMDB=off")
	finish(t, cmd, 0)
	contains(t, outputsOf(t, out, "foreign.ipynb"), "good day quick 3")
}
