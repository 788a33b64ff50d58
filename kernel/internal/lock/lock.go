// Package lock keeps two processes from one folder. It uses the system's file locks, and where a
// disk has none, as on some clusters, a file that its holder keeps touching.
package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	touchEvery = 10 * time.Second
	// staleAfter allows for the clocks of two machines, and for NFS, which may show a time that is a minute old.
	staleAfter = 3 * time.Minute
)

// systemLock is replaced by tests.
var systemLock = (*flock.Flock).TryLock

// Try takes the lock of that name, and returns what releases it. That is nil if another has the lock.
// The end of the process releases it too.
func Try(name string) (release func(), err error) {
	file := flock.New(name)
	switch locked, err := systemLock(file); {
	case isUnsupported(err):
		return lease(name + ".holder")
	case !locked:
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK)
}

// Lacking reports whether a folder's disk is known to have no locks.
func Lacking(dir string) bool {
	file := flock.New(filepath.Join(dir, ".lock"))
	defer file.Close() //nolint:errcheck // It was only a test.
	_, err := systemLock(file)
	return isUnsupported(err)
}

// Wait is Try, until it has the lock.
func Wait(ctx context.Context, name string) (release func(), err error) {
	for {
		if release, err = Try(name); release != nil || err != nil {
			return release, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func lease(name string) (release func(), err error) {
	host, _ := os.Hostname() // Without it, a dead holder is only noticed later.
	if isAbandoned(name, host) {
		// Of several that find it so, one may remove it, and not the one that another has made since.
		if os.Mkdir(name+".ending", 0o700) == nil {
			if isAbandoned(name, host) {
				_ = os.Remove(name)
			}
			_ = os.Remove(name + ".ending")
		} else if isStale(name + ".ending") {
			_ = os.Remove(name + ".ending")
		}
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	_, err = fmt.Fprintf(file, "%q %d\n", host, os.Getpid())
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(name))
	}
	released := make(chan struct{})
	go func() {
		for {
			select {
			case now := <-time.After(touchEvery):
				_ = os.Chtimes(name, now, now) // Its folder may have been removed.
			case <-released:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(released)
		_ = os.Remove(name)
	}), nil
}

func isStale(name string) bool {
	info, err := os.Stat(name)
	return err == nil && time.Since(info.ModTime()) > staleAfter
}

func isAbandoned(name, here string) bool {
	var host string
	var pid int
	content, _ := os.ReadFile(name) // Its holder may not have written it yet.
	if _, err := fmt.Sscanf(string(content), "%q %d\n", &host, &pid); err == nil && host == here && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return true
	}
	return isStale(name)
}
