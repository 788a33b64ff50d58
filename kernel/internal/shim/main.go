// Shim stands first on the kernel's PATH under the names go and goimports, the two programs that
// GoNB runs for each cell. It makes them quick, certain and offline for the packages of the
// prelude, and hands all else to the real programs.
package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

func main() {
	run := runGo
	if filepath.Base(os.Args[0]) == "goimports" {
		run = runGoimports
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func become(program string, args ...string) error {
	err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return fmt.Errorf("cannot start %q: %w; run `manymodes doctor`", program, err)
}

func runGoimports(args []string) error {
	if len(args) == 2 && args[0] == "-w" {
		if source, err := os.ReadFile(args[1]); err == nil {
			if err := os.WriteFile(args[1], withPrelude(source), 0o600); err != nil {
				return err
			}
		}
	}
	real, err := exec.LookPath("goimports-real")
	if err != nil {
		return err
	}
	return become(real, args...)
}

func runGo(args []string) error {
	goTool := os.Getenv(prelude.GoVar)
	switch {
	case slices.Equal(args, []string{"get"}) && inCellFolder():
		return fetchMissing(goTool, "main.go")
	case slices.Equal(args, []string{"get", "-t"}) && inCellFolder():
		return fetchMissing(goTool, "main_test.go")
	case len(args) > 2 && args[0] == "build" && args[1] == "-o" && inCellFolder():
		// The go command and the linker live for a moment, much of it spent collecting garbage.
		_ = os.Setenv("GOGC", cmp.Or(os.Getenv("GOGC"), "800"))
		return buildCell(goTool, args)
	}
	return become(goTool, args...)
}

func inCellFolder() bool {
	here, err := os.Stat(".")
	cell, cellErr := os.Stat(os.Getenv("GONB_TMP_DIR"))
	return err == nil && cellErr == nil && os.SameFile(here, cell)
}

// fetchMissing replaces GoNB's bare `go get`, which asks the network about every module for every
// cell and may move a pinned version. It fetches only what the workspace cannot supply.
func fetchMissing(goTool, file string) error {
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	foreign := foreignImports(source)
	if len(foreign) == 0 {
		return nil
	}
	const broken = "{{if or .Error .DepsErrors}}{{.ImportPath}}{{end}}"
	list := exec.Command(goTool, append([]string{"list", "-e", "-f", broken}, foreign...)...)
	list.Stderr = os.Stderr
	out, err := list.Output()
	missing := strings.Fields(string(out))
	if err != nil || len(missing) == 0 {
		return err
	}
	return become(goTool, append([]string{"get"}, missing...)...)
}
