package setup

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

//go:embed jupyter_papermill.py
var translator string

// packageFolder prints where a Python's packages can be installed. Given an argument, it fails unless papermill is there.
const packageFolder = `
import importlib.util, os, site, sys, sysconfig
assert len(sys.argv) == 1 or importlib.util.find_spec("papermill")
own = sysconfig.get_path("purelib")
print(own if os.access(own, os.W_OK) or not site.ENABLE_USER_SITE else site.getusersitepackages())
`

// RegisterWithPapermill gives papermill the translator that it lacks for Go, as a small Python package. That goes
// beside the kernelspec, into the Python whose data folder this is, and into that of a papermill on PATH.
func (in *Install) RegisterWithPapermill(ctx context.Context, dataDir string) error {
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return err
	}
	beside := filepath.Join(dataDir, "kernels", KernelName, "python")
	commands := [][]string{{filepath.Join(dataDir, "..", "..", "bin", "python")}}
	for _, script := range step.Installed("papermill") {
		for _, python := range interpretersOf(script) {
			commands = append(commands, []string{python, "with papermill"})
		}
	}
	var done []string
	for _, command := range commands {
		folder, err := step.Output(step.Command(ctx, nil, command[0], append([]string{"-c", safePath + packageFolder}, command[1:]...)...))
		if err != nil || slices.Contains(done, folder) {
			continue
		}
		if done = append(done, folder); writeTranslator(folder) == nil {
			in.say("Added manymodes-papermill to %s, so that papermill can pass parameters", folder)
		} else {
			in.say("%s cannot be written to. For papermill to pass parameters, set PYTHONPATH=%s", folder, beside)
		}
	}
	return writeTranslator(beside)
}

// writeTranslator installs the package so that pip can remove it. Papermill has no entry point for a translator,
// but it loads those for engines as it starts.
func writeTranslator(folder string) (err error) {
	const info = "manymodes_papermill-1.dist-info/"
	files := map[string]string{
		"manymodes_papermill.py":  translator,
		info + "METADATA":         "Metadata-Version: 2.1\nName: manymodes-papermill\nVersion: 1\n",
		info + "entry_points.txt": "[papermill.engine]\nmanymodes = manymodes_papermill:NBClientEngine\n",
	}
	record := info + "RECORD,,\n"
	for name, content := range files {
		record += fmt.Sprintf("%s,,\n", name)
		err = errors.Join(err, step.WriteFile(filepath.Join(folder, name), []byte(content)))
	}
	return errors.Join(err, step.WriteFile(filepath.Join(folder, info+"RECORD"), []byte(record)))
}
