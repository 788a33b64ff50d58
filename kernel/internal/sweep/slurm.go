package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

// slurmDir holds the last submission: the program, the scripts, a link to each task's folder, and ids.
const slurmDir = "slurm"

// The scripts are fixed text. Paths come to them as arguments, and users' values stay in job.json.
const (
	taskScript  = "#!/bin/sh\nexec \"$1/manymodes\" " + JobCommand + " \"$1/$SLURM_ARRAY_TASK_ID\"\n"
	mergeScript = "#!/bin/sh\nexec \"$1/manymodes\" sweep --merge-only --out \"$2\"\n"
)

// CheckSlurm refuses, before anything is written, what could not be submitted.
func CheckSlurm(options []string) error {
	if len(options) > 0 && !strings.HasPrefix(options[0], "-") {
		return fmt.Errorf("after --, %q is not an option of sbatch, such as --time=2:00:00", options[0])
	}
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(name, "--") {
			name = fmt.Sprintf("%.2s", name)
		}
		if slices.Contains([]string{"-a", "--array", "-o", "--output", "-e", "--error", "--wrap", "-M", "--clusters"}, name) {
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
	sbatch := func(name string, own ...string) (string, error) {
		// The user's options override the first group, and the last overrides theirs.
		args := slices.Concat([]string{"--job-name=" + name, "--requeue", "--open-mode=append"}, options, []string{"--parsable"}, own)
		out, err := step.Output(step.Command(ctx, nil, "sbatch", args...))
		id, _, _ := strings.Cut(out[strings.LastIndex(out, "\n")+1:], ";")
		if _, notID := strconv.Atoi(id); err == nil && notID != nil {
			err = fmt.Errorf("sbatch queued nothing. It said %q", out)
		}
		return id, err
	}
	if array, err = sbatch("manymodes", tasks, logs+"/%a/"+logFile, filepath.Join(dir, "task.sh"), dir); err != nil {
		return "", "", err
	}
	merge, err = sbatch("manymodes-merge", "--dependency=afterany:"+array, logs+"/merge.txt", filepath.Join(dir, "merge.sh"), dir, p.Dir)
	if err != nil {
		merge, err = "", fmt.Errorf("the jobs are queued as %s, but their merge is not, so use --merge-only when they end: %w", array, err)
	}
	return array, merge, errors.Join(err, step.WriteFile(filepath.Join(dir, "ids"), []byte(strings.TrimSpace(array+" "+merge))))
}

// stage also copies the program, which `go run` deletes and an upgrade would replace.
func (p Plan) stage(dir, program string, jobs []Job) error {
	binary, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	err = errors.Join(os.RemoveAll(dir), step.WriteFile(filepath.Join(dir, "task.sh"), []byte(taskScript)),
		step.WriteFile(filepath.Join(dir, "merge.sh"), []byte(mergeScript)),
		renameio.WriteFile(filepath.Join(dir, "manymodes"), binary, 0o755, renameio.WithTempDir(dir)))
	for i, job := range jobs {
		err = errors.Join(err, os.Symlink(filepath.Join("..", "jobs", job.Folder), filepath.Join(dir, strconv.Itoa(i))))
	}
	return err
}
