package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/step"
	"github.com/manymodes/manymodes/kernel/internal/xlacpu"
)

const (
	backendVar    = "GOMLX_BACKEND"
	noDownloadVar = "GOMLX_NO_AUTO_INSTALL"
	pluginPathVar = plugins.PathVar
	requireXLAVar = "MANYMODES_REQUIRE_XLA"
)

// Backend is what cells compute on.
type Backend struct {
	Name   string // xla:cpu, xla:cuda or go
	Plugin string // the PJRT plugin, for XLA
	Notice string // why it is slower than the machine allows, if the user did not ask for that
	config string // the value of GOMLX_BACKEND
	spare  string // the CPU's plugin, for a cell in which CUDA does not open
}

func (b Backend) environment() []string {
	config, folders := b.config, filepath.Dir(b.Plugin)
	if b.spare != "" { // With no kind named, a cell tries CUDA and then the CPU.
		config, folders = strings.Replace(config, onGPU, "xla:", 1), folders+":"+filepath.Dir(b.spare)
	}
	vars := []string{backendVar + "=" + config, noDownloadVar + "=1"}
	if b.Plugin != "" {
		vars = append(vars, pluginPathVar+"="+folders)
	}
	return vars
}

// A request is GOMLX_BACKEND taken apart.
type request struct {
	config  string
	devices []string // the kinds of plugin that will do, best first; none for the go backend
	plugin  string   // a plugin named by its path
	options string   // with its leading comma
}

func parseRequest(config string) (request, error) {
	r := request{config: config}
	name, rest, _ := strings.Cut(config, ":")
	device, options, hasOptions := strings.Cut(rest, ",")
	if hasOptions {
		r.options = "," + options
	}
	switch {
	case name == "go":
	case config != "" && name != "xla":
		return r, fmt.Errorf("%s=%s names no backend: use xla:cpu, xla:cuda or go, or unset it", backendVar, config)
	case device == "":
		r.devices = []string{"cuda", "cpu"}
	case filepath.IsAbs(device):
		r.plugin, r.devices = device, []string{plugins.Kind(device)}
	default:
		r.devices = []string{device}
	}
	return r, nil
}

// candidates lists the plugins that are already there, best first, without loading any.
func (in *Install) candidates(r request) []Backend {
	if r.plugin != "" {
		return []Backend{{Name: "xla:" + r.devices[0], Plugin: r.plugin, config: r.config}}
	}
	var found []Backend
	for _, device := range r.devices {
		for _, path := range plugins.Find(device) {
			if stale := path == in.builder().Plugin() && !in.builder().Current(); !stale {
				found = append(found, Backend{Name: "xla:" + device, Plugin: path, config: "xla:" + device + r.options})
			}
		}
	}
	return found
}

func (in *Install) builder() xlacpu.Builder {
	return xlacpu.Builder{Dir: env.Plugins(), RuntimeDir: filepath.Join(in.home, "xla-runtime"), Version: in.versions[goXLAModule]}
}

func (in *Install) probe(ctx context.Context, vars []string, limit time.Duration, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return step.Run(step.Command(ctx, vars, in.deviceProgram(), args...))
}

// prove runs test graphs on b, unless trust is set and this very file has passed before.
func (in *Install) prove(ctx context.Context, b Backend, trust bool) error {
	info, err := os.Stat(b.Plugin)
	if err != nil {
		return err
	}
	facts := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	if b.Name == onGPU { // Machines with other cards, or none, may share the home.
		gpu, found := plugins.FindGPU()
		if err := unsuited(b.Plugin, gpu); err != nil {
			return fmt.Errorf("%s does not work: %w", b.Plugin, err)
		}
		facts += fmt.Sprint(gpu, found)
	}
	record := filepath.Join(in.home, "proofs", step.Key(b.Plugin, b.config, facts, in.toolDir("device")))
	if _, err := os.Stat(record); err == nil && trust {
		return nil
	}
	// By its path, so that no other plugin can pass in its place.
	_, options, _ := strings.Cut(b.config, ",")
	alone := append(b.environment(), backendVar+"="+strings.TrimSuffix("xla:"+b.Plugin+","+options, ","))
	if err := in.probe(ctx, alone, 10*time.Minute); err != nil {
		_ = os.Remove(record)
		return fmt.Errorf("%s does not work: %w", b.Plugin, err)
	}
	_ = step.WriteFile(record, []byte(b.Plugin+"\n")) // Without the record, the next start is only slower.
	return nil
}

// choose settles on the first plugin that works, and returns why those before it did not.
func (in *Install) choose(ctx context.Context, r request, trust bool) (failures []error) {
	for _, candidate := range in.candidates(r) {
		if candidate.Name == onGPU && len(r.devices) > 1 && !plugins.HasGPU() {
			continue
		}
		err := in.prove(ctx, candidate, trust)
		if err == nil {
			in.Backend = candidate
			break
		}
		failures = append(failures, err)
	}
	return failures
}

func (in *Install) ensureBackend(ctx context.Context, retry bool) error {
	r, err := parseRequest(os.Getenv(backendVar))
	if err == nil {
		err = in.fetchNamedCUDA(ctx)
	}
	if err == nil {
		err = in.settle(ctx, r, retry)
	}
	if err == nil && in.Backend.Name == onGPU && len(r.devices) > 1 {
		in.addSpare(ctx, r, retry)
	}
	return cmp.Or(err, ctx.Err())
}

// addSpare finds a CPU plugin to stand behind a CUDA one. Only `setup` spends minutes to obtain it.
func (in *Install) addSpare(ctx context.Context, r request, obtain bool) {
	chosen := in.Backend
	r.devices, in.Backend = []string{"cpu"}, Backend{}
	if in.choose(ctx, r, true); in.Backend.Name == "" && obtain {
		_, noDownload := os.LookupEnv(noDownloadVar)
		if failures := in.obtainXLA(ctx, r, noDownload); in.Backend.Name == "" {
			in.say("There is no CPU plugin to fall back on, so a cell in which CUDA does not open will fail.\n%v", errors.Join(failures...))
		}
	}
	chosen.spare = in.Backend.Plugin
	in.Backend = chosen
}

// settle tries a plugin that is there, one to fetch for the GPU, GoMLX's download for the CPU, a plugin
// built here, then go.
func (in *Install) settle(ctx context.Context, r request, retry bool) error {
	if r.devices == nil {
		in.Backend = Backend{Name: "go", config: r.config}
		return nil
	}
	failures := in.choose(ctx, r, true)
	if in.Backend.Name == onGPU || r.plugin != "" || r.devices[0] != "cuda" || (len(r.devices) > 1 && !plugins.HasGPU()) {
		return in.fallBack(ctx, r, retry, failures)
	}
	whyNot := in.obtainCUDA(ctx, r, retry, failures)
	switch {
	case whyNot == nil || ctx.Err() != nil:
		return ctx.Err()
	case len(r.devices) == 1:
		return fmt.Errorf("%s asks for CUDA, but no cuda plugin works:\n%w", backendVar, whyNot)
	}
	r.devices = r.devices[1:]
	err := in.fallBack(ctx, r, retry, nil)
	in.Backend.Notice = strings.TrimSpace(fmt.Sprintf("NOTICE: This machine has an NVIDIA GPU, but cells run on the CPU.\n%v\n"+
		"`manymodes setup` tries again, and %s=xla:cpu ends this notice.\n%s", whyNot, backendVar, in.Backend.Notice))
	return err
}

// fallBack keeps the plugin that has been chosen, if one has. Otherwise it obtains one, or settles on go.
func (in *Install) fallBack(ctx context.Context, r request, retry bool, failures []error) error {
	if in.Backend.Name != "" {
		for _, failure := range failures {
			in.say("Passing over a plugin: %v", failure)
		}
		return nil
	}
	mustBeXLA := r.config != "" || os.Getenv(requireXLAVar) != ""
	// A failed search takes minutes, so lab and run repeat it only when something has changed.
	_, noDownload := os.LookupEnv(noDownloadVar)
	record := filepath.Join(in.home, "proofs", "no-xla-"+step.Key(fmt.Sprint(noDownload, step.CondaTools(), step.Installed("g++"), in.builder())))
	reasons, err := os.ReadFile(record)
	if err != nil || retry || mustBeXLA {
		if r.plugin == "" {
			failures = in.obtainXLA(ctx, r, noDownload)
		}
		if in.Backend.Name != "" || ctx.Err() != nil {
			return ctx.Err()
		}
		reasons = []byte(errors.Join(failures...).Error())
	}
	if mustBeXLA {
		return fmt.Errorf("XLA is asked for, by %s or %s, but no %s plugin works:\n%s", backendVar, requireXLAVar, strings.Join(r.devices, " or "), reasons)
	}
	in.Backend = Backend{Name: "go", config: "go", Notice: fmt.Sprintf(
		"NOTICE: XLA is not available, so cells run on GoMLX's go backend, 10 to 20 times slower.\n%s\n"+
			"Mend one of these, then run `manymodes setup`.", reasons)}
	return step.WriteFile(record, reasons)
}

func (in *Install) obtainXLA(ctx context.Context, r request, noDownload bool) []error {
	var failures []error
	if noDownload {
		failures = append(failures, fmt.Errorf("- GoMLX's download: %s is set", noDownloadVar))
	} else if err := step.Show(in.progress, "Downloading XLA with GoMLX", func() error { return in.probe(ctx, nil, 30*time.Minute, "download") }); err != nil {
		failures = append(failures, fmt.Errorf("- GoMLX's download: %w", err))
	}
	broken := in.choose(ctx, r, true)
	if in.Backend.Name == "" && slices.Contains(r.devices, "cpu") && ctx.Err() == nil {
		goXLA, err := step.Output(in.goCommand(ctx, in.Module, "list", "-f", "{{.Dir}}", goXLAModule+"/pkg/pjrt"))
		if err == nil {
			err = in.builder().Build(ctx, in.progress, goXLA)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("- A plugin from conda-forge: %w", err))
		}
		broken = in.choose(ctx, r, true)
	}
	for _, err := range broken {
		failures = append(failures, fmt.Errorf("- %w", err))
	}
	return append(failures, fmt.Errorf("- A plugin of your own: name its folder in %s", pluginPathVar))
}
