package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/env"
)

var (
	gpuCompiler = flag.String("gpu-compiler", "", "gpu/compile.c, built")
	gpuPlugin   = flag.String("gpu-plugin", plugins.CUDAConda.Plugin(), "the CUDA plugin that it loads")
)

var (
	loopPattern = regexp.MustCompile(`(?m)^.* while\(.*$`)
	// A product is left to a library, to Triton or to XLA's own emitter, or has become a multiply and a sum.
	productPattern = regexp.MustCompile(`(?m)^.*( dot\(| convolution\(|custom_call_target="__(cublas|cudnn\$conv)).*$`)
)

// A compiled is what XLA made of a program for the GPU.
type compiled struct {
	hlo, ptx string
	seconds  float64
}

// compileForGPU uses the flags that a cell would, with a cache of kernels in the home.
func compileForGPU(t *testing.T, program string) (c compiled) {
	dir := t.TempDir()
	plugin := device.Must(filepath.EvalSymlinks(*gpuPlugin))
	flags, release := plugins.CUDAFlags(plugin, plugins.GPU{Name: "A100", Capability: 8})
	defer release()
	cmd := exec.CommandContext(t.Context(), *gpuCompiler, plugin, string(device.Must(os.ReadFile("gpu/a100.txtpb"))))
	cmd.Stdin, cmd.Env = strings.NewReader(program), append(os.Environ(), fmt.Sprintf("XLA_FLAGS=%s --xla_dump_to=%q", flags, dir))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %.3000s", err, out)
	}
	read := func(pattern string) (text string) {
		for _, path := range device.Must(filepath.Glob(filepath.Join(dir, pattern))) {
			text += string(device.Must(os.ReadFile(path)))
		}
		return text
	}
	c = compiled{read("*gpu_after_optimizations.txt"), read("*.ptx"), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()}
	if c.hlo == "" {
		t.Fatal("XLA left no optimised program to read")
	}
	return c
}

// TestGPUCompile is `make gpu-compile`. It runs each family on the CPU, to collect the programs that a
// GPU would be given, and compiles those for an A100.
func TestGPUCompile(t *testing.T) {
	if *gpuCompiler == "" {
		t.Skip("run `make gpu-compile`")
	}
	for _, f := range families() {
		t.Run(f.name, func(t *testing.T) {
			ctx, emitted := devicetest.Record(t, "xla:cuda")
			f.run(ctx)
			var programs, products, reduced, loops, uncounted int
			var seconds float64
			for _, program := range emitted() {
				t.Setenv(env.HomeVar, t.TempDir()) // With a warm cache there would be no PTX to read.
				c := compileForGPU(t, program)
				programs, seconds = programs+1, seconds+c.seconds
				for _, product := range productPattern.FindAllString(c.hlo, -1) {
					if products++; !strings.Contains(strings.ToLower(product), "highest") {
						reduced++
					}
				}
				if !f.tf32 && strings.Contains(c.ptx, ".tf32") {
					t.Errorf("program %d has TF32 instructions", programs)
				}
				for _, loop := range loopPattern.FindAllString(c.hlo, -1) {
					if loops++; !strings.Contains(loop, "known_trip_count") {
						uncounted++
						if isJob := strings.Contains(program, "tf.aliasing_output"); isJob && !f.chees {
							t.Errorf("program %d, a job's update, has a loop with no known trip count", programs)
						}
					}
				}
			}
			t.Logf("%d programs in %.0f CPU s; %d products, %d below full precision; %d loops, %d with no trip count", programs, seconds, products, reduced, loops, uncounted)
			if (reduced > 0) != f.tf32 || programs == 0 {
				t.Error("the products do not have the precision that was asked for")
			}
		})
	}
}

func TestGPUCompileReusesKernels(t *testing.T) {
	if *gpuCompiler == "" {
		t.Skip("run `make gpu-compile`")
	}
	ctx, emitted := devicetest.Record(t, "xla:cuda")
	smallSFNN(ctx, 0, trainingSteps)
	program := emitted()[0]
	t.Setenv(env.HomeVar, filepath.Join(t.TempDir(), "a home"))
	cold, warm := compileForGPU(t, program), compileForGPU(t, program)
	kernels := func(c compiled) int { return strings.Count(c.ptx, ".entry") }
	t.Logf("%d kernels in %.1f CPU s, and in a second process %d in %.1f", kernels(cold), cold.seconds, kernels(warm), warm.seconds)
	if kernels(warm) >= kernels(cold) {
		t.Error("the second process made its kernels again")
	}
}
