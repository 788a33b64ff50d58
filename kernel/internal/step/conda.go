package step

import (
	"context"
	"errors"
	"io"
	"strings"
)

// EnsureConda is Ensure for an environment from conda-forge. It tries each conda tool in turn.
func EnsureConda(ctx context.Context, progress io.Writer, title, dir string, packages ...string) error {
	key, tools := strings.Join(packages, " "), CondaTools()
	if Done(dir, key) {
		return nil
	}
	if len(tools) == 0 {
		return errors.New("there is no conda tool: install micromamba, mamba or conda")
	}
	var failures []error
	for _, tool := range tools {
		err := Ensure(ctx, progress, title, dir, key, func() error { return CondaCreate(ctx, tool, dir, packages...) })
		if err == nil || ctx.Err() != nil {
			return err
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
