package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/xla"
	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/internal/engine/workaround"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// prove computes on the backend. For CUDA, another process does so first, so that this one reads the
// tuning results that it has left.
func prove() error {
	plugin, _, _ := strings.Cut(strings.TrimPrefix(os.Getenv(backends.ConfigEnvVar), "xla:"), ",")
	if filepath.IsAbs(plugin) && plugins.Kind(plugin) == "cuda" {
		if err := vet(plugin); err != nil {
			return err
		}
		if err := computeApart(plugin, ""); err != nil {
			return err
		}
	}
	return compute(context.Background())
}

// vet finds which of our flags a CUDA plugin accepts.
func vet(plugin string) error {
	if plugins.Kind(plugin) != "cuda" {
		return nil
	}
	plugin, err := filepath.EvalSymlinks(plugin)
	if err != nil {
		return err
	}
	return plugins.VetFlags(plugin, func(flags string) error { return computeApart(plugin, flags) })
}

func computeApart(plugin, flags string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	vars := []string{backends.ConfigEnvVar + "=xla:" + plugin, plugins.FlagsVar + "=" + flags + " " + os.Getenv(plugins.FlagsVar)}
	cmd := step.Command(context.Background(), vars, self, "compute")
	said, err := cmd.CombinedOutput()
	if err != nil && cmd.ProcessState != nil {
		return fmt.Errorf("a trial of the plugin ended: %s", warm.Explain(cmd.ProcessState, said))
	}
	return err
}

// The product and the convolution are large enough for XLA to hand them to cuBLAS or Triton, and to cuDNN.
const (
	side              = 256
	picture, channels = 16, 32
)

// compute runs each kind of work for which XLA needs another library, and checks it against its closed form.
func compute(ctx context.Context) error {
	if err := os.Setenv(xla.NoAutoInstallEnv, "1"); err != nil {
		return err
	}
	d, err := device.Open(cmp.Or(os.Getenv(backends.ConfigEnvVar), xla.BackendName))
	if err != nil {
		return err
	}
	const x = 1 + 1.0/4096 // TF32 would round this to 1.
	checks := []struct {
		name  string
		want  float64
		build func(square, pictures *Node) *Node
	}{
		{"product", side * x * x, func(a, _ *Node) *Node { return MatMul(a, a) }},
		{"convolution", 9 * channels * x * x, func(_, p *Node) *Node {
			return Convolve(p, Reshape(Slice(Reshape(p, -1), AxisRange(0, 9*channels*channels)), 3, 3, channels, channels)).Strides(1).NoPadding().Done()
		}},
		{"exponential", math.Exp(x), func(a, _ *Node) *Node { return Exp(a) }},
		{"loop", x * x * x * x, func(a, _ *Node) *Node {
			return ops.Loop(Const(a.Graph(), int32(2)), []*Node{a}, func(_ *Node, s []*Node) []*Node { return []*Node{Square(s[0])} })[0]
		}},
	}
	results, err := device.Eval(device.With(ctx, d), func(in []*Node) (outputs []*Node) {
		for _, check := range checks {
			outputs = append(outputs, check.build(in[0], in[1]))
		}
		return outputs
	}, array.Full(x, side, side), array.Full(x, 8, picture, picture, channels))
	if err != nil {
		return errors.Join(err, versionAdvice(d))
	}
	for i, check := range checks {
		for _, got := range results[i].Values {
			if !(math.Abs(got/check.want-1) < 1e-4) {
				return fmt.Errorf("a test %s came to %v, not %v", check.name, got, check.want)
			}
		}
	}
	fmt.Println(d.Description())
	return nil
}

// ourAPI is the minor version of the PJRT API that go-xla is built on.
const ourAPI = 98

// versionAdvice names the versions of a plugin that is newer than go-xla, which may be why it has failed.
func versionAdvice(d *device.Device) error {
	backend, ok := d.Backend.(*xla.Backend)
	if !ok {
		return nil
	}
	if major, minor := workaround.Client(backend).Plugin().Version(); major > 0 || minor > ourAPI {
		return fmt.Errorf("the plugin has version %d.%d of PJRT's API, and go-xla has 0.%d: if it is not that of JAX %s, try that one",
			major, minor, ourAPI, plugins.JAXVersion)
	}
	return nil
}
