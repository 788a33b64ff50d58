// Bundle builds notebooks into one program, for a machine that has an XLA plugin but no Go or Jupyter.
// Run it at the top of a checkout:
//
//	go run ./kernel/cmd/bundle [-warm] NOTEBOOK.ipynb...
//
// It writes out/bundle, whose flags are those of `manymodes run`, and leaves its source in out/_bundle.
// With -warm it is built as a cell is, and needs kernel/cmd/device as its --device.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"go/build"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/manymodes/manymodes/internal/cell/bundled"
	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/step"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

func main() {
	asCell := flag.Bool("warm", false, "compute in the device's process, as a cell does")
	if flag.Parse(); flag.NArg() == 0 {
		log.Fatal("name the notebooks to build")
	}
	if err := bundle(context.Background(), ".", "out/bundle", flag.Args(), *asCell); err != nil {
		log.Fatal(err)
	}
}

// bundle builds the program at target, a path inside the module.
func bundle(ctx context.Context, module, target string, notebooks []string, asCell bool) error {
	// The go command's patterns leave out a folder whose name starts with an underscore.
	source := filepath.Join(filepath.Dir(target), "_"+filepath.Base(target))
	files, err := compose(ctx, toolchain.New(build.Default.GOROOT, module, nil), source, notebooks)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(module, source)); err != nil {
		return err
	}
	for name, content := range files {
		name = filepath.Join(module, source, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644)); err != nil {
			return err
		}
	}
	command := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", target, "./"+source)
	command.Dir, command.Stderr = module, os.Stderr
	if asCell {
		vars, err := cellWorkspace(ctx, module, source)
		if err != nil {
			return err
		}
		command.Env = append(os.Environ(), vars...)
	}
	return command.Run()
}

// cellWorkspace writes the cells' copy of go-xla among the source, and returns the go command's variables.
func cellWorkspace(ctx context.Context, module, source string) ([]string, error) {
	module, err := filepath.Abs(module)
	if err != nil {
		return nil, err
	}
	list := step.Command(ctx, nil, "go", "list", "-f", "{{.Module.Dir}}", warm.GoXLA+"/pkg/pjrt")
	list.Dir = module
	original, err := step.Output(list)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(module, source)
	work := fmt.Sprintf("go %s\nuse %q\n%s", strings.TrimPrefix(strings.Fields(runtime.Version())[0], "go"), module, warm.Replacement(dir+"/go-xla"))
	return []string{"GOWORK=" + dir + "/go.work", "GOFLAGS=" + prelude.Flags},
		errors.Join(warm.WriteGoXLA(dir+"/go-xla", original, os.DirFS(module)), os.WriteFile(dir+"/go.work", []byte(work), 0o644))
}

// compose returns the program's files by name: a package for each notebook, and a main that lists them.
func compose(ctx context.Context, tools *toolchain.Toolchain, source string, notebooks []string) (map[string][]byte, error) {
	files := map[string][]byte{}
	var imports, entries strings.Builder
	for i, file := range notebooks {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		pkg := fmt.Sprint("notebook", i)
		texts, bare, err := bundled.Code(content)
		var parts [][]byte
		if err == nil {
			parts, err = program.Join(ctx, tools, pkg, texts)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		fmt.Fprintf(&imports, "import %q\n", prelude.Module+"/"+source+"/"+pkg)
		fmt.Fprintf(&entries, "%q: {Source: %q, Cells: []func(){", strings.TrimSuffix(filepath.Base(file), ".ipynb"), bare)
		for k, part := range parts {
			files[fmt.Sprintf("%s/cell%d.go", pkg, k)] = part
			fmt.Fprintf(&entries, "%s.Cell%d, ", pkg, k)
		}
		entries.WriteString("}},\n")
	}
	files["main.go"] = fmt.Appendf(nil, "package main\n\nimport %q\n%s\nfunc main() { bundled.Main(map[string]bundled.Notebook{\n%s}) }\n",
		prelude.Module+"/internal/cell/bundled", &imports, &entries)
	return files, nil
}
