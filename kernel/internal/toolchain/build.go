package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// A Job is a program of one file.
type Job struct {
	Source  string // the file, in a folder of its own within the module
	Binary  string
	Imports []string
	Test    bool
	Embeds  bool
}

// Build compiles and links a program. Its error is what the compiler said.
func (t *Toolchain) Build(ctx context.Context, job Job) error {
	dir := filepath.Dir(job.Source)
	if len(t.Link) > 0 && len(t.Flags) == 0 && !job.Test && !job.Embeds {
		config, err := t.importConfig(ctx, append(job.Imports, "runtime"))
		if err != nil {
			return err
		}
		if config != "" {
			return t.buildDirectly(ctx, job, config)
		}
	}
	command := []string{"build"}
	if job.Test {
		command = []string{"test", "-c", "-vet=off"}
	}
	_, err := t.run(ctx, dir, filepath.Join(t.Root, "bin", "go"), slices.Concat(command, []string{"-o", job.Binary}, t.Flags)...)
	return err
}

func (t *Toolchain) buildDirectly(ctx context.Context, job Job, config string) error {
	dir := filepath.Dir(job.Source)
	configFile := filepath.Join(dir, "importcfg")
	packages, _, _ := strings.Cut(config, "\nmodinfo ") // The rest is for the linker alone.
	if err := os.WriteFile(configFile, []byte(packages), 0o600); err != nil {
		return err
	}
	defer os.Remove(configFile)                   //nolint:errcheck // Scratch.
	defer os.Remove(filepath.Join(dir, "main.a")) //nolint:errcheck // Scratch.
	tools := filepath.Join(t.Root, "pkg", "tool", runtime.GOOS+"_"+runtime.GOARCH)
	_, err := t.run(ctx, dir, tools+"/compile", "-p=main", "-complete", fmt.Sprint("-c=", min(4, runtime.GOMAXPROCS(0))), "-dwarf=false", "-importcfg=importcfg", "-pack", "-o=main.a", job.Source)
	if err == nil {
		err = os.WriteFile(configFile, []byte(config), 0o600)
	}
	if err == nil {
		_, err = t.run(ctx, dir, tools+"/link", slices.Concat(t.Link, []string{"-importcfg=importcfg", "-o", job.Binary, "main.a"})...)
	}
	return err
}

// importConfig tells the compiler and the linker where each package is. It is empty if one is
// broken, which the go command explains best.
func (t *Toolchain) importConfig(ctx context.Context, imports []string) (string, error) {
	if err := t.Load(ctx, imports...); err != nil {
		return "", err
	}
	all := slices.Clone(imports)
	for _, path := range imports {
		if p := t.packages[path]; p != nil {
			all = append(all, p.Deps...)
		}
	}
	slices.Sort(all)
	all = slices.DeleteFunc(slices.Compact(all), func(path string) bool { return path == "unsafe" })
	if err := t.Load(ctx, all...); err != nil {
		return "", err
	}
	var config strings.Builder
	info := debug.BuildInfo{Path: "command-line-arguments"}
	for _, path := range all {
		p := t.packages[path]
		if p == nil || p.Export == "" {
			return "", nil
		}
		fmt.Fprintf(&config, "packagefile %s=%s\n", path, p.Export)
		if p.Module != nil && p.Module.Version != "" && !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == p.Module.Path }) {
			info.Deps = append(info.Deps, p.Module)
		}
	}
	// The cache names results by the modules' versions. The runtime skips 16 bytes on either side.
	margin := strings.Repeat(" ", 16)
	fmt.Fprintf(&config, "modinfo %q\n", margin+info.String()+margin)
	return config.String(), nil
}
