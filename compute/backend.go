package compute

import (
	"github.com/gomlx/gomlx/backends"

	"github.com/manymodes/manymodes/internal/engine/device"
)

// Backend opens the backend on first use, and returns it.
func Backend() (backends.Backend, error) {
	d, err := device.Default()
	if err != nil {
		return nil, err
	}
	return d.Backend, nil
}

// Name opens the backend and returns "xla:cpu", "xla:cuda" or "go"; or "" if Backend fails.
func Name() string {
	d, err := device.Default()
	if err != nil {
		return ""
	}
	return d.Kind
}
