package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// requireClusterVar makes a missing JupyterHub or Slurm a failure, as it is in CI.
const requireClusterVar = "MANYMODES_REQUIRE_CLUSTER"

func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv(requireClusterVar) != "" {
		t.Fatal(what + " is required: run .ci/install-cluster")
	}
	t.Skip(what + " is missing: run .ci/install-cluster")
}

// daemon runs a program until the test ends, and shows the end of its log if the test fails.
func daemon(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended.
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		if _ = cmd.Wait(); t.Failed() {
			text := readFile(t, log.Name())
			t.Logf("%s:\n%s", cmd, text[max(0, len(text)-4000):])
		}
		must(t, log.Close())
	})
}
