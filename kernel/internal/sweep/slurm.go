package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

// slurmDir holds the last submission: the program, the scripts and their environment, a link to each task's folder, and ids.
const slurmDir = "slurm"

// The scripts are fixed text. Paths come to them as arguments, and users' values stay in job.json.
const (
	taskScript  = "#!/bin/sh\n. \"$1/environment\"\nexec \"$1/manymodes\" " + JobCommand + " \"$1/$SLURM_ARRAY_TASK_ID\"\n"
	mergeScript = "#!/bin/sh\n. \"$1/environment\"\nexec \"$1/manymodes\" sweep --merge-only --out \"$2\"\n"
)

// CheckSlurm refuses, before anything is written, what could not be submitted.
func CheckSlurm(options []string) error {
	if len(options) > 0 && !strings.HasPrefix(options[0], "-") {
		return fmt.Errorf("after --, %q is not an option of sbatch, such as --time=2:00:00", options[0])
	}
	for _, option := range options {
		if name := optionName(option); slices.Contains([]string{"-a", "--array", "-o", "--output", "-e", "--error", "--wrap", "-M", "--clusters"}, name) {
			return fmt.Errorf("sbatch's %s cannot be passed on: a sweep makes its own array and logs, on the default cluster, and --jobs limits how many run at once", name)
		}
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("--slurm needs sbatch, which is not on PATH: run this on the cluster's login node")
	}
	return nil
}

// CheckIdle refuses to start a sweep whose last submission is still in Slurm's queue.
func CheckIdle(ctx context.Context, dir string) error {
	submitted, err := os.ReadFile(filepath.Join(dir, slurmDir, "ids"))
	if err != nil || len(step.Installed("squeue")) == 0 {
		return nil
	}
	queue, err := step.Output(step.Command(ctx, nil, "squeue", "--noheader", "--all", "--format=%F", "--user", strconv.Itoa(os.Getuid())))
	if err != nil {
		return fmt.Errorf("cannot tell whether this sweep is still in Slurm's queue: %w", err)
	}
	for id := range strings.FieldsSeq(string(submitted)) {
		if slices.Contains(strings.Fields(queue), id) {
			return fmt.Errorf("this sweep is still in Slurm's queue: wait for it, see how far it is with --merge-only, or end it with `scancel %s`", submitted)
		}
	}
	return nil
}

// Submit queues the missing jobs as an array, and a merge that runs however they end.
func (p Plan) Submit(ctx context.Context, program string, atOnce int, options []string) (array, merge string, err error) {
	dir, missing := filepath.Join(p.Dir, slurmDir), p.Missing()
	if err := p.stage(dir, program, missing); err != nil {
		return "", "", err
	}
	tasks := fmt.Sprint("--array=0-", len(missing)-1)
	if atOnce > 0 {
		tasks += fmt.Sprint("%", atOnce)
	}
	logs := "--output=" + strings.ReplaceAll(dir, "%", "%%")
	sbatch := func(name string, options, environment []string, own ...string) (string, error) {
		// The user's options override the first group, and the last overrides theirs. A site may export nothing
		// by default, but a job must see the variables that it would see here.
		args := slices.Concat([]string{"--job-name=" + name, "--requeue", "--open-mode=append", "--export=ALL"}, options, []string{"--parsable"}, own)
		cmd := step.Command(ctx, nil, "sbatch", args...)
		cmd.Env = environment
		out, err := step.Output(cmd)
		id, _, _ := strings.Cut(out[strings.LastIndex(out, "\n")+1:], ";")
		if _, notID := strconv.Atoi(id); err == nil && notID != nil {
			err = fmt.Errorf("sbatch queued nothing. It said %q", out)
		}
		return id, err
	}
	if array, err = sbatch("manymodes", options, os.Environ(), tasks, logs+"/%a/"+logFile, filepath.Join(dir, "task.sh"), dir); err != nil {
		return "", "", err
	}
	// A partition of GPUs may refuse a job that asks for none, and a site may have no other.
	for _, dropped := range [][]string{gpuOptions, slices.Concat(gpuOptions, placeOptions), nil} {
		merge, err = sbatch("manymodes-merge", without(options, dropped), withoutDefaults(os.Environ(), dropped),
			"--dependency=afterany:"+array, logs+"/merge.txt", filepath.Join(dir, "merge.sh"), dir, p.Dir)
		if err == nil {
			break
		}
	}
	if err != nil {
		merge, err = "", fmt.Errorf("the jobs are queued as %s, but their merge is not, so use --merge-only when they end: %w", array, err)
	}
	return array, merge, errors.Join(err, step.WriteFile(filepath.Join(dir, "ids"), []byte(strings.TrimSpace(array+" "+merge))))
}

// The options of sbatch that ask for a GPU or a whole node, and those that choose where a job runs.
var (
	gpuOptions = []string{"--gres", "--gres-flags", "-G", "--gpus", "--gpus-per-node", "--gpus-per-socket", "--gpus-per-task", "--gpu-bind", "--gpu-freq",
		"--cpus-per-gpu", "--mem-per-gpu", "--ntasks-per-gpu", "--tres-per-task", "--tres-bind", "--exclusive"}
	placeOptions = []string{"-p", "--partition", "-q", "--qos", "-C", "--constraint", "-w", "--nodelist", "--reservation"}
)

func optionName(option string) string {
	if name, _, _ := strings.Cut(option, "="); strings.HasPrefix(name, "--") {
		return name
	}
	return fmt.Sprintf("%.2s", option)
}

// without removes some options, and the values that follow them.
func without(options, names []string) (rest []string) {
	dropping := false
	for _, option := range options {
		if strings.HasPrefix(option, "-") {
			dropping = slices.Contains(names, optionName(option))
		}
		if !dropping {
			rest = append(rest, option)
		}
	}
	return rest
}

// withoutDefaults removes the variables that stand for some options, as SBATCH_GRES does for --gres.
func withoutDefaults(environment, names []string) []string {
	return slices.DeleteFunc(environment, func(assignment string) bool {
		option, ok := strings.CutPrefix(assignment, "SBATCH_")
		return ok && slices.Contains(names, optionName("--"+strings.ToLower(strings.ReplaceAll(option, "_", "-"))))
	})
}

// needed matches the variables without which a job would not run, or would run on another backend. None holds a secret.
var needed = regexp.MustCompile(`^(PATH|HOME|XDG_(CACHE|CONFIG)_HOME|LD_LIBRARY_PATH|CC|CXX|CGO_\w+|XLA_FLAGS|PJRT_\w+|GOMLX_\w+|MANYMODES_\w+|` +
	`GO(ROOT|PATH|CACHE|MODCACHE|FLAGS|ENV|TOOLCHAIN|EXPERIMENT)|PYTHON(PATH|HOME|USERBASE))=`)

// neededVariables holds them as a script's commands. They count if the user's --export has left them out.
func neededVariables() (script []byte) {
	for _, assignment := range os.Environ() {
		name, value, _ := strings.Cut(assignment, "=")
		quoted := "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		if name == "PATH" {
			script = fmt.Appendf(script, "export PATH=%s\"${PATH:+:$PATH}\"\n", quoted)
		} else if needed.MatchString(assignment) {
			script = fmt.Appendf(script, "[ -n \"${%s+set}\" ] || export %[1]s=%s\n", name, quoted)
		}
	}
	return script
}

// stage also copies the program, which `go run` deletes and an upgrade would replace.
func (p Plan) stage(dir, program string, jobs []Job) error {
	binary, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	err = errors.Join(os.RemoveAll(dir), step.WriteFile(filepath.Join(dir, "task.sh"), []byte(taskScript)),
		step.WriteFile(filepath.Join(dir, "merge.sh"), []byte(mergeScript)), step.WriteFile(filepath.Join(dir, "environment"), neededVariables()),
		renameio.WriteFile(filepath.Join(dir, "manymodes"), binary, 0o755, renameio.WithTempDir(dir)))
	for i, job := range jobs {
		err = errors.Join(err, os.Symlink(filepath.Join("..", "jobs", job.Folder), filepath.Join(dir, strconv.Itoa(i))))
	}
	return err
}
