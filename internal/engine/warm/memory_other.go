//go:build !linux

package warm

import "os"

// newMemory returns a file with no name.
func newMemory() (*os.File, error) {
	file, err := os.CreateTemp("", "manymodes-cell-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
