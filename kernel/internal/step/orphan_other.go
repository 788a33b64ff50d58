//go:build !linux

package step

import "os/exec"

// dieWithParent has no counterpart outside Linux.
func dieWithParent(*exec.Cmd) {}
