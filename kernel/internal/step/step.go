// Package step runs the parts of set-up so that each happens once, shows its progress, and
// survives being interrupted or started twice at the same time.
package step

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/manymodes/manymodes/kernel/internal/lock"
)

// stampName is written last, so a folder without it is the remains of an interrupted step.
const stampName = ".complete"

// Done reports whether Ensure has filled dir for this key.
func Done(dir, key string) bool {
	stamp, err := os.ReadFile(filepath.Join(dir, stampName))
	return err == nil && string(stamp) == key
}

// Ensure empties dir and calls fill, unless that has already succeeded for this key.
// The folder is filled in place because conda and Python environments cannot be moved.
func Ensure(ctx context.Context, progress io.Writer, title, dir, key string, fill func() error) error {
	if Done(dir, key) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	release, err := lock.Try(dir + ".lock")
	if err == nil && release == nil {
		err = Show(progress, title+" (waiting for another set-up)", func() (err error) {
			release, err = lock.Wait(ctx, dir+".lock")
			return err
		})
	}
	if err != nil {
		return err
	}
	defer release()
	if Done(dir, key) {
		return nil
	}
	return Show(progress, title, func() error {
		// The stamp goes first, in case the removal is itself interrupted.
		_ = os.Remove(filepath.Join(dir, stampName))
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := fill(); err != nil {
			return err
		}
		return WriteFile(filepath.Join(dir, stampName), []byte(key))
	})
}

// WriteFile replaces a file in one move, and makes its folder if need be.
func WriteFile(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(name, content, 0o644, renameio.WithTempDir(filepath.Dir(name)))
}

// Key returns a short name that changes when any of the parts does.
func Key(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:6])
}

// KeyOfFiles is Key for the names and contents of all files under the given roots.
func KeyOfFiles(files fs.FS, roots ...string) (string, error) {
	hash := sha256.New()
	for _, root := range roots {
		err := fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(files, name)
			hash.Write(fmt.Appendf(nil, "%s\x00%d\x00", name, len(content)))
			hash.Write(content)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:6]), nil
}
