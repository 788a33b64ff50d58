package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

var jupyterPackages = []string{"jupyterlab>=4.2,<5", "nbconvert>=7", "nbclient>=0.7"}

// checkJupyter prints the interpreter and JupyterLab's version, or fails if they will not do.
// It reads the packages' records, since importing them takes seconds.
const checkJupyter = `
import sys
from importlib.metadata import version
def release(name): return tuple(int(n) for n in version(name).split(".")[:2])
assert (4, 2) <= release("jupyterlab") < (5, 0) and release("nbconvert") >= (7, 0) and release("nbclient") >= (0, 7)
print(sys.executable)
print(version("jupyterlab"))
`

const jupyterAdvice = "install micromamba, mamba, conda, uv, or Python 3.9 or later with venv and pip " +
	"(python3-venv on Debian or Ubuntu); or put JupyterLab 4.2 or later on PATH"

func (in *Install) jupyterDir() string { return filepath.Join(in.home, "jupyter") }

// findJupyter tries the product's own copy, then the interpreter behind jupyter-lab on PATH.
func (in *Install) findJupyter(ctx context.Context) (python, version string) {
	var candidates []string
	if step.Done(in.jupyterDir(), step.Key(jupyterPackages...)) {
		candidates = append(candidates, filepath.Join(in.jupyterDir(), "bin", "python"))
	}
	for _, script := range step.Installed("jupyter-lab") {
		candidates = append(candidates, interpretersOf(script)...)
	}
	for _, candidate := range append(candidates, step.Installed("python3")...) {
		if out, err := step.Output(step.Command(ctx, nil, candidate, "-c", safePath+checkJupyter)); err == nil {
			python, version, _ = strings.Cut(out, "\n")
			return python, version
		}
	}
	return "", ""
}

// safePath stops a file in the working folder from standing in for one of Python's modules.
const safePath = "import sys; sys.path = [p for p in sys.path if p]\n"

func interpretersOf(script string) []string {
	var found []string
	if content, err := os.ReadFile(script); err == nil {
		first, _, _ := strings.Cut(string(content), "\n")
		if program, ok := strings.CutPrefix(first, "#!"); ok && strings.HasPrefix(filepath.Base(program), "python") {
			found = append(found, strings.TrimSpace(program))
		}
	}
	if real, err := filepath.EvalSymlinks(script); err == nil {
		found = append(found, filepath.Join(filepath.Dir(real), "python3"))
	}
	return slices.Compact(found)
}

func (in *Install) ensureJupyter(ctx context.Context) error {
	dir, key := in.jupyterDir(), step.Key(jupyterPackages...)
	wasInstalled := step.Done(dir, key)
	if in.Python, _ = in.findJupyter(ctx); in.Python != "" || ctx.Err() != nil {
		return ctx.Err()
	}
	installers := jupyterInstallers()
	if len(installers) == 0 {
		return errors.New("JupyterLab is missing, and nothing here can install it: " + jupyterAdvice)
	}
	if wasInstalled {
		_ = os.RemoveAll(dir) // It has stopped working, say because the Python behind it has gone.
	}
	var failures []error
	for _, installer := range installers {
		err := step.Ensure(ctx, in.progress, "Installing JupyterLab with "+installerName(installer), dir, key, func() error {
			return installJupyter(ctx, installer, dir)
		})
		if err == nil || ctx.Err() != nil {
			in.Python = filepath.Join(dir, "bin", "python")
			return err
		}
		failures = append(failures, err)
	}
	return fmt.Errorf("JupyterLab could not be installed. Check the network, or %s.\n%w", jupyterAdvice, errors.Join(failures...))
}

func jupyterInstallers() []string {
	return append(step.CondaTools(), step.Installed("uv", "python3")...)
}

func installerName(installer string) string {
	if name := filepath.Base(installer); name != "python3" {
		return name
	}
	return "pip"
}

func installJupyter(ctx context.Context, installer, dir string) error {
	python := filepath.Join(dir, "bin", "python")
	var commands [][]string
	switch installerName(installer) {
	case "uv":
		commands = [][]string{{installer, "venv", dir}, append([]string{installer, "pip", "install", "--python", python}, jupyterPackages...)}
	case "pip":
		commands = [][]string{{installer, "-I", "-m", "venv", dir}, append([]string{python, "-I", "-m", "pip", "install", "--no-user"}, jupyterPackages...)}
	default:
		if err := step.CondaCreate(ctx, installer, dir, jupyterPackages...); err != nil {
			return err
		}
	}
	for _, command := range append(commands, []string{python, "-c", safePath + checkJupyter}) {
		if err := step.Run(step.Command(ctx, nil, command[0], command[1:]...)); err != nil {
			return err
		}
	}
	return nil
}
