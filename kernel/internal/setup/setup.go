// Package setup installs what the kernel needs into the product's home: the kernel and GoNB,
// Jupyter, and an XLA plugin. Each part lives in a folder named after its inputs, so several
// checkouts and versions can share one home.
package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// Options say how much to set up.
type Options struct {
	Retry bool // look for XLA again even if the last search failed
}

// Install is a machine's set-up, complete after Ensure.
type Install struct {
	Module   string // the folder of the module that cells import
	Checkout bool   // whether Module is a checkout rather than a copy out of the binary
	Python   string // the interpreter that has JupyterLab
	Backend  Backend

	source   fs.FS
	progress io.Writer
	home     string
	goEnv    struct{ GOROOT, GOVERSION, GOFLAGS, GOCACHE, GOMODCACHE, CC, CGO_ENABLED string }
	versions map[string]string // of the required modules

	kernelKey, deviceKey, moduleKey string
}

// Inspect finds the module and the Go toolchain, and changes nothing. source holds the module.
func Inspect(ctx context.Context, source fs.FS, progress io.Writer) (*Install, error) {
	in := &Install{source: source, progress: progress, home: env.Home()}
	if err := in.locateModule(); err != nil {
		return nil, err
	}
	if strings.ContainsAny(in.home, ",:") {
		return nil, fmt.Errorf("the path %s has a comma or a colon, which Jupyter and GoNB read as separators: set %s to another folder", in.home, env.HomeVar)
	}
	if strings.Contains(in.Module, ",") {
		return nil, fmt.Errorf("the path %s has a comma, which GoNB reads as a separator: move the checkout", in.Module)
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("the go command is not on PATH, and every cell is compiled with it: install Go from https://go.dev/dl")
	}
	// Naming the version lets an older go command fetch the toolchain that the module needs.
	dir, err := os.MkdirTemp("", "manymodes-go-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Scratch.
	if err := os.WriteFile(dir+"/go.mod", []byte("module probe\ngo "+in.versions["go"]+"\n"), 0o644); err != nil {
		return nil, err
	}
	cmd := step.Command(ctx, []string{"GOWORK=off"}, "go", "env", "-json", "GOROOT", "GOVERSION", "GOFLAGS", "GOCACHE", "GOMODCACHE", "CC", "CGO_ENABLED")
	cmd.Dir = dir
	out, err := step.Output(cmd)
	if err != nil {
		return nil, err
	}
	return in, json.Unmarshal([]byte(out), &in.goEnv)
}

// Ensure installs whatever is missing.
func (in *Install) Ensure(ctx context.Context, options Options) error {
	if err := in.checkCompiler(); err != nil {
		return err
	}
	if err := os.MkdirAll(in.home, 0o755); err != nil {
		return fmt.Errorf("%w: set %s to a folder that you can write to", err, env.HomeVar)
	}
	steps := []func(context.Context) error{in.ensureJupyter, in.ensureModule}
	for _, t := range in.tools() {
		steps = append(steps, func(ctx context.Context) error { return in.ensureTool(ctx, t) })
	}
	steps = append(steps, func(ctx context.Context) error { return in.ensureBackend(ctx, options.Retry) }, in.checkRuntime, in.warm)
	for _, do := range steps {
		err := do(ctx)
		if ctx.Err() != nil {
			return errors.New("set-up was interrupted: run the command again to carry on")
		}
		if err != nil {
			return err
		}
	}
	if in.Backend.Notice != "" {
		in.say("%s", in.Backend.Notice)
	}
	return nil
}

func (in *Install) say(format string, args ...any) {
	_, _ = fmt.Fprintf(in.progress, format+"\n", args...)
}

func (in *Install) checkCompiler() error {
	compiler := append(strings.Fields(in.goEnv.CC), "cc")[0]
	if _, err := exec.LookPath(compiler); err != nil {
		return fmt.Errorf("there is no C compiler (%s), which GoMLX needs: install build-essential on Debian or Ubuntu, gcc-c++ on Fedora, or run `xcode-select --install` on macOS", compiler)
	}
	if in.goEnv.CGO_ENABLED != "1" {
		return errors.New("cgo is switched off, and GoMLX needs it: unset CGO_ENABLED, or run `go env -u CGO_ENABLED`")
	}
	return nil
}

func (in *Install) goTool() string { return in.goEnv.GOROOT + "/bin/go" }

// goFlags keeps the user's own flags, but for those that would break a cell: -mod and -modfile
// clash with its workspace, and -trimpath hides the sources by which the model cache is keyed.
func (in *Install) goFlags(linker string) string {
	return strings.Join(slices.Concat(in.usersGoFlags(), in.overlayFlags(), []string{"-buildvcs=false", "'-ldflags=" + linker + "'"}), " ")
}

func (in *Install) usersGoFlags() (flags []string) {
	if !strings.ContainsAny(in.goEnv.GOFLAGS, `'"`) {
		flags = slices.DeleteFunc(strings.Fields(in.goEnv.GOFLAGS), func(flag string) bool {
			name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
			return slices.Contains([]string{"mod", "modfile", "trimpath", "ldflags", "buildvcs"}, name)
		})
	}
	return flags
}

// goCommand runs go in dir, outside any workspace of the user's.
func (in *Install) goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := step.Command(ctx, []string{"GOWORK=off", "GOFLAGS=" + in.goFlags(plainLink), "PWD=" + dir}, in.goTool(), args...)
	cmd.Dir = dir
	return cmd
}
