package warm

import (
	"os"

	"golang.org/x/sys/unix"
)

// newMemory returns a file with no name. It is not in /dev/shm, of which a container has only 64 MB.
func newMemory() (*os.File, error) {
	fd, err := unix.MemfdCreate("manymodes-cell", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "memory"), nil
}
