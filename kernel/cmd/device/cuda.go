//go:build linux && amd64

package main

import (
	"github.com/gomlx/go-xla/pkg/installer"

	"github.com/manymodes/manymodes/internal/engine/plugins"
)

func downloadCUDA(build, dir string) error {
	const keepDownloads = false
	return installer.CudaInstall(build, plugins.JAXVersion, dir, keepDownloads, installer.Normal)
}
