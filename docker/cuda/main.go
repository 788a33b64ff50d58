//go:build linux && amd64

// Cuda runs go-xla's installer for the CUDA plugin. GoMLX does that by itself only where it sees a
// GPU, and an image is built without one.
package main

import (
	"log"
	"os"

	"github.com/gomlx/go-xla/pkg/installer"

	"github.com/manymodes/manymodes/internal/engine/plugins"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: cuda cuda12|cuda13 DIR")
	}
	const keepDownloads = false
	if err := installer.CudaInstall(os.Args[1], plugins.JAXVersion, os.Args[2], keepDownloads, installer.Normal); err != nil {
		log.Fatal(err)
	}
}
