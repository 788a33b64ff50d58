package device

import "sync"

// A table is a map for several goroutines. It is not a sync.Map, since Go compiles all of that type's
// generic code again in each program that can reach it from a variable's type, as a cell with a model can.
type table struct {
	mu      sync.Mutex
	entries map[any]any
}

// find returns nil if there is no such entry.
func (t *table) find(key any) any {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.entries[key]
}

// get makes the entry if there is none.
func (t *table) get(key any, create func() any) any {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[any]any{}
	}
	if t.entries[key] == nil {
		t.entries[key] = create()
	}
	return t.entries[key]
}

// empty returns the entries that it removes.
func (t *table) empty() (entries map[any]any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	entries, t.entries = t.entries, nil
	return entries
}
