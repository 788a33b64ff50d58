//go:build cell

package device

// preload is for the device's process. Without it a cell has no cgo, and links sooner.
func preload(string) {}
