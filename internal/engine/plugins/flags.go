package plugins

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/manymodes/manymodes/internal/env"
)

const (
	maxKernelCaches    = 64       // processes at once that keep their kernels
	maxKernelCacheSize = 64 << 20 // XLA reads the whole file for each compilation.
)

// CUDAFlags returns XLA_FLAGS for a CUDA plugin, given by its real path: the user's own, after those
// that find conda-forge's compiler and that keep tuning results and kernels in the home. The process
// has its file of kernels to itself until it calls release or ends.
func CUDAFlags(plugin string, gpu GPU) (flags string, release func()) {
	own, release := os.Getenv("XLA_FLAGS"), func() {}
	add := func(name, value string) {
		if !strings.Contains(own, "--"+name) {
			flags += fmt.Sprintf(`--%s="%s" `, name, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value))
		}
	}
	if prefix, _, ok := strings.Cut(plugin, "/lib/python"); ok {
		if _, err := os.Stat(prefix + "/nvvm/libdevice"); err == nil {
			add("xla_gpu_cuda_data_dir", prefix)
		}
	}
	dir, err := cacheDir(plugin, gpu)
	if err != nil { // A home that cannot be written to costs only time.
		return flags + own, release
	}
	add("xla_gpu_per_fusion_autotune_cache_dir", filepath.Join(dir, "tuning"))
	if gpu.Name == "" { // Kernels for cards that cannot be told apart must not mix.
		return flags + own, release
	}
	if file, lock := claimKernelCache(dir); lock != nil {
		add("xla_gpu_kernel_cache_file", file)
		add("xla_gpu_enable_llvm_module_compilation_parallelism", "true") // Without it XLA ignores that file.
		release = func() { _ = lock.Close() }
	}
	return flags + own, release
}

// cacheDir is named after the plugin and the card, since XLA checks neither when it reuses a kernel.
func cacheDir(plugin string, gpu GPU) (string, error) {
	info, err := os.Stat(plugin)
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Append(nil, plugin, info.Size(), info.ModTime().Unix(), gpu))
	dir := filepath.Join(env.Home(), "gpu-cache", fmt.Sprintf("%x", key[:6]))
	return dir, os.MkdirAll(filepath.Join(dir, "tuning"), 0o755)
}

// claimKernelCache locks the first file of kernels that no other process has. XLA rewrites one in place
// with no lock, and fails to compile if it is cut short, as by a kill: such a file is dropped.
func claimKernelCache(dir string) (file string, lock *flock.Flock) {
	for i := range maxKernelCaches {
		file = filepath.Join(dir, fmt.Sprint("kernels-", i))
		lock = flock.New(file + ".lock")
		if locked, _ := lock.TryLock(); locked {
			if content, _ := os.ReadFile(file); len(content) > maxKernelCacheSize || !isWholeProto(content) {
				_ = os.Remove(file)
			}
			return file, lock
		}
	}
	return "", nil
}

func isWholeProto(content []byte) bool {
	for len(content) > 0 {
		_, _, n := protowire.ConsumeField(content)
		if n < 0 {
			return false
		}
		content = content[n:]
	}
	return true
}
