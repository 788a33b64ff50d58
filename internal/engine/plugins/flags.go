package plugins

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/manymodes/manymodes/internal/env"
)

// FlagsVar holds XLA's flags. XLA aborts on one that it does not know, and each release drops some.
const FlagsVar = "XLA_FLAGS"

// CUDAFlags returns FlagsVar for a CUDA plugin, given by its real path: the user's own flags, after
// those of ours that VetFlags has seen this very file accept.
func CUDAFlags(plugin string) string {
	own := os.Getenv(FlagsVar)
	flags := slices.DeleteFunc(wantedFlags(plugin), func(f flag) bool { return f.verdict() != accepted || strings.Contains(own, "--"+f.name) })
	return strings.TrimSpace(join(flags) + " " + own)
}

// VetFlags finds which of our flags a plugin accepts, unless that is known. try computes in another
// process, with the flags that it is given. The error is that of a plugin that fails whatever its flags.
func VetFlags(plugin string, try func(flags string) error) error {
	unknown := slices.DeleteFunc(wantedFlags(plugin), func(f flag) bool { return f.verdict() != "" })
	// Where nothing can be noted, no flag is passed.
	if len(unknown) == 0 || os.MkdirAll(filepath.Join(filepath.Dir(unknown[0].record), "tuning"), 0o755) != nil {
		return nil
	}
	var refused []flag
	for works := false; ; {
		err := try(join(unknown))
		if err == nil {
			break
		}
		// XLA names the flags that it does not know.
		culprit := slices.IndexFunc(unknown, func(f flag) bool { return strings.Contains(err.Error(), "--"+f.name) })
		switch {
		case len(unknown) == 0:
			return err
		case culprit < 0 && !works: // The flags get a second chance, since the card may only have been busy.
			if err := try(""); err != nil {
				return err
			}
			works = true
			continue
		case culprit < 0:
			culprit = len(unknown) - 1 // It is the least needed.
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

func (f flag) verdict() string {
	verdict, _ := os.ReadFile(f.record) // Then there is none.
	return string(verdict)
}

func join(flags []flag) string {
	words := make([]string, len(flags))
	for i, f := range flags {
		words[i] = fmt.Sprintf(`--%s="%s"`, f.name, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(f.value))
	}
	return strings.Join(words, " ")
}

// cacheRoot is the home, unless that is another user's or is read-only, as in an image.
func cacheRoot() string {
	const write = 2
	if err := syscall.Access(env.Home(), write); err != nil && !errors.Is(err, os.ErrNotExist) {
		if own, err := os.UserCacheDir(); err == nil {
			return filepath.Join(own, "manymodes")
		}
	}
	return env.Home()
}

// wantedFlags are the two that JAX sets: where NVIDIA's compiler is, and where to keep tuning results.
// XLA's file of kernels is not among them, since it leaves out what a product needs on an H100.
func wantedFlags(plugin string) (flags []flag) {
	info, err := os.Stat(plugin)
	if err != nil {
		return nil
	}
	key := sha256.Sum256(fmt.Append(nil, plugin, info.Size(), info.ModTime().Unix()))
	dir := filepath.Join(cacheRoot(), "gpu-cache", fmt.Sprintf("%x", key[:6]))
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
