package protocol

import "syscall"

const canYield = true

// yield lets any other thread that is ready, such as one of XLA's, have this core.
func yield() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
