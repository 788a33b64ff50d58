package plugins

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
)

// FlagsVar holds XLA's flags. XLA aborts on one that it does not know, and each release drops some.
const FlagsVar = "XLA_FLAGS"

// CUDAFlags returns FlagsVar for a CUDA plugin, given by its real path: the user's own flags, after
// those of ours that VetFlags has seen this very file accept.
func CUDAFlags(plugin string) string {
	own, flags := os.Getenv(FlagsVar), []string(nil)
	for _, f := range wantedFlags(plugin) {
		if verdict, _ := os.ReadFile(f.record); string(verdict) == accepted && !strings.Contains(own, "--"+f.name) {
			flags = append(flags, f.String())
		}
	}
	return strings.TrimSpace(strings.Join(append(flags, own), " "))
}

// VetFlags finds which of our flags a plugin accepts, unless that is known. try computes in another
// process, with the flags that it is given. The error is that of a plugin that fails whatever its flags.
func VetFlags(plugin string, try func(flags string) error) error {
	unknown := slices.DeleteFunc(wantedFlags(plugin), func(f flag) bool {
		_, err := os.Stat(f.record)
		return err == nil
	})
	// Where nothing can be noted, no flag is passed.
	if len(unknown) == 0 || os.MkdirAll(filepath.Join(filepath.Dir(unknown[0].record), "tuning"), 0o755) != nil {
		return nil
	}
	var refused []flag
	for {
		var flags []string
		for _, f := range unknown {
			flags = append(flags, f.String())
		}
		err := try(strings.Join(flags, " "))
		if err == nil {
			break
		}
		// XLA names the flags that it does not know. Failing that, the last is the least needed.
		culprit := slices.IndexFunc(unknown, func(f flag) bool { return strings.Contains(err.Error(), "--"+f.name) })
		if len(unknown) == 0 {
			return err
		} else if culprit < 0 {
			culprit = len(unknown) - 1
		}
		refused = append(refused, unknown[culprit])
		unknown = slices.Delete(unknown, culprit, culprit+1)
	}
	_ = errors.Join(note(unknown, accepted), note(refused, "refused")) // Then the next start tries again.
	return nil
}

const accepted = "accepted"

func note(flags []flag, verdict string) (err error) {
	for _, f := range flags {
		err = errors.Join(err, os.WriteFile(f.record, []byte(verdict), 0o644))
	}
	return err
}

type flag struct{ name, value, record string }

func (f flag) String() string {
	return fmt.Sprintf(`--%s="%s"`, f.name, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(f.value))
}

// wantedFlags are the two that JAX sets: where NVIDIA's compiler is, and where to keep tuning results.
// XLA's file of kernels is not among them, since it leaves out what a product needs on an H100.
func wantedFlags(plugin string) (flags []flag) {
	info, err := os.Stat(plugin)
	if err != nil {
		return nil
	}
	key := sha256.Sum256(fmt.Append(nil, plugin, info.Size(), info.ModTime().Unix()))
	dir := filepath.Join(env.Home(), "gpu-cache", fmt.Sprintf("%x", key[:6]))
	add := func(name, value string) { flags = append(flags, flag{name, value, filepath.Join(dir, name)}) }
	if found := beside(plugin, "nvvm/libdevice"); len(found) > 0 {
		add("xla_gpu_cuda_data_dir", filepath.Dir(filepath.Dir(found[0])))
	}
	add("xla_gpu_per_fusion_autotune_cache_dir", filepath.Join(dir, "tuning")) // XLA's keys name the card.
	return flags
}

// Preloads lists the libraries to load before a CUDA plugin, as JAX does. cuDNN needs NVRTC, and in
// NVIDIA's wheels for CUDA 12.9 it looks in the wrong folder.
func Preloads(plugin string) []string { return beside(plugin, "lib/libnvrtc.so.[0-9][0-9]") }

// beside finds NVIDIA's files where pip, go-xla's installer and conda put them.
func beside(plugin, pattern string) (found []string) {
	dir := filepath.Dir(plugin)
	roots := []string{dir + "/../../nvidia/*", dir + "/../nvidia/*"}
	if prefix, _, ok := strings.Cut(plugin, "/lib/python"); ok {
		roots = append(roots, prefix)
	}
	for _, root := range roots {
		base, each := strings.CutSuffix(filepath.Clean(root), "/*")
		base = strings.NewReplacer(`\`, `\\`, `[`, `\[`, `*`, `\*`, `?`, `\?`).Replace(base)
		if each {
			base += "/*"
		}
		if found, _ = filepath.Glob(filepath.Join(base, pattern)); len(found) > 0 { // The pattern is well formed.
			break
		}
	}
	return found
}
