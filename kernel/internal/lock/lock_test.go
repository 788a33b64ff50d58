package lock

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func refuseLocks(t *testing.T, cause error) {
	systemLock = func(f *flock.Flock) (bool, error) {
		return false, &os.PathError{Op: "flock", Path: f.Path(), Err: cause}
	}
	t.Cleanup(func() { systemLock = (*flock.Flock).TryLock })
}

func TestOneHoldsItAtATimeOnAnyDisk(t *testing.T) {
	for _, cause := range []error{nil, syscall.ENOLCK, syscall.ENOSYS, syscall.EOPNOTSUPP} {
		if cause != nil {
			refuseLocks(t, cause)
		}
		name := filepath.Join(t.TempDir(), "lock")
		if Lacking(filepath.Dir(name)) != (cause != nil) {
			t.Errorf("with %v, the disk is misjudged", cause)
		}
		release, err := Try(name)
		if second, _ := Try(name); err != nil || release == nil || second != nil {
			t.Fatalf("with %v: %v, or not exactly one holder", cause, err)
		}
		time.AfterFunc(10*time.Millisecond, release)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		if release, err = Wait(ctx, name); err != nil {
			t.Fatalf("with %v: %v", cause, err)
		}
		release()
		cancel()
	}
}

func TestALeaseEndsWithItsHolder(t *testing.T) {
	refuseLocks(t, syscall.ENOSYS)
	ended := exec.Command("true")
	host, _ := os.Hostname()
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		host string
		age  time.Duration
		free bool
	}{{host, 0, true}, {"elsewhere", 0, false}, {"elsewhere", 2 * staleAfter, true}} {
		name, touched := filepath.Join(t.TempDir(), "lock"), time.Now().Add(-c.age)
		if os.WriteFile(name+".holder", fmt.Appendf(nil, "%q %d\n", c.host, ended.Process.Pid), 0o644) != nil || os.Chtimes(name+".holder", touched, touched) != nil {
			t.Fatal("cannot write the lease")
		}
		if release, err := Try(name); err != nil || (release != nil) != c.free {
			t.Errorf("%+v: taken is %t, with %v", c, release != nil, err)
		}
	}
}
