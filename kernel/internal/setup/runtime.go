package setup

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// checkRuntime refuses a toolchain under which a kept variable could come back wrong.
func (in *Install) checkRuntime(ctx context.Context) error {
	linker, err := os.ReadFile(in.toolDir("device") + "/ldflags")
	if err != nil {
		return err
	}
	key := step.Key(in.kernelKey, in.goEnv.GOVERSION, string(linker), in.goEnv.GOFLAGS, os.Getenv("GOEXPERIMENT"))
	dir := filepath.Join(in.home, "tools", "keepcheck-"+key)
	return step.Ensure(ctx, in.progress, "Checking that variables can be kept", dir, key, func() error {
		if err := step.Run(in.goCommand(ctx, in.Module, "build", prelude.NoDWARF, "-ldflags="+string(linker), "-o", dir+"/keepcheck", "./kernel/cmd/keepcheck")); err != nil {
			return in.unfitRuntime(err)
		}
		defer os.Remove(dir + "/keepcheck") //nolint:errcheck // The folder's stamp is the proof.
		return in.unfitRuntime(step.Run(step.Command(ctx, nil, dir+"/keepcheck")))
	})
}

func (in *Install) unfitRuntime(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("variables cannot be kept safely between cells under %s. Set GOTOOLCHAIN=go%s, which is known to work, "+
		"and unset GOFLAGS and GOEXPERIMENT. The check said: %w", in.goEnv.GOVERSION, in.versions["go"], cause)
}
