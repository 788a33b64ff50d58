//go:build !linux || !amd64

package main

import "errors"

func downloadCUDA(_, _ string) error {
	return errors.New("GoMLX downloads CUDA plugins for Linux on x86-64 only")
}
