// Package cell is the part of the kernel that runs inside each cell's program: its line to the
// kernel, and the loading and saving of its variables. The two exchange JSON, one message a line.
package cell

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/manymodes/manymodes/internal/cell/keep"
)

// LineVar names the variable that holds the file descriptor of the line to the kernel.
const LineVar = "MANYMODES_KERNEL_FD"

// A Message goes from a cell to the kernel. One field is set.
type Message struct {
	Display *Display `json:",omitempty"`
	Failure *Failure `json:",omitempty"`
	Outcome *Outcome `json:",omitempty"`
	Answer  *Answer  `json:",omitempty"`
}

// A Display is an output in each form that a front end may choose from. It replaces any with its ID.
type Display struct {
	ID     string
	Data   any
	Result bool `json:",omitempty"` // it is the value of the cell's last expression
	Clear  bool `json:",omitempty"` // it has no data, and the next output replaces all before it
}

// A Failure is an error that ends the cell, and the calls that led to it, innermost first.
type Failure struct {
	Text        string
	Interrupted bool
	Stack       []Frame
}

// A Frame is a call in progress.
type Frame struct {
	Function, File string
	Line           int
}

// An Outcome is what a cell reports when its statements have run.
type Outcome struct {
	Stored    []keep.Stored
	Summaries map[string]string
	Unreached []string // variables whose declarations did not run
	Changed   []string // package-level variables
	Handlers  []string // their ids; if there are any, the process stays to serve them
}

// A Request goes from the kernel to a cell. Without an ID it only acknowledges a display.
type Request struct {
	ID   string
	Data json.RawMessage
}

// An Answer is a handler's reply to a Request.
type Answer struct {
	Reply   any
	Failure *Failure
}

type line struct {
	sync.Mutex
	out *json.Encoder
	in  *json.Decoder
}

var kernel = connect()

func connect() *line {
	fd, err := strconv.Atoi(os.Getenv(LineVar))
	if err != nil {
		return nil
	}
	// The programs that a cell starts are not cells.
	_ = os.Unsetenv(LineVar)
	syscall.CloseOnExec(fd)
	file := os.NewFile(uintptr(fd), "kernel")
	return &line{out: json.NewEncoder(file), in: json.NewDecoder(file)}
}

// InKernel reports whether this program is a cell.
func InKernel() bool { return kernel != nil }

func (l *line) send(m Message) error {
	l.Lock()
	defer l.Unlock()
	return l.out.Encode(m)
}

// Show sends a display, and waits until it has its place among what the cell prints. data maps MIME
// types to content. It does nothing once the cell has ended.
func Show(id string, data any) {
	display(Display{ID: id, Data: data, Result: id == "" && showingResult.Load()})
}

// Clear has the cell's next output replace all that it has shown and printed.
func Clear() { display(Display{Data: map[string]any{}, Clear: true}) }

func display(d Display) {
	kernel.Lock()
	defer kernel.Unlock()
	if !serving.Load() && kernel.out.Encode(Message{Display: &d}) == nil {
		_ = kernel.in.Decode(new(Request)) // It fails only if the kernel has gone.
	}
}

var showingResult atomic.Bool

// Result shows the values of the cell's last expression.
func Result(show func(...any), values ...any) {
	showingResult.Store(true)
	defer showingResult.Store(false)
	show(values...)
}

// Fail ends the cell with an error, or only the request if a handler is running.
func Fail(text string, interrupted bool) {
	failure := &Failure{text, interrupted, stack()}
	if serving.Load() {
		panic(failure)
	}
	_ = kernel.send(Message{Failure: failure}) // The exit code still tells.
	os.Exit(1)
}

// Exiting tells the kernel where the program is about to end, and returns its argument.
func Exiting[T any](argument T) T {
	if InKernel() {
		_ = kernel.send(Message{Failure: &Failure{Stack: stack()}}) // The exit code still tells.
	}
	return argument
}

func stack() (frames []Frame) {
	calls := make([]uintptr, 100)
	walk := runtime.CallersFrames(calls[:runtime.Callers(2, calls)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = walk.Next()
		frames = append(frames, Frame{frame.Function, frame.File, frame.Line})
	}
	return frames
}

func failf(format string, args ...any) { Fail(fmt.Sprintf(format, args...), false) }
