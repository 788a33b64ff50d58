package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

const (
	pageTarget = "manymodes.page"
	// recordLasts is how long a page may take to reload, and still get the end of a cell's output.
	recordLasts = time.Minute
	// longestRecord bounds the text that is kept of each stretch of printing.
	longestRecord = 1 << 18
)

// A page is the kernel's side of the JupyterLab extension in package setup. The extension tells of
// the notebook's cells as they are typed. After a reload, JupyterLab no longer routes a running
// cell's output, so the extension asks for it.
type page struct {
	sync.Mutex
	cells   []pageCell
	records []*record
	version int
	failed  map[string]string // a cell's key → its code, if its last run failed
}

type pageCell struct{ ID, Source string }

type pageRequest struct {
	Cells []pageCell // if they have changed
	Since *int       // the version of the records that the page has, if it is following them
}

// A record is the output of a run so far, in the notebook's format.
type record struct {
	Cell    string        `json:"cell"`
	Source  string        `json:"source"`
	Count   int           `json:"count"`
	Done    bool          `json:"done"`
	Outputs []wire.Object `json:"outputs"`

	key, session string
	version      int
	ended        time.Time
	displays     map[string]wire.Object
	clearing     bool // the next output replaces all
}

func (p *page) begin(x *execution) *record {
	p.Lock()
	defer p.Unlock()
	p.version++
	r := &record{Cell: x.CellID, Source: x.Code, Count: x.count, Outputs: []wire.Object{},
		key: x.key(), session: x.request.Header.Session, version: p.version, displays: map[string]wire.Object{}}
	p.records = append(slices.DeleteFunc(p.records, func(old *record) bool { return old.key == r.key || old.isStale() }), r)
	return r
}

func (r *record) isStale() bool { return r.Done && time.Since(r.ended) > recordLasts }

func (p *page) add(r *record, kind string, content json.RawMessage) {
	var output wire.Object
	if r.Cell == "" || json.Unmarshal(content, &output) != nil {
		return
	}
	transient, _ := output["transient"].(wire.Object)
	id, _ := transient["display_id"].(string)
	delete(output, "transient")
	p.Lock()
	defer p.Unlock()
	p.version++
	r.version = p.version
	if r.clearing && kind != "update_display_data" {
		r.Outputs, r.displays, r.clearing = []wire.Object{}, map[string]wire.Object{}, false
	}
	switch last := len(r.Outputs) - 1; {
	case kind == "clear_output":
		r.clearing = true
	case r.displays[id] != nil:
		r.displays[id]["data"] = output["data"]
	case kind == "stream" && last >= 0 && r.Outputs[last]["name"] == output["name"]:
		text := fmt.Sprint(r.Outputs[last]["text"], output["text"])
		r.Outputs[last]["text"] = strings.ToValidUTF8(text[max(0, len(text)-longestRecord):], "")
	case kind == "stream" || kind == "display_data" || kind == "execute_result" || kind == "error":
		output["output_type"] = kind
		if r.Outputs = append(r.Outputs, output); id != "" {
			r.displays[id] = output
		}
	}
}

func (p *page) finish(r *record, failed bool) {
	p.Lock()
	defer p.Unlock()
	p.version++
	r.Done, r.ended, r.version = true, time.Now(), p.version
	if delete(p.failed, r.key); failed {
		if p.failed == nil {
			p.failed = map[string]string{}
		}
		p.failed[r.key] = r.Source
	}
}

// answer returns the records that other sessions began, and that have changed.
func (p *page) answer(request pageRequest, session string, busy bool) json.RawMessage {
	p.Lock()
	defer p.Unlock()
	if request.Cells != nil {
		p.cells = request.Cells
	}
	records := []*record{}
	for _, r := range p.records {
		if request.Since != nil && r.version > *request.Since && r.session != session && r.Cell != "" && !r.isStale() {
			records = append(records, r)
		}
	}
	encoded, _ := json.Marshal(wire.Object{"version": p.version, "busy": busy, "records": records}) // It was JSON before.
	return encoded
}

// notebookCells returns the code cells as the page has them, or else as they were last saved.
func (p *page) notebookCells(file string) []pageCell {
	p.Lock()
	defer p.Unlock()
	if p.cells != nil {
		return p.cells
	}
	return savedCells(file)
}

func savedCells(file string) (all []pageCell) {
	var notebook struct {
		Cells []struct {
			ID     string
			Type   string `json:"cell_type"`
			Source any
		}
	}
	content, _ := os.ReadFile(file) // Without it there is no advice.
	_ = json.Unmarshal(content, &notebook)
	for _, c := range notebook.Cells {
		if lines, ok := c.Source.([]any); ok {
			c.Source = fmt.Sprint(lines...) // It puts no space between strings.
		}
		if c.Type == "code" {
			all = append(all, pageCell{c.ID, fmt.Sprint(c.Source)})
		}
	}
	return all
}

func (p *page) failedCells() (all []pageCell) {
	p.Lock()
	defer p.Unlock()
	for key, source := range p.failed {
		all = append(all, pageCell{key, source})
	}
	return all
}

// advice says where a name that is not defined could come from.
func (x *execution) advice(name string) string {
	var advice []string
	all, failed := x.page.notebookCells(x.store.owner.Path), x.page.failedCells()
	isThis := func(c pageCell) bool { return c.ID == x.key() || c.Source == x.Code }
	here := slices.IndexFunc(all, isThis)
	for i, c := range append(slices.Clone(all), failed...) {
		parsed, err := cells.Parse("", c.Source)
		if err != nil || isThis(c) {
			continue
		}
		which := "A cell above"
		if i >= len(all) {
			which = "An earlier cell"
		} else if here >= 0 && i > here {
			which = "A cell below"
		}
		first, _, _ := strings.Cut(strings.TrimSpace(parsed.Code), "\n")
		switch declares := parsed.Declares(name); {
		case declares && slices.ContainsFunc(failed, func(f pageCell) bool { return f.Source == c.Source }):
			advice = []string{fmt.Sprintf("%s declares %s, but it failed or was interrupted. It begins: %.60s", which, name, first)}
		case declares:
			advice = []string{fmt.Sprintf("%s declares %s, and has not been run. It begins: %.60s", which, name, first)}
		case advice == nil && parsed.DeclaresInMain(name):
			advice = []string{fmt.Sprintf("%s declares %s after %%%%, where variables end with their cell. Remove that line to keep them.", which, name)}
		}
		if parsed.Declares(name) {
			break
		}
	}
	if x.store.restorable().Has(name) {
		advice = append(advice, "%restore brings back the "+name+" from before the restart.")
	}
	return strings.Join(advice, "\n")
}
