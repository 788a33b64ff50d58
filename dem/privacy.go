package dem

import (
	"context"
	"hash/maphash"
	"math"
	"slices"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular"
)

// A rowSet knows the training cases, as float32 holds them.
type rowSet struct {
	seed   maphash.Seed
	hashes map[uint64]bool
}

func newRowSet(cases array.Array) rowSet {
	s := rowSet{maphash.MakeSeed(), make(map[uint64]bool, cases.Dims[0])}
	for row := range slices.Chunk(cases.Values, cases.Dims[1]) {
		s.hashes[s.hash(row)] = true
	}
	return s
}

func (s rowSet) hash(row []float64) (sum uint64) {
	for _, x := range row {
		sum = maphash.Comparable(s.seed, [2]uint64{sum, uint64(math.Float32bits(float32(x)))})
	}
	return sum
}

// part lists the chains that are on a case, and the others.
func (s rowSet) part(chains array.Array) (on, off []int) {
	for i := range chains.Dims[0] {
		if s.hashes[s.hash(chains.Matrix().RawRowView(i))] {
			on = append(on, i)
		} else {
			off = append(off, i)
		}
	}
	return on, off
}

// withoutRows returns the model with no chain on a training case, so that its file gives none away. Chains begin on
// cases, and are still there in a first snapshot, after score matching, and after a restart that was not moved.
// Such a snapshot takes the chains of a later model, and the last model moves its own.
func (m *Model) withoutRows(ctx context.Context, rows rowSet, later *Model, seed uint64) (*Model, error) {
	next := m.with(m.arch, m.params)
	on, off := rows.part(m.chains)
	if len(on) > len(off) && later != nil {
		next.chains = later.chains
		return next, nil
	} else if len(on) > len(off) {
		moved, err := mcmc.Sample(ctx, m.netTarget(), mcmc.HMC{Start: m.chains.Clone().Matrix(), Warmup: 60, Draws: 1, Leapfrogs: 10, Mass: mcmc.UnitMass, Seed: seed})
		if err != nil {
			return nil, err
		}
		next.chains = array.FromMatrix(moved.Samples)
		on, off = rows.part(next.chains)
	}
	next.chains = next.chains.Clone()
	mean, _ := tabular.Moments(next.chains.Matrix())
	for i, chain := range on {
		if next.chains.Matrix().SetRow(chain, mean); len(off) > 0 {
			next.chains.Matrix().SetRow(chain, next.chains.Matrix().RawRowView(off[i%len(off)]))
		}
	}
	return next, nil
}
