// Package shared lists the pointers that mean the same in every program. A kept variable refers to one by
// its name, and does not copy what it points to.
package shared

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// Pointers holds them by name. A package that makes one of its own adds it in init.
var Pointers = map[string]any{
	"io.EOF": io.EOF, "io.ErrUnexpectedEOF": io.ErrUnexpectedEOF, "context.Canceled": context.Canceled,
	"fs.ErrNotExist": fs.ErrNotExist, "fs.ErrExist": fs.ErrExist, "fs.ErrPermission": fs.ErrPermission,
	"fs.ErrInvalid": fs.ErrInvalid, "fs.ErrClosed": fs.ErrClosed, "errors.ErrUnsupported": errors.ErrUnsupported,
	"time.Local": time.Local, "time.UTC": time.UTC,
}
