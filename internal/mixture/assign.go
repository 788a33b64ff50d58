package mixture

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/flat"
)

// Members are the rows that one component accounts for, each with its responsibility p(k | v).
type Members struct {
	Rows    []int
	Weights []float64
}

// Count is the number of rows that they are worth.
func (m Members) Count() float64 { return floats.Sum(m.Weights) }

// Draw returns one member's row, by the responsibilities.
func (m Members) Draw(rng *rand.Rand) int {
	return m.Rows[int(distuv.NewCategorical(m.Weights, rng).Rand())]
}

func (m *Members) add(row int, weight float64) {
	m.Rows, m.Weights = append(m.Rows, row), append(m.Weights, weight)
}

const (
	leastResponsibility = 1e-3    // of a member
	slabRows            = 1 << 14 // on the host at once
)

// Assign is the E step. It returns each component's members, and each row's log density.
func (m Mixture) Assign(ctx context.Context, data *mat.Dense) ([]Members, []float64, error) {
	program := compileAssign(ctx)
	defer program.Close()
	return m.assign(ctx, program, data)
}

func compileAssign(ctx context.Context) *device.Program {
	return device.Compile(ctx, func(in []*g.Node) []*g.Node {
		list := flat.List[*g.Node](in)
		m := Unflatten(list.Next)
		return []*g.Node{LogJoint(m, list.Next())}
	})
}

func (m Mixture) assign(ctx context.Context, program *device.Program, data *mat.Dense) ([]Members, []float64, error) {
	n, dim := data.Dims()
	size := 1 << bits.Len(uint(len(m)-1))
	if dim < 16 { // Compiling costs more than the padding does.
		size = max(size, 16)
	}
	fixed, block := m.padded(size).Flatten(), device.BlockSize(max(64, 1<<19/(size*dim)), 1024)
	members, logDensities := make([]Members, len(m)), make([]float64, n)
	for first := 0; first < n; first += slabRows {
		slab := array.FromMatrix(data.Slice(first, min(n, first+slabRows), 0, dim))
		out, err := device.MapRows(ctx, program, block, fixed, slab)
		if err != nil {
			return nil, nil, err
		}
		for i := range slab.Dims[0] {
			joint := out[0].Values[i*size:][:len(m)]
			peak, sum := floats.Max(joint), 0.0
			for k := range joint {
				if joint[k] -= peak; joint[k] < -16 {
					joint[k] = 0
				} else {
					joint[k] = math.Exp(joint[k])
				}
				sum += joint[k]
			}
			for k, weight := range joint {
				if weight > leastResponsibility*sum {
					members[k].add(first+i, weight/sum)
				}
			}
			logDensities[first+i] = peak + math.Log(sum)
		}
	}
	return members, logDensities, nil
}
