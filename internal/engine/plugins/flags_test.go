package plugins

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
)

func TestKernelCachesAreNeverSharedOrLeftCut(t *testing.T) {
	home := filepath.Join(t.TempDir(), "a home")
	t.Setenv(env.HomeVar, home)
	t.Setenv("XLA_FLAGS", "")
	plugin, a100 := os.Args[0], GPU{"A100", 580, 8}
	claim := func(gpu GPU) (string, func()) {
		flags, release := CUDAFlags(plugin, gpu)
		if !strings.Contains(flags, `--xla_gpu_per_fusion_autotune_cache_dir="`+home) {
			t.Fatalf("the flags are %s", flags)
		}
		return regexp.MustCompile(`--xla_gpu_kernel_cache_file="([^"]*)"`).FindStringSubmatch(flags)[1], release
	}
	first, releaseFirst := claim(a100)
	second, releaseSecond := claim(a100)
	releaseFirst()
	releaseSecond()
	otherCard, release := claim(GPU{"V100", 580, 7})
	release()
	if first == second || first == otherCard {
		t.Errorf("%s is shared", first)
	}
	for content, whole := range map[string]bool{"\x0a\x03abc": true, "\x0a\x03ab": false} {
		if err := os.WriteFile(first, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		again, release := claim(a100)
		release()
		if _, err := os.Stat(first); again != first || (err == nil) != whole {
			t.Errorf("the next process got %s, and %q left %v", again, content, err)
		}
	}

	const own = "--xla_gpu_kernel_cache_file=mine"
	t.Setenv("XLA_FLAGS", own)
	flags, release := CUDAFlags(plugin, a100)
	if release(); !strings.HasSuffix(flags, own) || strings.Count(flags, "kernel_cache_file") != 1 {
		t.Errorf("the user's own flag became %s", flags)
	}
}
