package setup

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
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
	return in.WriteKernelspec(dataDir, vars)
}

// WriteKernelspec describes the kernel in dataDir, a Jupyter data folder. vars, each NAME=value,
// reach every cell. It also adds the kernel's extension of JupyterLab.
func (in *Install) WriteKernelspec(dataDir string, vars []string) error {
	linker, err := os.ReadFile(in.toolDir("device") + "/ldflags")
	if err != nil {
		return err
	}
	path := []string{filepath.Dir(in.goTool()), in.toolDir("goimports")}
	argv := []string{in.toolDir("kernel") + "/kernel", "-kernel", "{connection_file}",
		"-gonb", in.toolDir("gonb") + "/gonb", "-module", in.Module, "-goroot", in.goEnv.GOROOT, "-device", in.toolDir("device")}
	if string(linker) == quickLink && len(in.usersGoFlags()) == 0 {
		argv = append(argv, "-link", quickLink)
	}
	// Jupyter expands $NAME in these values.
	literal := strings.NewReplacer("$", "$$").Replace
	environment := map[string]string{"PATH": literal(strings.Join(path, ":")) + ":${PATH}"}
	for _, assignment := range slices.Concat(in.Backend.environment(), vars, []string{
		env.HomeVar + "=" + in.home,
		"GOFLAGS=" + in.goFlags(string(linker)),
		"GOWORK=",
	}) {
		name, value, _ := strings.Cut(assignment, "=")
		environment[name] = literal(value)
	}
	spec, err := json.MarshalIndent(map[string]any{
		"argv":           argv,
		"display_name":   "Go (manymodes)",
		"language":       "go",
		"interrupt_mode": "message",
		"env":            environment,
	}, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(step.WriteFile(filepath.Join(dataDir, "kernels", KernelName, "kernel.json"), spec), writeExtension(dataDir))
}

//go:embed page.js
var extension []byte

func writeExtension(dataDir string) error {
	const name = "manymodes-page"
	// A browser keeps the script for good, so its name changes with it.
	dir, script := filepath.Join(dataDir, "labextensions", name), "static/remoteEntry."+step.Key(string(extension))+".js"
	description := fmt.Appendf(nil, `{"name": %q, "version": "1.0.0", "jupyterlab": {"extension": true, "_build": {"load": %q, "extension": "./extension"}}}`, name, script)
	return errors.Join(step.WriteFile(filepath.Join(dir, script), extension), step.WriteFile(filepath.Join(dir, "package.json"), description))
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
	}
	if strings.HasPrefix(in.Python, in.jupyterDir()) {
		vars = append(vars, "PYTHONNOUSERSITE=1", "PYTHONPATH=")
	}
	return vars
}

// GoFolders returns where Go's own sources and the module cache are; stack traces name both.
func (in *Install) GoFolders() (root, modules string) { return in.goEnv.GOROOT, in.goEnv.GOMODCACHE }
