package plugins

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
)

func touch(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOnlyFlagsThatWereSeenToWorkArePassed(t *testing.T) {
	const dataDir, tuning = "--xla_gpu_cuda_data_dir", "--xla_gpu_per_fusion_autotune_cache_dir"
	refusing := func(flag, says string) func(string) error {
		return func(flags string) error {
			if strings.Contains(flags, flag) {
				return errors.New(says)
			}
			return nil
		}
	}
	failures := []error{errors.New("out of memory")}
	failOnce := func() error {
		defer func() { failures = nil }()
		return errors.Join(failures...)
	}
	for _, c := range []struct {
		name  string
		try   func(flags string) error
		want  []string
		fails bool
	}{
		{"all are known", refusing("none", ""), []string{dataDir, tuning}, false},
		{"one was dropped", refusing(dataDir, "Unknown flag in XLA_FLAGS: "+dataDir+"=x"), []string{tuning}, false},
		{"one crashes it", refusing(tuning, "SIGSEGV"), []string{dataDir}, false},
		{"the card was busy once", func(string) error { return failOnce() }, []string{dataDir, tuning}, false},
		{"it never works", refusing("", "No visible GPU devices"), nil, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			site := t.TempDir()
			plugin := site + "/jax_plugins/xla_cuda13/xla_cuda_plugin.so"
			touch(t, plugin, site+"/nvidia/cu13/nvvm/libdevice/libdevice.10.bc")
			t.Setenv(env.HomeVar, filepath.Join(t.TempDir(), "a home"))
			t.Setenv(FlagsVar, "")
			passed := func() []string {
				return slices.DeleteFunc([]string{dataDir, tuning}, func(flag string) bool { return !strings.Contains(CUDAFlags(plugin), flag) })
			}
			if flags := CUDAFlags(plugin); flags != "" {
				t.Errorf("an untried plugin got %s", flags)
			}
			if err := VetFlags(plugin, c.try); (err != nil) != c.fails || !slices.Equal(passed(), c.want) {
				t.Errorf("got %v, and the flags %s", err, CUDAFlags(plugin))
			}
			tried := false
			if err := VetFlags(plugin, func(string) error { tried = true; return nil }); err != nil || tried != c.fails {
				t.Errorf("tried again: %v, with %v", tried, err)
			}
			t.Setenv(FlagsVar, tuning+"=mine")
			if flags := CUDAFlags(plugin); !strings.HasSuffix(flags, "=mine") || strings.Count(flags, tuning) != 1 {
				t.Errorf("the user's own flag became %s", flags)
			}
			if err := os.WriteFile(plugin, []byte("upgraded"), 0o644); err != nil || CUDAFlags(plugin) != tuning+"=mine" {
				t.Errorf("after an upgrade the flags are %s: %v", CUDAFlags(plugin), err)
			}
		})
	}
}

func TestNVIDIAsFilesAreFoundInEachLayout(t *testing.T) {
	for plugin, library := range map[string]string{
		"lib/python3.12/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so": "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
		"go-xla/nvidia/pjrt_c_api_cuda_plugin.so":                                "go-xla/nvidia/cu13/lib/libnvrtc.so.13",
		"lib/python3.13/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so": "lib/libnvrtc.so.12",
	} {
		root := filepath.Join(t.TempDir(), "odd [name]")
		plugin, library = filepath.Join(root, plugin), filepath.Join(root, library)
		if touch(t, plugin, library, library+".9.86"); !slices.Equal(Preloads(plugin), []string{library}) {
			t.Errorf("for %s, found %v", plugin, Preloads(plugin))
		}
	}
}
