package setup

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// locateModule prefers the checkout that holds the working folder, so that edits to the library
// reach cells at once. Anywhere else, cells import a copy of the module that is in the binary.
func (in *Install) locateModule() (err error) {
	in.Module, in.Checkout = findCheckout()
	files := in.files()
	if in.Checkout {
		in.moduleKey, err = step.KeyOfFiles(files, "go.mod", "go.sum")
	} else {
		in.moduleKey, err = step.KeyOfFiles(files, ".")
		in.Module = filepath.Join(in.home, "modules", in.moduleKey)
	}
	if err != nil {
		return err
	}
	if in.kernelKey, err = step.KeyOfFiles(files, sourcesOf(files, kernelPackages)...); err != nil {
		return err
	}
	if in.deviceKey, err = step.KeyOfFiles(files, sourcesOf(files, devicePackages)...); err != nil {
		return err
	}
	content, err := fs.ReadFile(files, "go.mod")
	if err != nil {
		return err
	}
	parsed, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		return err
	}
	in.versions = map[string]string{"go": parsed.Go.Version}
	for _, required := range parsed.Require {
		in.versions[required.Mod.Path] = required.Mod.Version
	}
	return nil
}

func (in *Install) files() fs.FS {
	if in.Checkout {
		return os.DirFS(in.Module)
	}
	return in.source
}

// kernelPackages are those of this module that the kernel's executable is made from.
var kernelPackages = []string{
	"kernel/cmd/front", "kernel/internal/cells", "kernel/internal/program", "kernel/internal/toolchain", "kernel/internal/wire",
	"kernel/internal/prelude", "kernel/internal/step", "internal/cell", "internal/cell/keep", "internal/env", "internal/cell/watch",
	"internal/cell/shared", "kernel/internal/lock", "internal/engine/warm", "internal/engine/warm/protocol", "internal/engine/plugins",
}

// devicePackages decide what the device's process and the cells' copy of go-xla do.
var devicePackages = []string{
	"kernel/cmd/device", "internal/engine/device", "internal/engine/plugins", "internal/engine/warm", "internal/engine/warm/*", "internal/env",
}

func sourcesOf(files fs.FS, packages []string) (names []string) {
	for _, dir := range packages {
		found, _ := fs.Glob(files, dir+"/*.*") // The pattern is well formed.
		names = append(names, found...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
}

func findCheckout() (dir string, found bool) {
	dir, err := os.Getwd()
	for err == nil {
		if content, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil && modfile.ModulePath(content) == prelude.Module {
			return dir, true
		}
		if filepath.Dir(dir) == dir {
			break
		}
		dir = filepath.Dir(dir)
	}
	return "", false
}

func (in *Install) ensureModule(ctx context.Context) error {
	if in.Checkout {
		return nil
	}
	return step.Ensure(ctx, in.progress, "Unpacking the library", in.Module, in.moduleKey, func() error {
		return os.CopyFS(in.Module, in.source)
	})
}
