package learn

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Split returns the given fraction of the cases, chosen by the seed, and the rest. It keeps each of the
// [Pairs.Blocks] whole, so with Times the fraction is the latest.
func (p Pairs) Split(fraction float64, seed uint64) (part, rest Pairs) {
	held, others := p.HoldOut(int(math.Round(fraction*float64(p.Len()))), rand.New(rand.NewPCG(seed, 0)))
	return p.Rows(held...), p.Rows(others...)
}

// HoldOut returns the numbers of about count rows, in whole blocks, and those of the others.
func (p Pairs) HoldOut(count int, rng *rand.Rand) (held, rest []int) {
	blocks := p.Blocks(rng)
	for k, block := range blocks {
		last := k == len(blocks)-1 && count < p.Len()
		if rest == nil && !last && len(held) < count && (held == nil || len(held)+len(block)/2 <= count) {
			held = append(held, block...)
		} else {
			rest = append(rest, block...)
		}
	}
	return held, rest
}

// Blocks returns the sets of rows that must stay on one side of a split, in the order in which to hold them out: the
// latest first if there are Times, and otherwise at random. A block is a group, or else a moment. In a table with
// Columns, rows that repeat one another are also in one block.
func (p Pairs) Blocks(rng *rand.Rand) (blocks [][]int) {
	n := p.Len()
	first := make([]int, n) // a forest, whose roots stand for the blocks
	for i := range first {
		first[i] = i
	}
	root := func(i int) int {
		for ; first[i] != i; i = first[i] {
			first[i] = first[first[i]]
		}
		return i
	}
	join := func(same []int) {
		for i, j := range same {
			first[root(i)] = root(j)
		}
	}
	if len(p.Groups) == n {
		join(firstEqual(n, func(i int) float64 { return p.Groups[i] }))
	} else if len(p.Times) == n {
		join(firstEqual(n, func(i int) float64 { return p.Times[i] }))
	}
	join(p.repeats())
	members := make([][]int, n)
	for i := range n {
		members[root(i)] = append(members[root(i)], i)
	}
	for _, i := range rng.Perm(n) {
		if members[i] != nil {
			blocks = append(blocks, members[i])
		}
	}
	if len(p.Times) == n {
		slices.SortStableFunc(blocks, func(a, b []int) int { return cmp.Compare(p.Times[b[0]], p.Times[a[0]]) })
	}
	return blocks
}

// firstEqual returns, for each row, the first that has its key. NaN equals nothing.
func firstEqual[K comparable](n int, key func(row int) K) []int {
	same, seen := make([]int, n), map[K]int{}
	for i := range same {
		k := key(i)
		if _, ok := seen[k]; !ok {
			seen[k], same[i] = i, i
		} else {
			same[i] = seen[k]
		}
	}
	return same
}

// repeats is firstEqual for rows that are too alike for chance: they have the same inputs or, if those take few values,
// the same outputs too. It is nil if all columns take few values, since rows must then repeat.
func (p Pairs) repeats() []int {
	if p.Columns == nil || p.X == nil || p.Y == nil || p.Y.RawMatrix().Rows != p.Len() {
		return nil
	}
	distinct := func(same []int) int { return len(slices.Compact(slices.Sorted(slices.Values(same)))) }
	var both mat.Dense
	both.Augment(p.X, p.Y)
	for k, m := range []*mat.Dense{p.X, &both} {
		same, at := firstEqual(p.Len(), func(i int) uint64 { return hashOf(m.RawRowView(i)) }), 0
		rows := distinct(same)
		if rows == p.Len() {
			return nil
		}
		for _, c := range slices.Concat([][]Column{p.Columns.X, p.Columns.Y}[:k+1]...) {
			if c.Kind == RealColumn && at < m.RawMatrix().Cols &&
				distinct(firstEqual(p.Len(), func(i int) uint64 { return math.Float64bits(m.At(i, at)) })) >= fineValues(rows) {
				return same
			}
			at += c.Width()
		}
	}
	return nil
}

// fineValues is how many values a column needs before equal rows are no chance, among so many distinct ones.
func fineValues(rows int) int { return max(20, min(rows/4, 100)) }

func hashOf(row []float64) uint64 {
	hash := fnv.New64a()
	_ = binary.Write(hash, binary.LittleEndian, row) // A hash takes every write.
	return hash.Sum64()
}
