package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/parser"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// An execution is one run of one cell.
type execution struct {
	*kernel
	ctx      context.Context
	cancel   context.CancelFunc
	request  wire.Message
	label    string
	record   *record
	displays map[string]bool
	limiter  limiter
	result   map[string]any // the value of its last expression, by MIME type
	payload  []any

	greetings    []wire.Message // under the kernel's lock: see greetAgain
	isExpression bool           // one of a request's user_expressions, which leaves the variables as they are

	Code         string            `json:"code"`
	Silent       bool              `json:"silent"`
	StoreHistory bool              `json:"store_history"`
	StopOnError  bool              `json:"stop_on_error"`
	AllowStdin   bool              `json:"allow_stdin"`
	Expressions  map[string]string `json:"user_expressions"`
	CellID       string            `json:"cellId"`
	DeletedCells []string          `json:"deletedCells"`

	// What the cell's % commands ask for.
	args        []string
	test, wasm  bool
	withInput   string   // for the next shell command
	assignments []string // statements that give variables the values of parameters
	capture     *os.File
}

func (k *kernel) newExecution(request wire.Message) *execution {
	x := &execution{kernel: k, request: request, displays: map[string]bool{}, payload: []any{}, StoreHistory: true, StopOnError: true}
	x.limiter.publish = x.show
	x.ctx, x.cancel = context.WithCancel(k.life)
	request.Read(x)
	_ = json.Unmarshal(request.Metadata, x) // Only JupyterLab sends any.
	return x
}

// key identifies the cell from one run to the next, as well as the front end allows.
func (x *execution) key() string { return cmp.Or(x.CellID, x.Code) }

// execute returns the content of the reply.
func (x *execution) execute() wire.Object {
	counts := x.StoreHistory && !x.Silent
	if counts {
		x.count++
	}
	x.label = fmt.Sprintf("cell [%d]", x.count)
	if !x.Silent {
		x.publish(x.request, "execute_input", wire.Object{"code": x.Code, "execution_count": x.count})
		x.record = x.page.begin(x)
	}
	x.live.endCells(append(x.DeletedCells, x.key()))
	err := x.run()
	x.limiter.finish()
	reply := wire.Object{"status": "ok", "payload": x.payload}
	if err != nil {
		reply = x.describe(err)
		x.output("error", reply)
		reply["status"] = "error"
	} else {
		reply["user_expressions"] = x.evaluateAll()
	}
	if !x.Silent {
		x.page.finish(x.record, err != nil)
	}
	if counts {
		x.history.add(historyEntry{x.count, x.Code, x.result["text/plain"]})
	}
	if x.capture != nil {
		_ = x.capture.Close() // It is only a copy.
	}
	reply["execution_count"] = x.count
	return reply
}

// evaluateAll returns the value or the error of each expression that the request asks about.
func (x *execution) evaluateAll() wire.Object {
	answers := wire.Object{}
	for name, code := range x.Expressions {
		e := &execution{kernel: x.kernel, ctx: x.ctx, request: x.request, label: "the expression", displays: map[string]bool{},
			result: map[string]any{"text/plain": ""}, Code: code, Silent: true, isExpression: true}
		e.limiter.publish = e.show
		cell, err := cells.Parse(e.label, code)
		if _, notExpression := parser.ParseExpr(code); err == nil && notExpression != nil {
			err = errors.New("it is not one Go expression")
		}
		if err == nil {
			err = e.runGo(cell)
		}
		answer := wire.Object{"status": "ok", "data": e.result, "metadata": wire.Object{}}
		if err != nil {
			answer = e.describe(err)
			answer["status"] = "error"
		}
		answers[name] = answer
	}
	return answers
}

func (x *execution) run() error {
	if cells.IsForeign(x.Code) {
		return x.at(1, x.forward(x.Code))
	}
	if name := question.FindStringSubmatch(x.Code); name != nil {
		return x.explain(name[1] + name[2])
	}
	if word := strings.TrimSpace(x.Code); (word == "exit" || word == "quit") && !x.state.Load().Has(word) { // A console leaves.
		x.payload = append(x.payload, wire.Object{"source": "ask_exit", "keepkernel": false})
		return nil
	}
	commands, code := cells.Commands(x.Code)
	for _, command := range commands {
		if err := x.at(command.Line, x.command(command)); err != nil {
			return err
		}
	}
	if err := x.assignParams(); err != nil {
		return err
	}
	if x.wasm {
		return x.runWasm(code)
	}
	cell, err := cells.Parse(x.label, x.Code)
	if err != nil || (strings.TrimSpace(code) == "" && cell.Main == nil && !x.test) {
		return err
	}
	return x.runGo(cell)
}

// at names the line of a command that failed.
func (x *execution) at(line int, err error) error {
	if err == nil || x.ctx.Err() != nil {
		return x.ctx.Err()
	}
	return &failure{"Error", fmt.Sprintf("%s, line %d: %v", x.label, line, err)}
}

func (x *execution) forward(code string) error {
	return x.gonb.execute(x.ctx, x.request, code, x.relay)
}

func (x *execution) runGo(cell *cells.Cell) error {
	p, l, binary, err := x.build(cell)
	if l != nil {
		defer l.giveBack()
		defer os.Remove(binary) //nolint:errcheck // Scratch.
	}
	if err != nil {
		return err
	}
	var result ending
	if p.Runs {
		s, err := l.wait(x.ctx)
		if err != nil {
			return err
		}
		result, err = x.runProgram(p, binary, s)
		l.finish(x.ctx)
		if x.isExpression {
			return errors.Join(err, x.setState(x.state.Load()))
		}
		if err != nil {
			return errors.Join(err, x.setState(p.AfterFailure()))
		}
	}
	state, notices := p.AfterSuccess(result.outcome)
	x.warn(notices...)
	x.store.noteCell(x.CellID, x.Code)
	return x.setState(state)
}

// build returns no loan and no binary for a cell that has nothing to run.
func (x *execution) build(cell *cells.Cell) (p *program.Program, l *loan, binary string, err error) {
	if err := x.tools.Lock(x.ctx); err != nil {
		return nil, nil, "", err
	}
	defer x.tools.Unlock()
	if err := x.fetch(cell); err != nil {
		return nil, nil, "", err
	}
	p, err = program.Prepare(x.ctx, x.tools, x.state.Load(), cell, program.Options{Dir: x.store.dir, Test: x.test, Advice: x.advice})
	if err != nil || !p.Runs {
		return p, nil, "", err
	}
	l = x.gonb.borrow(x)
	// The cache reads a program's source as it runs, and a live control runs for long: each has its own.
	x.builds++
	dir := filepath.Join(x.gonb.module, "_cells", strconv.Itoa(x.builds))
	if p.File, binary = filepath.Join(dir, "main.go"), filepath.Join(dir, "cell"); x.test {
		p.File = filepath.Join(dir, "main_test.go")
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(x.store.dir, 0o700), os.WriteFile(p.File, p.Source(), 0o600)); err != nil {
		return nil, l, binary, err
	}
	embeds, err := copyEmbedded(string(p.Source()), dir, x.gonb.module, ".")
	if err != nil {
		return nil, l, binary, err
	}
	err = x.tools.Build(x.ctx, toolchain.Job{Source: p.File, Binary: binary, Imports: p.Imports, Test: x.test, Embeds: embeds})
	if err != nil && x.ctx.Err() == nil {
		err = p.Explain(err.Error())
	}
	return p, l, binary, err
}

// fetch downloads what the cell imports.
func (x *execution) fetch(cell *cells.Cell) error {
	if x.noFetch {
		return nil
	}
	for _, i := range cell.Imports {
		if err := x.tools.Fetch(x.ctx, i.Path); err != nil {
			return cmp.Or(x.ctx.Err(), error(&cells.Problem{Place: i.Place, Text: "cannot import " + i.Path + ": " + err.Error()}))
		}
	}
	return nil
}

var embedDirective = regexp.MustCompile(`(?m)^//go:embed (.*)$`)

// copyEmbedded brings the files that a program embeds next to it, from the first folder that has them.
func copyEmbedded(source, dir string, folders ...string) (embeds bool, err error) {
	for _, directive := range embedDirective.FindAllStringSubmatch(source, -1) {
		embeds = true
		for _, pattern := range (cells.Command{Text: directive[1]}).Words() {
			for _, folder := range folders {
				if pattern = strings.TrimPrefix(pattern, "all:"); filepath.IsLocal(pattern) {
					err = errors.Join(err, copyMatches(folder, pattern, dir))
				}
			}
		}
	}
	return embeds, err
}

func copyMatches(folder, pattern, dir string) error {
	matches, _ := filepath.Glob(filepath.Join(folder, pattern)) // The go command reports a bad pattern.
	for _, match := range matches {
		name, _ := filepath.Rel(folder, match)
		target := filepath.Join(dir, name)
		if _, err := os.Stat(target); err == nil || filepath.Ext(name) == ".go" || name == "go.mod" || name == "_cells" {
			continue
		}
		content, err := os.ReadFile(match)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, content, 0o600))
		} else {
			err = os.CopyFS(target, os.DirFS(match))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runWasm leaves the cell to GoNB, which is then made to forget it.
func (x *execution) runWasm(code string) error {
	commands, _ := cells.Commands(x.Code)
	lines := strings.Split(code, "\n")
	for _, command := range commands {
		if name := command.Words()[0]; name == "%wasm" || name == "%%" || name == "%main" {
			lines[command.Line-1] = command.Text
		}
	}
	goMod, err := os.ReadFile(x.gonb.module + "/go.mod")
	if err != nil {
		return err
	}
	err = x.forward(strings.Join(lines, "\n"))
	return errors.Join(err, x.gonb.execute(x.life, x.request, "%reset", discard), os.WriteFile(x.gonb.module+"/go.mod", goMod, 0o600))
}

func discard(string, json.RawMessage) {}
