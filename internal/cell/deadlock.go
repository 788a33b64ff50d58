package cell

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Deadlock is how the runtime begins its report of a program that can never go on.
const Deadlock = "fatal error: all goroutines are asleep - deadlock!"

// WatchForDeadlock ends the program as the runtime would, once all of the notebook's goroutines wait for
// each other. The runtime cannot tell in a program that links C or handles a signal, as most cells do.
//
// A goroutine's stack does not show whether a timer or a signal could wake it, so the kernel calls this
// only for code that uses neither. The result is there to be assigned, as Register's is.
func WatchForDeadlock() bool {
	_, file, _, _ := runtime.Caller(1)
	go func() {
		for pause := 250 * time.Millisecond; ; pause = min(pause+pause/4, 5*time.Second) {
			before := timeUsed()
			if time.Sleep(pause); timeUsed()-before > pause/10 { // Listing the stacks would stop those at work.
				continue
			}
			if stacks := allStacks(); isDeadlocked(stacks, file) {
				fmt.Fprintf(os.Stderr, "%s\n\n%s", Deadlock, stacks)
				os.Exit(2)
			}
		}
	}()
	return true
}

func timeUsed() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // The arguments are valid.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// allStacks leaves out that of the goroutine that calls it.
func allStacks() string {
	for size := 1 << 16; ; size *= 4 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, true); n < size {
			_, others, _ := strings.Cut(string(buffer[:n]), "\n\n")
			return others
		}
	}
}

// isDeadlocked reports whether each goroutine that has come from the file waits there for another one. Any
// other goroutine must be waiting too, or be one that only serves the cell.
func isDeadlocked(stacks, file string) bool {
	waiting := regexp.MustCompile(`^goroutine \d+ \[(chan |select|sync\.)`)
	// Its innermost call, but for those of the runtime's own locks, is in the file.
	waitsHere := regexp.MustCompile(`^.*\n((runtime|sync|internal/sync)\..*\n.*\n)*.*\n\t` + regexp.QuoteMeta(file) + `:`)
	serves := regexp.MustCompile(`(?m)^(created by )?(os/signal\.|github\.com/manymodes/manymodes/internal/engine/)`)
	stuck := false
	for stack := range strings.SplitSeq(stacks, "\n\n") {
		switch own := strings.Contains(stack, file); {
		case own && waiting.MatchString(stack) && waitsHere.MatchString(stack):
			stuck = true
		case own, !waiting.MatchString(stack) && !serves.MatchString(stack):
			return false
		}
	}
	return stuck
}
