package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestJupytersOwnClients runs jupyter_kernel_test, papermill and jupyter-console on a registered kernel.
func TestJupytersOwnClients(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	cache, err := os.UserCacheDir()
	bin, dir := filepath.Join(cache, "manymodes-clients", "bin"), t.TempDir()
	if err != nil || !exists(bin+"/papermill") {
		lacks(t, "papermill")
	}
	register := in.command(t, "setup", "--register", dir)
	register.Env = append(register.Env, "PATH="+os.Getenv("PATH")+":"+bin)
	contains(t, finish(t, register, 0), "papermill can pass parameters")
	tests := exec.CommandContext(t.Context(), bin+"/python", "-B", "clients_test.py")
	tests.Env = append(register.Env, "JUPYTER_PATH="+dir, "JUPYTER_RUNTIME_DIR="+t.TempDir(), "JUPYTER_CONFIG_DIR="+t.TempDir(), "PROMPT_TOOLKIT_NO_CPR=1")
	report := finish(t, tests, 0)
	if t.Log(report); strings.Contains(report, "skipped") {
		t.Error("a test was skipped")
	}
}
