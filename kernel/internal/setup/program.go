package setup

import (
	"context"
	"os"
	"path/filepath"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

// Program builds kernel/cmd/NAME, and returns its path with the variables that give it the cells'
// backend. Go links it again only when it has changed.
func (in *Install) Program(ctx context.Context, name string) (path string, vars []string, err error) {
	path = filepath.Join(in.home, "tools", name+"-"+step.Key(in.Module))
	if _, err := os.Stat(path); err != nil {
		in.say("Compiling, which only the first run needs.")
	}
	return path, in.Backend.environment(), step.Run(in.goCommand(ctx, in.Module, "build", "-o", path, "./kernel/cmd/"+name))
}
