package program

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/manymodes/manymodes/kernel/internal/cells"
)

// A text is Go source that remembers which cell each part came from.
type text struct {
	content []byte
	marks   []mark
}

// A mark says where the text from an offset on is from. If fixed, all of it stands for that one byte.
type mark struct {
	at    int
	from  cells.Place
	fixed bool
}

func (t *text) add(content string, from cells.Place, fixed bool) {
	if content != "" {
		t.marks = append(t.marks, mark{len(t.content), from, fixed})
		t.content = append(t.content, content...)
	}
}

func (t *text) printf(format string, args ...any) {
	t.add(fmt.Sprintf(format, args...), cells.Place{}, true)
}

func (t *text) addPiece(p cells.Piece) {
	from := cells.Place{Source: p.Source, Offset: p.Start}
	t.add(p.Prefix, from, true)
	t.add(p.Code[p.Start:p.End], from, false)
	t.printf("%s\n", p.Suffix)
}

func (t *text) markAt(offset int) int {
	return sort.Search(len(t.marks), func(i int) bool { return t.marks[i].at > offset }) - 1
}

func (t *text) origin(offset int) cells.Place {
	m := t.marks[max(t.markAt(offset), 0)]
	if !m.fixed {
		m.from.Offset = min(m.from.Offset+offset-m.at, len(m.from.Code))
	}
	return m.from
}

// offsetOf is the inverse of origin, or -1.
func (t *text) offsetOf(p cells.Place) int {
	for i, m := range t.marks {
		if offset := m.at + p.Offset - m.from.Offset; !m.fixed && m.from.Source == p.Source && t.markAt(offset) == i {
			return offset
		}
	}
	return -1
}

// place returns the origin of a line and column, both from 1.
func (t *text) place(line, column int) cells.Place {
	offset := 0
	for range line - 1 {
		offset += bytes.IndexByte(t.content[offset:], '\n') + 1
	}
	return t.origin(offset + column - 1)
}

func (t *text) copyFrom(source *text, start, end int) {
	for start < end {
		i, stop := source.markAt(start), end
		if i+1 < len(source.marks) {
			stop = min(end, source.marks[i+1].at)
		}
		t.add(string(source.content[start:stop]), source.origin(start), source.marks[i].fixed)
		start = stop
	}
}

// An edit replaces a stretch of the draft.
type edit struct {
	start, end int
	with       string
}

// copyEdited copies a stretch with the edits inside it. Of two that overlap, the outer counts.
func (t *text) copyEdited(source *text, start, end int, edits []edit) {
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(a.start-b.start, min(a.end-a.start, 1)-min(b.end-b.start, 1), b.end-a.end)
	})
	for _, e := range edits {
		if e.start >= start && e.end <= end {
			t.copyFrom(source, start, e.start)
			t.add(e.with, source.origin(e.start), true)
			start = e.end
		}
	}
	t.copyFrom(source, start, end)
}
