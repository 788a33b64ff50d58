package kernel

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

//go:embed driver.py
var driver []byte

// A workspace is the temporary folder of one lab or run: its kernelspec, and its scratch files.
type workspace struct {
	*setup.Install
	dir string
}

func newWorkspace(install *setup.Install) (workspace, error) {
	dir, err := os.MkdirTemp("", "manymodes-")
	if err != nil {
		return workspace{}, err
	}
	w := workspace{install, dir}
	if w.dir, err = filepath.Abs(dir); err != nil {
		return workspace{}, err
	}
	return w, os.WriteFile(w.file("driver.py"), driver, 0o600)
}

func (w workspace) file(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) remove() { _ = os.RemoveAll(w.dir) }

// python prepares Jupyter's interpreter, which will see this workspace's kernel.
func (w workspace) python(ctx context.Context, args ...string) *exec.Cmd {
	return step.Command(ctx, w.JupyterEnvironment(w.dir), w.Python, args...)
}
