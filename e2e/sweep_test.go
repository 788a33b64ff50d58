package e2e

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// sweptCell trains, and anneals a Gaussian whose log Z is log 2π. Where a file called hold-SEED is
// there, it stops its training half way, and waits to be killed.
const sweptCell = `
seed, word := nb.Param("seed", 1), nb.Param("word", "")
train, settings := data.SetA.Draw(100, 1), baseline.MDNConfig{Steps: 3000, Seed: uint64(seed)}
if os.Remove(fmt.Sprint("hold-", seed)) == nil {
	ctx, stop := context.WithCancel(nb.Context())
	_, err := baseline.FitMDN(learn.WithProgress(ctx, func(p learn.Progress) { if p.Done > 0 { stop() } }), settings, train)
	fmt.Println(err)
	os.WriteFile(fmt.Sprint("held-", seed), []byte(os.Getenv("SLURM_ARRAY_JOB_ID")+"_"+os.Getenv("SLURM_ARRAY_TASK_ID")), 0o644)
	time.Sleep(time.Hour)
}
score := nb.Must(nb.Fit(baseline.FitMDN, settings, train).LogLikelihood(nb.Context(), train))
bowl := mcmc.Target{Dim: 2, Energy: func(v *graph.Node, _ []*graph.Node) *graph.Node { return graph.DivScalar(graph.ReduceSum(graph.Square(v), 1), 2) }}
z := nb.Must(mcmc.AIS(nb.Context(), bowl, mcmc.Annealing{Runs: 50, Temperatures: 20, Leapfrogs: 3, Seed: uint64(seed), Base: &mcmc.Gaussian{Mean: []float64{1, 0}}}))
nb.Record(nb.Result{ID: "score", Data: word, Estimate: score}, nb.Result{ID: "logz", Estimate: z.Estimate, LogZ: z})`

func TestASweepGivesTheSameHereAndOnSlurm(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	dir := t.TempDir()
	const word = `$(touch pwned); 'a',b`
	notebook := writeNotebook(t, dir, "swept", sweptCell)
	sweep := func(out string, more ...string) *exec.Cmd {
		cmd := in.command(t, append([]string{"sweep", notebook, "--set", `word="` + word + `"`, "--seeds", "2", "--out", out}, more...)...)
		cmd.Env = append(cmd.Env, "MANYMODES_CACHE="+out+"-cache")
		return cmd
	}
	here := dir + "/here"
	contains(t, finish(t, sweep(here, "--jobs", "2"), 0), "2 of 2 jobs to run", "2 mean", "2 pooled")
	contains(t, finish(t, sweep(here), 0), "0 of 2 jobs to run")
	r := readResults(t, here).Results
	if len(r) != 2 || r[0].Data != word || !(r[0].StdErr > 0) || math.Abs(r[1].Value-math.Log(2*math.Pi)) > 4*r[1].StdErr || r[1].StdErr > 0.1 {
		t.Errorf("%+v", r)
	}
	if !exists(here + "/plot.png") {
		t.Error("there is no plot")
	}

	t.Run("Slurm", func(t *testing.T) {
		c, there := startSlurm(t), dir+"/there 100%j"
		submit := func(more ...string) *exec.Cmd {
			cmd := c.inside(sweep(there, append([]string{"--slurm", "--", "--partition", "test", "--gres", "gpu:1", "--time=10"}, more...)...))
			cmd.Env = append(cmd.Env, "SBATCH_EXPORT=NONE")
			return cmd
		}
		writeFile(t, dir+"/hold-1", nil)
		writeFile(t, dir+"/hold-2", nil)
		contains(t, finish(t, submit(), 0), "Submitted")
		contains(t, finish(t, submit(), 1), "still in Slurm's queue")
		if asked := c.run("squeue", "--noheader", "--format=%j %b"); !strings.Contains(asked, "gpu:1") || !strings.Contains(asked, "manymodes-merge N/A") {
			t.Errorf("the jobs ask for\n%s", asked)
		}
		task := func(seed string) (id string) {
			waitFor(t, "job "+seed, func() bool {
				content, _ := os.ReadFile(dir + "/held-" + seed)
				id = string(content)
				return id != ""
			})
			return id
		}
		c.run("scontrol", "requeue", task("1"))
		c.run("scancel", "--signal=KILL", task("2"))
		c.drain()
		if r := readResults(t, there); len(r.Results) != 0 {
			t.Errorf("the killed job was averaged away: %+v", r.Results)
		}
		contains(t, readFile(t, there, "results.json"), `"job": "swept seed=2"`)
		contains(t, readFile(t, there, "slurm", "merge.txt"), "FAIL  swept seed=2", "log.txt", "1 of 2 jobs")

		contains(t, finish(t, submit("--export=NONE"), 0), "1 of 2 jobs to run")
		c.drain()
		if got, want := readFile(t, there, "results.json"), readFile(t, here, "results.json"); got != want {
			t.Errorf("Slurm gave\n%s\nand this machine\n%s", got, want)
		}
		jobs, _ := filepath.Glob(there + "/jobs/*/swept.ipynb")
		for _, job := range jobs {
			contains(t, outputsOf(t, job), "resumes at step")
		}
		if len(jobs) != 2 || strings.Contains(readFile(t, there, "slurm", "task.sh"), "pwned") {
			t.Errorf("the jobs are %v, or a value went through a script", jobs)
		}
	})
}
