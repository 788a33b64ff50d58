package keep

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"
)

// A block is a stretch of memory that overlaps no other: the union of spans that do.
type block struct {
	span
	owner  int // a variable that reaches it
	number int // in its file, from 1; 0 until it is written
}

// A group is variables that share memory, directly or through each other.
type group struct {
	members []*scan
	blocks  []*block // of all groups, by address
}

// find returns the block that holds an address, and how far into the block that is.
func (g group) find(p unsafe.Pointer) (*block, uintptr) {
	b := g.blocks[sort.Search(len(g.blocks), func(i int) bool { return g.blocks[i].end() > uintptr(p) })]
	return b, uintptr(p) - uintptr(b.start)
}

func groups(scans []*scan) []group {
	var spans []block
	leaders := make([]int, len(scans))
	for i, s := range scans {
		if leaders[i] = i; s.problem == nil {
			for _, found := range s.spans {
				spans = append(spans, block{span: found, owner: i})
			}
		}
	}
	leader := func(i int) int {
		for leaders[i] != i {
			i = leaders[i]
		}
		return i
	}
	// What contains another comes before it, and so gives the block its type.
	slices.SortStableFunc(spans, func(a, b block) int {
		return cmp.Or(cmp.Compare(uintptr(a.start), uintptr(b.start)), cmp.Compare(b.end(), a.end()), cmp.Compare(b.typ.Size(), a.typ.Size()))
	})
	var blocks []*block
	for i, next := range spans {
		if len(blocks) == 0 || uintptr(next.start) >= blocks[len(blocks)-1].end() {
			blocks = append(blocks, &spans[i])
			continue
		}
		last := blocks[len(blocks)-1]
		leaders[leader(next.owner)] = leader(last.owner)
		if size := last.typ.Size(); next.end() > last.end() {
			last.count = int((next.end() - uintptr(last.start) + size - 1) / size)
		}
		if s := scans[next.owner]; next.typ != last.typ && s.of(last.typ).form != flat {
			s.need(last.typ)
		}
	}
	byLeader := make([]group, len(scans))
	for i, s := range scans {
		if s.problem == nil {
			byLeader[leader(i)] = group{append(byLeader[leader(i)].members, s), blocks}
		}
	}
	return slices.DeleteFunc(byLeader, func(g group) bool { return g.members == nil })
}
