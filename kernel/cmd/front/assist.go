package main

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// cursorIn returns a request's code and its cursor in bytes. Jupyter counts in characters.
func cursorIn(request wire.Message) (code string, cursor int) {
	var content struct {
		Code   string
		Cursor int `json:"cursor_pos"`
	}
	request.Read(&content)
	characters := []rune(content.Code)
	return content.Code, len(string(characters[:min(max(content.Cursor, 0), len(characters))]))
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

func (k *kernel) complete(request wire.Message) wire.Object {
	code, cursor := cursorIn(request)
	var found []program.Completion
	typed := lastLine(code[:cursor])
	switch {
	case cells.IsForeign(code):
	case strings.HasPrefix(typed, "%"):
		for _, name := range slices.Sorted(slices.Values(slices.Concat(ownCommands, gonbCommands))) {
			if strings.HasPrefix(name, typed) {
				found = append(found, program.Completion{Name: name, Kind: "magic"})
			}
		}
	case k.tools.Lock(k.life) == nil:
		defer k.tools.Unlock()
		found, typed = program.Complete(k.life, k.tools, k.state.Load(), code[:cursor])
	}
	end := utf8.RuneCountInString(code[:cursor])
	start := end - utf8.RuneCountInString(typed)
	matches, details := []string{}, []wire.Object{}
	for _, c := range found {
		matches = append(matches, c.Name)
		details = append(details, wire.Object{"start": start, "end": end, "text": c.Name, "type": c.Kind, "signature": c.Signature})
	}
	return wire.Object{"matches": matches, "cursor_start": start, "cursor_end": end, "metadata": wire.Object{"_jupyter_types_experimental": details}}
}

func (k *kernel) inspect(request wire.Message) wire.Object {
	code, cursor := cursorIn(request)
	data := wire.Object{}
	switch {
	case cells.IsForeign(code) || strings.HasPrefix(lastLine(code[:cursor]), "%"):
		data = wire.Object{"text/markdown": help, "text/plain": help}
	case k.tools.Lock(k.life) == nil:
		defer k.tools.Unlock()
		if declaration, doc := program.Help(k.life, k.tools, k.state.Load(), code, cursor); declaration != "" {
			data["text/plain"] = strings.TrimSpace(declaration + "\n\n" + doc)
		}
	}
	return wire.Object{"found": len(data) > 0, "data": data, "metadata": wire.Object{}}
}

func isComplete(request wire.Message) wire.Object {
	code, _ := cursorIn(request)
	status, indent := cells.Completeness(code)
	if question.MatchString(code) {
		status = "complete"
	}
	if status == "incomplete" {
		return wire.Object{"status": status, "indent": indent}
	}
	return wire.Object{"status": status}
}

// question matches a cell that asks for a name's documentation, as ?mat.NewDense or mat.NewDense? does.
var question = regexp.MustCompile(`^\s*(?:\?+([\pL\pN_.]+)|([\pL\pN_.]+)\?+)\s*$`)

// explain puts a name's documentation in the front end's pager.
func (x *execution) explain(name string) error {
	if err := x.tools.Lock(x.ctx); err != nil {
		return err
	}
	defer x.tools.Unlock()
	for _, code := range []string{name, name + "."} { // A package is known only by its members.
		if declaration, doc := program.Help(x.ctx, x.tools, x.state.Load(), code, len(name)); declaration != "" {
			x.payload = append(x.payload, wire.Object{"source": "page", "start": 0, "data": wire.Object{"text/plain": strings.TrimSpace(declaration + "\n\n" + doc)}})
			return nil
		}
	}
	return cmp.Or(x.ctx.Err(), errors.New("there is nothing called "+name))
}
