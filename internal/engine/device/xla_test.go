package device

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/gomlx/backends/xla"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/env"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func pretendGPU(t *testing.T) {
	before := hasGPU
	hasGPU = func() bool { return true }
	t.Cleanup(func() { hasGPU = before })
	t.Setenv(env.HomeVar, t.TempDir())
	t.Setenv("XLA_FLAGS", "")
	t.Setenv("GOPJRT_CUDA_CHECKS", "")
}

func TestPluginsThatCannotLoadArePassedOverAloud(t *testing.T) {
	good := plugins.Find("cpu")
	if len(good) == 0 {
		t.Skip("no XLA")
	}
	pretendGPU(t)
	broken := t.TempDir()
	write(t, broken+"/pjrt_c_api_cuda_plugin.so", "not a library")
	write(t, broken+"/pjrt_c_api_cpu_plugin.so", "not a library")
	t.Setenv(plugins.PathVar, broken+":"+filepath.Dir(good[0]))
	t.Setenv(env.ResultsVar, broken+"/results")
	stderr := os.Stderr
	os.Stderr = Must(os.Create(broken + "/stderr"))
	d, err := Open("xla")
	os.Stderr = stderr
	if err != nil {
		t.Fatal(err)
	}
	if d.Kind == "xla:cuda" {
		t.Skip("this machine has a CUDA plugin that works")
	}
	if said := string(Must(os.ReadFile(broken + "/stderr"))); !strings.Contains(said, "CUDA does not work") || !strings.Contains(said, broken) || os.Getenv("XLA_FLAGS") != "" {
		t.Errorf("it said %q, and left XLA_FLAGS=%s", said, os.Getenv("XLA_FLAGS"))
	}
	if _, err := os.Stat(broken + "/results" + env.FallBackSuffix); err != nil {
		t.Errorf("a run would not know of the fall-back: %v", err)
	}
}

func TestHowCUDAIsOpened(t *testing.T) {
	pretendGPU(t)
	prefix, links := Must(filepath.EvalSymlinks(t.TempDir())), t.TempDir()
	plugin := prefix + "/lib/python3.12/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so"
	write(t, plugin, "")
	write(t, prefix+"/nvvm/libdevice/libdevice.10.bc", "")
	if err := os.Symlink(plugin, links+"/pjrt_c_api_cuda_plugin.so"); err != nil {
		t.Fatal(err)
	}
	if err := plugins.VetFlags(plugin, func(string) error { return nil }); err != nil {
		t.Fatal(err)
	}
	t.Setenv(plugins.PathVar, links)
	t.Cleanup(func() { newXLA = xla.NewWithOptions })
	newXLA = func(config string, options pjrt.NamedValuesMap) (*xla.Backend, error) {
		if config != plugin+"," || options["preallocate"] != false {
			t.Errorf("opened %s with %v", config, options)
		}
		for _, want := range []string{`cuda_data_dir="` + prefix + `"`, "autotune_cache_dir"} {
			if !strings.Contains(os.Getenv("XLA_FLAGS"), want) {
				t.Errorf("XLA_FLAGS=%s lacks %s", os.Getenv("XLA_FLAGS"), want)
			}
		}
		return &xla.Backend{}, nil
	}
	if d := Must(Open("xla")); d.Kind != "xla:cuda" || !d.Backend.(*xla.Backend).DotGeneralUseTF32 {
		t.Errorf("opened %+v", *d)
	}
}
