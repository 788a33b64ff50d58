package mcmc

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// A mover runs particles along a path. They stay on the device, in blocks of one size that fit in a
// core's cache and run side by side. The host sees a few numbers for each, and chooses ancestors and step sizes.
type mover struct {
	path
	rows  int // of a block
	clock *clock

	start, move *device.Program
	fixed       []device.Tensor
	layout      fixed[array.Array]
	compiled    map[*device.Program]bool // for the present base
}

// A block is some particles on the device, with what their last step reported.
type block struct {
	state []device.Tensor
	rng   *rand.Rand

	gaps, acceptance, divergent, components []float64 // The gap is F₀ − F.
}

func newMover(ctx context.Context, p path, rows int) *mover {
	m := &mover{path: p, rows: rows}
	m.start, m.move = device.Compile(ctx, m.buildStart), device.Compile(ctx, m.buildMove)
	if p.base != nil {
		m.setBase(p.base)
	}
	return m
}

func (m *mover) setBase(b base) {
	device.Free(m.fixed...)
	m.base, m.compiled = b, map[*device.Program]bool{}
	m.layout = m.data(array.Zeros())
	m.fixed = device.Put(m.layout.flatten()...)
}

func (m *mover) close() {
	device.Free(m.fixed...)
	m.start.Close()
	m.move.Close()
}

func (m *mover) buildStart(in []*Node) []*Node {
	position, f := in[0], unflattenFixed(m.layout, in[1:])
	state := m.kernel.Init(State{Point: confine(m.density(f.target).At(position)), LogStep: Zeros(position.Graph(), ops.Like(position, m.rows, 1))})
	c, none := m.chainsOf(state.Point, state), ZerosLike(state.Energy)
	return m.outputs(f, c, none, none, none)
}

func (m *mover) buildMove(in []*Node) []*Node {
	var c chains[*Node]
	orders, beta, seed := in[0], in[1], in[2]
	in = unflatten(c.fields(), in[3:])
	c.own, in = in[:len(m.own)], in[len(m.own):]
	ancestors, f := ConvertDType(ops.Columns(orders, 0, 1), dtypes.Int32), unflattenFixed(m.layout, in)
	for _, field := range c.fields() {
		*field = Gather(*field, ancestors)
	}
	c.logStep = ops.Columns(orders, 1, 2)
	c, info := m.temperedStep(f, beta, c, OnesLike(c.energy), ops.NewRand(seed))
	return m.outputs(f, c, info.Acceptance, info.Divergent, info.component)
}

// outputs lists the report, as one array, and then the state.
func (m *mover) outputs(f fixed[*Node], c chains[*Node], perParticle ...*Node) []*Node {
	report := []*Node{m.bridge(f, nil).gap(pointOf(c.points))}
	for _, values := range perParticle {
		report = append(report, ConvertDType(values, dtypes.Float64))
	}
	return slices.Concat([]*Node{Concatenate(report, 0)}, flatten(c.fields()), c.own)
}

// run calls a program on every block. The first goes alone while the program may have to compile, since
// GoMLX leaves the others waiting if that fails.
func (m *mover) run(ctx context.Context, program *device.Program, blocks []*block, inputs func(i int, b *block) []array.Array) error {
	call := func(i int) error {
		b := blocks[i]
		given := slices.Concat(device.Put(inputs(i, b)...), b.state)
		defer device.Free(given...)
		b.state = nil
		out, err := program.Run(slices.Concat(given, m.fixed)...)
		if err != nil {
			return err
		}
		defer device.Free(out[0])
		report, err := device.Get(out[0])
		if b.state = out[1:]; err == nil {
			unflatten([]*[]float64{&b.gaps, &b.acceptance, &b.divergent, &b.components}, slices.Collect(slices.Chunk(report[0].Values, m.rows)))
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range blocks {
		if m.compiled[program] {
			group.Go(func() error { return call(i) })
		} else if err := call(i); err != nil {
			return err
		}
		m.compiled[program] = true
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// place makes count blocks, on the points or, if those are nil, on draws of the base. The caller frees them.
func (m *mover) place(ctx context.Context, count int, points [][]float64, rng *rand.Rand) ([]*block, error) {
	blocks := make([]*block, count)
	for i := range blocks {
		blocks[i] = &block{rng: rand.New(rand.NewPCG(rng.Uint64(), 0))}
	}
	return blocks, m.run(ctx, m.start, blocks, func(i int, b *block) []array.Array {
		if points == nil {
			return []array.Array{array.FromMatrix(m.base.draw(m.rows, b.rng))}
		}
		position := mat.NewDense(m.rows, m.Dim, nil)
		for row := range m.rows {
			position.SetRow(row, points[(i*m.rows+row)%len(points)])
		}
		return []array.Array{array.FromMatrix(position)}
	})
}

// step replaces each particle by its ancestor in its block, and moves it once at β. order returns a block's
// ancestors, or nil to keep them all, and its log step sizes, or one for all.
func (m *mover) step(ctx context.Context, blocks []*block, beta float64, order func(i int, b *block) (ancestors []int, logSteps []float64)) error {
	m.clock.count(len(blocks) * m.rows)
	return m.run(ctx, m.move, blocks, func(i int, b *block) []array.Array {
		ancestors, logSteps := order(i, b)
		orders := array.Zeros(m.rows, 2)
		for row := range m.rows {
			if orders.Values[2*row], orders.Values[2*row+1] = float64(row), logSteps[row%len(logSteps)]; ancestors != nil {
				orders.Values[2*row] = float64(ancestors[row])
			}
		}
		return []array.Array{orders, array.Full(beta), ops.Seed(b.rng.Uint64())}
	})
}

// fetch brings the blocks' points to the host, as one set.
func fetch(blocks []*block) (all points[array.Array], err error) {
	for _, b := range blocks {
		got, err := device.Get(b.state[:len(all.fields())]...)
		if err != nil {
			return all, err
		}
		for i, field := range all.fields() {
			got[i].Dims[0] *= len(blocks)
			*field = array.Array{Dims: got[i].Dims, Values: append(field.Values, got[i].Values...)}
		}
	}
	return all, nil
}

func free(blocks []*block) {
	for _, b := range blocks {
		device.Free(b.state...)
	}
}

// joined lists one of the reported numbers for all the particles.
func joined(blocks []*block, of func(*block) []float64) (all []float64) {
	for _, b := range blocks {
		all = append(all, of(b)...)
	}
	return all
}
