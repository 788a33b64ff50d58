// Package store names cache entries by their content, and tells long calls where to keep their
// checkpoints. It does not link GoMLX.
package store

import "context"

type dirKey struct{}

// WithDir returns a context under which long calls keep checkpoints in dir.
func WithDir(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, dirKey{}, dir)
}

// Dir returns the folder for checkpoints, or "" if none are to be kept.
func Dir(ctx context.Context) string {
	dir, _ := ctx.Value(dirKey{}).(string)
	return dir
}
