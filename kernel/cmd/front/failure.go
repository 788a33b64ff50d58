package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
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
	for _, frame := range f.Stack {
		at := p.Locate(frame.File, frame.Line)
		if at.Source != nil && (len(places) == 0 || places[len(places)-1] != at) {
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

// explainCrash reads what the runtime prints after a panic. It takes the first goroutine that was in
// a cell's code, and names the library function that the cell had called.
func explainCrash(p *program.Program, label, report string) *failure {
	goroutines := goroutineHeading.Split(report, -1)
	f := &cell.Failure{Text: strings.TrimSpace(runtimeDetail.ReplaceAllString(goroutines[0], ""))}
	for _, goroutine := range goroutines[1:] {
		called := ""
		for _, match := range stackFrame.FindAllStringSubmatch(goroutine, -1) {
			line, _ := strconv.Atoi(match[3])
			if p.Locate(match[2], line).Source != nil {
				f.Stack = append(f.Stack, cell.Frame{File: match[2], Line: line})
			} else if f.Stack == nil {
				called = match[1]
			}
		}
		if f.Stack == nil {
			continue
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
