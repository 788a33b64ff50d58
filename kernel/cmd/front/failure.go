package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// A failure is an error of a running cell, ready to be shown.
type failure struct{ kind, text string }

func (f *failure) Error() string { return f.text }

// describe returns the content of an error message.
func (x *execution) describe(err error) wire.Object {
	kind, text := "Error", x.label+": "+err.Error()
	_, isProblem := errors.AsType[*cells.Problem](err)
	_, areProblems := errors.AsType[program.Problems](err)
	if f, ok := errors.AsType[*failure](err); ok {
		kind, text = f.kind, err.Error()
	} else if isProblem || areProblems {
		kind, text = "CompileError", err.Error()
	} else if errors.Is(err, context.Canceled) {
		kind, text = "Interrupted", "Interrupted in "+x.label+". The variables are as they were before it."
	}
	first, _, _ := strings.Cut(text, "\n")
	return wire.Object{"ename": kind, "evalue": first, "traceback": strings.Split(text, "\n")}
}

// mostCalls is how many lines of cells a failure quotes.
const mostCalls = 6

// explainFailure puts an error at the innermost line of a cell that led to it, and lists the lines
// that called that one.
func explainFailure(p *program.Program, label string, f *cell.Failure) *failure {
	if f.Interrupted {
		return &failure{"Interrupted", f.Text}
	}
	var places []cells.Place
	f = withOwnStack(p, f)
	for _, frame := range f.Stack {
		at := p.Locate(frame.File, frame.Line)
		if at.Source != nil && !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	if len(places) == 0 {
		return &failure{"Error", label + ": " + f.Text}
	}
	lines := []string{fmt.Sprintf("%s: %s", places[0], f.Text), places[0].Quote(false)}
	for i, at := range places[1:] {
		if i < mostCalls-2 || i == len(places)-2 {
			lines = append(lines, "called from "+at.String(), at.Quote(false))
		}
	}
	if advice := p.StartUpAdvice(places[len(places)-1]); advice != "" {
		lines = append(lines, advice)
	}
	return &failure{"Error", strings.Join(lines, "\n")}
}

var (
	goroutineHeading = regexp.MustCompile(`(?m)^goroutine \d+ .*\]:$`)
	stackFrame       = regexp.MustCompile(`(?m)^(?:created by )?(\S+?)(?:\([^()]*\)| in goroutine \d+)?\n\t(.+):(\d+)(?: .*)?$`)
	runtimeDetail    = regexp.MustCompile(`(?m)^(\[signal |runtime: |runtime stack:(?s:.*)|PC=).*\n?`)
)

// ownLine is how the library says where in a graph's function an error arose.
var ownLine = regexp.MustCompile(` \(at (.+?):(\d+)\)`)

// withOwnStack moves to the head of a failure's stack the line, or the stack, that its text quotes. The
// call that has failed is often far from there.
func withOwnStack(p *program.Program, f *cell.Failure) *cell.Failure {
	own := &cell.Failure{Text: f.Text}
	if at := goroutineHeading.FindStringIndex(f.Text); at != nil {
		if own.Stack, _ = framesInCells(p, f.Text[at[1]:]); own.Stack != nil {
			own.Text = strings.TrimSpace(f.Text[:at[0]])
		}
	} else if match := ownLine.FindStringSubmatch(f.Text); match != nil && match[1] == p.File {
		line, _ := strconv.Atoi(match[2])
		own.Text, own.Stack = strings.Replace(f.Text, match[0], "", 1), []cell.Frame{{File: p.File, Line: line}}
	}
	own.Text, own.Stack = p.InCells(own.Text), append(own.Stack, f.Stack...)
	return own
}

// framesInCells reads a goroutine's stack. It also returns the function that the innermost of them has called.
func framesInCells(p *program.Program, goroutine string) (frames []cell.Frame, called string) {
	for _, match := range stackFrame.FindAllStringSubmatch(goroutine, -1) {
		line, _ := strconv.Atoi(match[3])
		if p.Locate(match[2], line).Source != nil {
			frames = append(frames, cell.Frame{File: match[2], Line: line})
		} else if frames == nil {
			called = match[1]
		}
	}
	return frames, called
}

const stackOverflow = "fatal error: stack overflow"

var waitReason = regexp.MustCompile(`\[(chan receive|chan send|select|sync\.WaitGroup|sync\.(?:RW)?Mutex)`)

// deadlockText says what a goroutine is waiting for, by its heading.
func deadlockText(heading string) string {
	what := "this line waits"
	if reason := waitReason.FindStringSubmatch(heading); reason != nil {
		what = cmp.Or(map[string]string{"chan receive": "this receive waits", "chan send": "this send waits", "select": "this select waits",
			"sync.WaitGroup": "this Wait lasts"}[reason[1]], "this waits for a lock")
	}
	if strings.Contains(heading, "(nil chan)") {
		return "deadlock: " + what + " for ever, since its channel is nil"
	}
	return "deadlock: " + what + " for ever, since all other goroutines have ended or are waiting too"
}

// explainCrash reads what the runtime prints after a panic. It takes the first goroutine that was in
// a cell's code, and names the library function that the cell had called.
func explainCrash(p *program.Program, label, report string) *failure {
	goroutines := goroutineHeading.Split(report, -1)
	f := &cell.Failure{Text: strings.TrimSpace(runtimeDetail.ReplaceAllString(goroutines[0], ""))}
	if strings.Contains(goroutines[0], stackOverflow) {
		f.Text = "stack overflow: the calls nest too deeply, as in a recursion that never ends"
	}
	for i, heading := range goroutineHeading.FindAllString(report, -1) {
		var called string
		if f.Stack, called = framesInCells(p, goroutines[i+1]); f.Stack == nil {
			continue
		}
		if f.Text == cell.Deadlock {
			f.Text = deadlockText(heading)
		}
		if strings.Contains(called, "/") && !strings.HasPrefix(called, "internal/") {
			f.Text += ", in " + path.Base(called)
		}
		break
	}
	explained := explainFailure(p, label, f)
	explained.kind = "Panic"
	return explained
}
