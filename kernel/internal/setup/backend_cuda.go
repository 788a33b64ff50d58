package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

const (
	onGPU = "xla:cuda"
	// cudaVar names a build to fetch whatever this machine has, as on a cluster's login node.
	cudaVar = "MANYMODES_CUDA"
)

// unsuited says why a plugin that set-up fetched cannot run on the GPU, or returns nil.
func unsuited(plugin string, gpu plugins.GPU) error {
	for _, build := range plugins.CUDABuilds {
		if build.Plugin() == plugin {
			return build.Suits(gpu)
		}
	}
	return nil
}

// cudaAdvice says what would get CUDA working.
func cudaAdvice() string {
	gpu, found := plugins.FindGPU()
	switch err := plugins.CUDA12.Suits(gpu); {
	case !found:
		return "go to a machine with an NVIDIA GPU, since none is seen here, or unset " + backendVar
	case err != nil:
		return fmt.Sprintf("get a newer driver or card, since no plugin suits them: %v", err)
	}
	return runSetup + ", which fetches the plugin that suits its driver and card"
}

func (in *Install) fetchNamedCUDA(ctx context.Context) error {
	name := os.Getenv(cudaVar)
	i := slices.IndexFunc(plugins.CUDABuilds, func(b plugins.CUDABuild) bool { return b.Name == name })
	switch {
	case name == "":
		return nil
	case i < 0:
		return fmt.Errorf("%s=%s names no build of the CUDA plugin: use 12, 13 or conda, or unset it", cudaVar, name)
	}
	return in.fetchCUDA(ctx, plugins.CUDABuilds[i])
}

func (in *Install) fetchCUDA(ctx context.Context, build plugins.CUDABuild) error {
	if !build.Fetched() {
		_ = os.Remove(filepath.Join(build.Dir(), ".complete")) // The plugin may have been deleted behind the stamp's back.
	}
	if build != plugins.CUDAConda {
		return step.Ensure(ctx, in.progress, "Downloading XLA for CUDA "+build.Name+" (several GB)", build.Dir(), plugins.JAXVersion, func() error {
			return in.probe(ctx, nil, 2*time.Hour, "download", "cuda"+build.Name, filepath.Join(build.Dir(), "go-xla"))
		})
	}
	// The solver would refuse the package on a machine with no driver.
	if err := os.Setenv("CONDA_OVERRIDE_CUDA", "12.9"); err != nil {
		return err
	}
	defer os.Unsetenv("CONDA_OVERRIDE_CUDA") //nolint:errcheck // It was just set.
	return step.EnsureConda(ctx, in.progress, "Fetching XLA for CUDA from conda-forge (6 GB on disk)", build.Dir(), plugins.CondaPackages...)
}

// obtainCUDA makes Backend a CUDA plugin, or returns why it cannot. failures are those of the plugins
// that are there. Fetching takes minutes, so it is left to `setup`, unless CUDA is asked for by name or
// this is the first start.
func (in *Install) obtainCUDA(ctx context.Context, r request, retry bool, failures []error) error {
	gpu, found := plugins.FindGPU()
	record := filepath.Join(in.home, "proofs", "no-cuda-"+step.Key(fmt.Sprint(gpu)))
	earlier, err := os.ReadFile(record)
	var reasons []string
	for _, failure := range failures {
		reasons = append(reasons, fmt.Sprint("- ", failure))
	}
	switch firstStart := err != nil && in.Backend.Name == ""; {
	case !found:
		reasons = append(reasons, "- No NVIDIA GPU is seen here. To fetch a plugin for other machines, set "+cudaVar+" to 12, 13 or conda.")
	case retry || firstStart || len(r.devices) == 1:
		fetching := in.tryCUDABuilds(ctx, r, gpu)
		if in.Backend.Name == onGPU || ctx.Err() != nil {
			_ = os.Remove(record)
			return ctx.Err()
		}
		_ = step.WriteFile(record, []byte(strings.Join(fetching, "\n"))) // Without it, later notices only say less.
		reasons = append(reasons, fetching...)
	case len(earlier) > 0:
		reasons = append(reasons, string(earlier))
	case len(reasons) == 0:
		reasons = append(reasons, "- No CUDA plugin has been fetched.")
	}
	return errors.New(strings.Join(reasons, "\n"))
}

// tryCUDABuilds fetches the builds that suit the GPU until one works, and says why each other one failed.
func (in *Install) tryCUDABuilds(ctx context.Context, r request, gpu plugins.GPU) (reasons []string) {
	_, noDownload := os.LookupEnv(noDownloadVar)
	for _, build := range plugins.CUDABuilds {
		err := build.Suits(gpu)
		switch {
		case build.Fetched() || ctx.Err() != nil: // choose has tried it.
			continue
		case err != nil:
		case build == plugins.CUDA13 && gpu.Capability == 0:
			err = errors.New("nvidia-smi does not say whether the card and driver are new enough")
		case build != plugins.CUDAConda && noDownload:
			err = fmt.Errorf("%s is set", noDownloadVar)
		default:
			err = in.fetchCUDA(ctx, build)
		}
		candidate := Backend{Name: onGPU, Plugin: build.Plugin(), config: onGPU + r.options}
		if err == nil {
			err = in.prove(ctx, candidate, false)
		}
		if err == nil {
			in.Backend = candidate
			return nil
		}
		reasons = append(reasons, fmt.Sprintf("- The plugin for %s=%s: %v", cudaVar, build.Name, err))
	}
	return reasons
}
