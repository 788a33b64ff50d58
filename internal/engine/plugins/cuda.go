package plugins

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/manymodes/manymodes/internal/env"
)

// JAXVersion is the release of JAX whose CUDA plugin set-up fetches, and `make gpu-compile` checks.
const JAXVersion = "0.10.2"

// A CUDABuild is a build of the CUDA plugin that set-up can fetch.
type CUDABuild struct {
	Name          string // its value of MANYMODES_CUDA
	MinDriver     float64
	MinCapability float64
}

// The builds: JAX's own wheels for two versions of CUDA, and conda-forge's for CUDA 12.9.
var (
	CUDA13    = CUDABuild{"13", 580, 7.5}
	CUDA12    = CUDABuild{"12", 525, 5.2}
	CUDAConda = CUDABuild{"conda", 525, 5.2}

	// CUDABuilds lists them, best first.
	CUDABuilds = []CUDABuild{CUDA13, CUDA12, CUDAConda}
)

// CondaPackages make CUDAConda.
var CondaPackages = []string{"jaxlib=" + JAXVersion + "=cuda129*", "python=3.12"}

// Dir returns the folder that holds the build and NVIDIA's libraries.
func (b CUDABuild) Dir() string { return filepath.Join(env.Home(), "cuda", b.Name+"-"+JAXVersion) }

// Plugin returns the plugin's path, fetched or not.
func (b CUDABuild) Plugin() string {
	if b == CUDAConda {
		return filepath.Join(b.Dir(), "lib/python3.12/site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so")
	}
	return filepath.Join(b.Dir(), "go-xla/nvidia/pjrt_c_api_cuda_plugin.so")
}

// Fetched reports whether set-up has finished fetching the build, and left its stamp.
func (b CUDABuild) Fetched() bool {
	_, stamp := os.Stat(filepath.Join(b.Dir(), ".complete"))
	_, plugin := os.Stat(b.Plugin())
	return stamp == nil && plugin == nil
}

// Suits returns why the build cannot run on a GPU, or nil. What is not known of the GPU is taken to suit.
func (b CUDABuild) Suits(gpu GPU) error {
	switch {
	case gpu.Driver > 0 && gpu.Driver < b.MinDriver:
		return fmt.Errorf("it needs NVIDIA's driver %v or later, and this one is %v", b.MinDriver, gpu.Driver)
	case gpu.Capability > 0 && gpu.Capability < b.MinCapability:
		return fmt.Errorf("it needs a card of compute capability %v or more, and the %s has %v", b.MinCapability, gpu.Name, gpu.Capability)
	}
	return nil
}

// A GPU describes a machine's NVIDIA cards by the oldest of them. A field is zero where nvidia-smi does not say.
type GPU struct {
	Name       string
	Driver     float64 // the major version
	Capability float64
}

// HasGPU reports whether this process may use an NVIDIA GPU. Where it can, it spares the wait for nvidia-smi.
func HasGPU() bool { return !hidden() && (hasDeviceFiles() || len(query("name")) > 0) }

func hidden() bool {
	visible, isSet := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	return isSet && (visible == "" || visible == "-1")
}

func hasDeviceFiles() bool {
	files, _ := filepath.Glob("/dev/nvidia[0-9]*") // The pattern is well formed.
	return len(files) > 0
}

// FindGPU is HasGPU, and says what kind of GPU.
func FindGPU() (gpu GPU, found bool) {
	if hidden() {
		return gpu, false
	}
	cards := query("driver_version,name,compute_cap")
	if len(cards) == 0 { // An old driver refuses the last field.
		cards = query("driver_version,name")
	}
	for i, card := range cards {
		fields := append(strings.Split(card, ", "), "", "")
		major, _, _ := strings.Cut(fields[0], ".")
		driver, _ := strconv.ParseFloat(major, 64)
		capability, _ := strconv.ParseFloat(fields[2], 64)
		if i == 0 || capability < gpu.Capability {
			gpu = GPU{fields[1], driver, capability}
		}
	}
	return gpu, len(cards) > 0 || hasDeviceFiles()
}

// query returns a line for each card.
func query(fields string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for _, program := range []string{"nvidia-smi", "/usr/lib/wsl/lib/nvidia-smi"} {
		if out, err := exec.CommandContext(ctx, program, "--query-gpu="+fields, "--format=csv,noheader").Output(); err == nil {
			return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' })
		}
	}
	return nil
}
