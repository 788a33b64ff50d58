package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/manymodes/manymodes/kernel/internal/wire"
)

// A history is the cells that this kernel has run. They are all of session 1, and none is written to disk.
type history struct {
	sync.Mutex
	entries []historyEntry
}

type historyEntry struct {
	count  int
	input  string
	output any // the text of its last value, or nil
}

func (h *history) add(entry historyEntry) {
	h.Lock()
	defer h.Unlock()
	h.entries = append(h.entries, entry)
}

func (h *history) answer(request wire.Message) wire.Object {
	var asked struct {
		Access               string `json:"hist_access_type"`
		Output, Unique       bool
		Session, Start, Stop int
		N                    *int
		Pattern              string
	}
	request.Read(&asked)
	glob := regexp.MustCompile("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(cmp.Or(asked.Pattern, "*"))) + "$")
	h.Lock()
	defer h.Unlock()
	found, seen := []any{}, map[string]bool{}
	for _, e := range slices.Backward(h.entries) {
		inRange := (asked.Session == 0 || asked.Session == 1) && e.count >= asked.Start && (asked.Stop == 0 || e.count < asked.Stop)
		switch {
		case asked.Access == "range" && !inRange:
		case asked.Access != "range" && asked.N != nil && len(found) >= *asked.N:
		case asked.Access == "search" && (!glob.MatchString(e.input) || (asked.Unique && seen[e.input])):
		case asked.Output:
			found, seen[e.input] = append(found, []any{1, e.count, []any{e.input, e.output}}), true
		default:
			found, seen[e.input] = append(found, []any{1, e.count, e.input}), true
		}
	}
	slices.Reverse(found)
	return wire.Object{"history": found}
}
