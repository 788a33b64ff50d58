package step

import (
	"os/exec"
	"syscall"
)

// dieWithParent stops the child of a killed set-up from writing into a folder that the next
// set-up is filling.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
