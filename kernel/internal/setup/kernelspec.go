package setup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// KernelName is the name by which notebooks ask for the kernel.
const KernelName = "manymodes"

// Register describes the kernel for a Jupyter that manymodes does not start. Such a kernelspec may
// be used on other hardware, as in an image, so cells prefer a CUDA plugin wherever one works.
func (in *Install) Register(dataDir string) error {
	var vars []string
	gpu := in.candidates(request{devices: []string{"cuda"}})
	if os.Getenv(backendVar) == "" && in.Backend.Plugin != "" && len(gpu) > 0 {
		folders := []string{filepath.Dir(gpu[0].Plugin), filepath.Dir(in.Backend.Plugin)}
		vars = []string{backendVar + "=xla", pluginPathVar + "=" + strings.Join(folders, ":")}
	}
	return in.WriteKernelspec(dataDir, true, vars)
}

// WriteKernelspec describes the kernel in dataDir, a Jupyter data folder. vars, each NAME=value,
// reach every cell. Without completion, gopls is not started, which saves a core for a while.
func (in *Install) WriteKernelspec(dataDir string, completion bool, vars []string) error {
	linker, err := os.ReadFile(in.toolDir("probe") + "/ldflags")
	if err != nil {
		return err
	}
	path := []string{in.toolDir("shim"), in.toolDir("goimports")}
	if completion {
		path = append(path, in.toolDir("gopls"))
	}
	// Jupyter expands $NAME in these values.
	literal := strings.NewReplacer("$", "$$").Replace
	environment := map[string]string{"PATH": literal(strings.Join(path, ":")) + ":${PATH}"}
	for _, assignment := range slices.Concat(in.Backend.environment(), vars, []string{
		prelude.GoVar + "=" + in.goTool(),
		env.HomeVar + "=" + in.home,
		"GOFLAGS=" + in.goFlags(string(linker)),
		"GOWORK=",
	}) {
		name, value, _ := strings.Cut(assignment, "=")
		environment[name] = literal(value)
	}
	spec, err := json.MarshalIndent(map[string]any{
		"argv":           []string{in.toolDir("gonb") + "/gonb", "--kernel", "{connection_file}", "-raw_error", "-go_work=" + in.Module},
		"display_name":   "Go (manymodes)",
		"language":       "go",
		"interrupt_mode": "message",
		"env":            environment,
	}, "", "  ")
	if err != nil {
		return err
	}
	return step.WriteFile(filepath.Join(dataDir, "kernels", KernelName, "kernel.json"), spec)
}

// JupyterEnvironment makes a Jupyter program see the kernel in dataDir, and keep its settings and
// records in the product's home rather than among the user's own.
func (in *Install) JupyterEnvironment(dataDir string) []string {
	state := filepath.Join(in.home, "jupyter-state")
	vars := []string{
		"JUPYTER_PATH=" + strings.TrimSuffix(dataDir+":"+os.Getenv("JUPYTER_PATH"), ":"),
		"JUPYTER_CONFIG_DIR=" + filepath.Join(state, "config"),
		"JUPYTER_CONFIG_PATH=" + dataDir,
		"JUPYTER_DATA_DIR=" + filepath.Join(state, "data"),
		"JUPYTER_RUNTIME_DIR=" + filepath.Join(dataDir, "runtime"),
		"JUPYTERLAB_SETTINGS_DIR=" + filepath.Join(state, "settings"),
		"JUPYTERLAB_WORKSPACES_DIR=" + filepath.Join(state, "workspaces"),
		"PYTHONSAFEPATH=1",
	}
	if strings.HasPrefix(in.Python, in.jupyterDir()) {
		vars = append(vars, "PYTHONNOUSERSITE=1", "PYTHONPATH=")
	}
	return vars
}

// GoFolders returns where Go's own sources and the module cache are; stack traces name both.
func (in *Install) GoFolders() (root, modules string) { return in.goEnv.GOROOT, in.goEnv.GOMODCACHE }
