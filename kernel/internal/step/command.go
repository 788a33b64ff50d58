package step

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Command prepares a program with extra environment variables. When ctx ends, the program is
// asked to stop, and killed if it has not done so 15 s later.
func Command(ctx context.Context, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 15 * time.Second
	dieWithParent(cmd)
	return cmd
}

// Output runs cmd and returns what it printed. An error carries the end of its complaints.
func Output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		words := append([]string{filepath.Base(cmd.Path)}, cmd.Args[1:min(2, len(cmd.Args))]...)
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, Tail(stdout.String()+stderr.String(), 15))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// Run is Output for a program whose output does not matter.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// Tail returns the last n lines of text, indented.
func Tail(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return "    " + strings.Join(lines[max(0, len(lines)-n):], "\n    ")
}

// Installed returns the paths of those programs that are on PATH, in the order given.
func Installed(names ...string) []string {
	var paths []string
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// CondaTools returns the installed programs that can fetch from conda-forge, quickest first.
func CondaTools() []string {
	tools := Installed("micromamba", "mamba", "conda")
	// These tools' own installers often define a shell function and leave PATH alone.
	return append(tools, Installed(os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE"))...)
}

// CondaCreate makes a new environment from conda-forge.
func CondaCreate(ctx context.Context, tool, dir string, packages ...string) error {
	args := []string{"create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	unlisted := []string{"CONDA_REGISTER_ENVS=false"} // Only conda can keep it off the user's list.
	return Run(Command(ctx, unlisted, tool, append(args, packages...)...))
}
