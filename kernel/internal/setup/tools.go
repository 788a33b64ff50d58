package setup

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// goimports, which GoNB needs, is pinned in a module of its own, to keep it out of users' builds.
var (
	//go:embed tools.mod
	toolsMod []byte
	//go:embed tools.sum
	toolsSum []byte
)

const (
	gonbModule  = "github.com/janpfeifer/gonb"
	gomlxModule = "github.com/gomlx/gomlx"
	goXLAModule = warm.GoXLA
)

// Linking is most of a cell's delay, and Go's own linker takes half the time of the system's.
const (
	plainLink = "-s -w"
	quickLink = plainLink + " -linkmode=internal"
)

// A tool is a program that set-up builds into a folder of its own.
type tool struct {
	name, binary, title, key string
	build                    func(ctx context.Context, dir string) error
}

func (in *Install) tools() []tool {
	pinned := step.Key(string(toolsMod), string(toolsSum))
	return []tool{
		{"gonb", "gonb", "Building GoNB", in.versions[gonbModule], func(ctx context.Context, dir string) error {
			return step.Run(in.goCommand(ctx, in.Module, "build", "-o", dir+"/gonb", gonbModule))
		}},
		{"goimports", "goimports", "Building goimports", pinned, func(ctx context.Context, dir string) error {
			return in.buildPinned(ctx, dir+"/goimports", "golang.org/x/tools/cmd/goimports")
		}},
		{"kernel", "kernel", "Building the kernel", in.kernelKey, func(ctx context.Context, dir string) error {
			return step.Run(in.goCommand(ctx, in.Module, "build", "-o", dir+"/kernel", "./kernel/cmd/front"))
		}},
		{"device", "device", "Compiling GoMLX", step.Key(in.deviceKey, in.versions[gomlxModule], in.versions[goXLAModule]), in.buildDevice},
	}
}

func (in *Install) dirOf(t tool) string {
	return filepath.Join(in.home, "tools", t.name+"-"+step.Key(t.key, in.goEnv.GOVERSION))
}

func (in *Install) tool(name string) tool {
	tools := in.tools()
	return tools[slices.IndexFunc(tools, func(t tool) bool { return t.name == name })]
}

func (in *Install) toolDir(name string) string { return in.dirOf(in.tool(name)) }

func (in *Install) built(t tool) bool {
	_, err := os.Stat(filepath.Join(in.dirOf(t), t.binary))
	return err == nil && step.Done(in.dirOf(t), t.key)
}

func (in *Install) ensureTool(ctx context.Context, t tool) error {
	dir := in.dirOf(t)
	if step.Done(dir, t.key) && !in.built(t) {
		_ = os.RemoveAll(dir) // A cleaner has removed the program and left the stamp.
	}
	return step.Ensure(ctx, in.progress, t.title, dir, t.key, func() error { return t.build(ctx, dir) })
}

func (in *Install) buildPinned(ctx context.Context, binary, pkg string) error {
	src := filepath.Join(filepath.Dir(binary), "src")
	if err := errors.Join(step.WriteFile(src+"/go.mod", toolsMod), step.WriteFile(src+"/go.sum", toolsSum)); err != nil {
		return err
	}
	return step.Run(in.goCommand(ctx, src, "build", "-o", binary, pkg))
}

func (in *Install) deviceProgram() string { return in.toolDir("device") + "/device" }

// buildDevice makes the device's program, and beside it the copy of go-xla by which cells call it. It also
// settles how cells are linked: the quick way if that gives a working program.
func (in *Install) buildDevice(ctx context.Context, dir string) error {
	original, err := step.Output(in.goCommand(ctx, in.Module, "list", "-f", "{{.Module.Dir}}", goXLAModule+"/pkg/pjrt"))
	if err == nil {
		err = warm.WriteGoXLA(dir+"/go-xla", original, in.files())
	}
	if err != nil {
		return err
	}
	linkers := []string{plainLink}
	if runtime.GOOS == "linux" && runtime.GOARCH == "amd64" {
		linkers = []string{quickLink, plainLink}
	}
	for _, linker := range linkers {
		err = step.Run(in.goCommand(ctx, in.Module, "build", prelude.NoDWARF, "-ldflags="+linker, "-o", dir+"/device", "./kernel/cmd/device"))
		if err == nil {
			err = step.Run(step.Command(ctx, []string{backendVar + "=go"}, dir+"/device"))
		}
		if err == nil {
			return step.WriteFile(dir+"/ldflags", []byte(linker))
		}
	}
	return err
}

// warmDir is named after all that decides whether Go's build cache can serve a cell.
func (in *Install) warmDir() string {
	key := step.Key(in.Module, in.moduleKey, in.goEnv.GOVERSION, in.goEnv.GOCACHE, in.goEnv.GOMODCACHE, in.goEnv.GOFLAGS, in.warmProgram(), prelude.Flags, in.toolDir("device"))
	return filepath.Join(in.home, "warm", key)
}

func (in *Install) warmProgram() string {
	var program strings.Builder
	program.WriteString("package main\n")
	for _, pkg := range prelude.Paths() {
		fmt.Fprintf(&program, "import _ %q\n", pkg)
	}
	return program.String() + "func main() {}\n"
}

// warm fetches and compiles all that a cell may import, in a workspace like the one GoNB makes,
// so that the first cell is quick and no cell needs the network.
func (in *Install) warm(ctx context.Context) error {
	dir := in.warmDir()
	var buildErr error
	err := step.Ensure(ctx, in.progress, "Compiling the library", dir, "warm", func() error {
		err := errors.Join(
			step.Run(in.goCommand(ctx, in.Module, "mod", "download")),
			step.WriteFile(dir+"/main.go", []byte(in.warmProgram())),
			step.WriteFile(dir+"/go.mod", fmt.Appendf(nil, "module %s\ngo %s\n", prelude.CellModule, in.versions["go"])),
			step.WriteFile(dir+"/go.work", fmt.Appendf(nil, "go %s\nuse .\nuse %q\n%s", in.versions["go"], in.Module, warm.Replacement(in.toolDir("device")+"/go-xla"))))
		if err != nil {
			return err
		}
		build := in.goCommand(ctx, dir, "build", "-o", os.DevNull)
		build.Env = append(build.Env, "GOWORK="+dir+"/go.work", "GOFLAGS="+prelude.Flags+" "+in.goFlags(plainLink))
		buildErr = step.Run(build)
		return buildErr
	})
	if buildErr != nil && in.Checkout && ctx.Err() == nil {
		// Work in progress in one package need not stop cells that use the others.
		in.say("Warning: part of the checkout does not compile, so some cells may fail: %v", err)
		return nil
	}
	return err
}
