// Package xlacpu builds a PJRT plugin for the CPU from conda-forge alone, for machines that
// cannot reach GoMLX's own download. The plugin, src/plugin.cc, is a thin C interface over the XLA
// inside libtensorflow_cc.
package xlacpu

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

//go:embed src
var sources embed.FS

// runtimePackage is the one release whose C++ interface plugin.cc is written against.
const runtimePackage = "libtensorflow_cc=2.19.1=cpu*"

// Builder says where the plugin and the library behind it go.
type Builder struct {
	Dir        string // receives the plugin
	RuntimeDir string // receives libtensorflow_cc
	Version    string // of go-xla, whose pjrt_c_api.h fixes the layout of every call
}

// Plugin returns the path of the plugin, built or not.
func (b Builder) Plugin() string { return filepath.Join(b.Dir, "pjrt_c_api_cpu_plugin.so") }

// Current reports whether the plugin is there and was built from today's sources.
func (b Builder) Current() bool {
	_, err := os.Stat(b.Plugin())
	return err == nil && step.Done(b.RuntimeDir, runtimePackage) && step.Done(b.recordDir(), b.key())
}

// recordDir holds the stamp and the scratch files, since Dir may hold other plugins.
func (b Builder) recordDir() string { return filepath.Join(b.Dir, ".build") }

func (b Builder) key() string {
	code, _ := step.KeyOfFiles(sources, "src") // Embedded files cannot fail to read.
	return step.Key(code, runtimePackage, b.RuntimeDir, b.Version)
}

// Build makes the plugin unless it is current. headerDir holds go-xla's pjrt_c_api.h.
func (b Builder) Build(ctx context.Context, progress io.Writer, headerDir string) error {
	if b.Current() {
		return nil
	}
	if runtime.GOOS != "linux" {
		return errors.New("the plugin can be built on Linux only")
	}
	compilers := step.Installed(cmp.Or(os.Getenv("CXX"), "g++"), "c++", "clang++")
	if len(compilers) == 0 {
		return errors.New("there is no C++ compiler: install g++")
	}
	if err := b.fetchRuntime(ctx, progress); err != nil {
		return err
	}
	if _, err := os.Stat(b.Plugin()); err != nil && step.Done(b.recordDir(), b.key()) {
		_ = os.RemoveAll(b.recordDir()) // The plugin was deleted behind the stamp's back.
	}
	return step.Ensure(ctx, progress, "Compiling the XLA plugin", b.recordDir(), b.key(), func() error {
		return b.compile(ctx, compilers[0], headerDir)
	})
}

func (b Builder) fetchRuntime(ctx context.Context, progress io.Writer) error {
	if step.Done(b.RuntimeDir, runtimePackage) {
		return nil
	}
	return step.EnsureConda(ctx, progress, "Fetching XLA from conda-forge (1.2 GB on disk)", b.RuntimeDir, runtimePackage)
}

func (b Builder) compile(ctx context.Context, compiler, headerDir string) error {
	if err := os.CopyFS(b.recordDir(), sources); err != nil {
		return err
	}
	src, lib := filepath.Join(b.recordDir(), "src"), filepath.Join(b.RuntimeDir, "lib")
	third := filepath.Join(b.RuntimeDir, "include", "tensorflow", "third_party")
	draft := filepath.Join(b.recordDir(), "plugin.so")
	args := []string{"-std=c++17", "-O1", "-DNDEBUG", "-w", "-fPIC", "-shared", "-fvisibility=hidden", "-iquote", headerDir}
	for _, dir := range []string{src, filepath.Join(b.RuntimeDir, "include"), third + "/xla", third + "/xla/third_party/tsl", third} {
		args = append(args, "-I"+dir)
	}
	args = append(args, filepath.Join(src, "plugin.cc"), "-o", draft,
		"-L"+lib, "-ltensorflow_cc", "-ltensorflow_framework", "-Xlinker", "-rpath", "-Xlinker", lib)
	if err := step.Run(step.Command(ctx, nil, compiler, args...)); err != nil {
		return fmt.Errorf("compiling the plugin: %w", err)
	}
	return os.Rename(draft, b.Plugin())
}
