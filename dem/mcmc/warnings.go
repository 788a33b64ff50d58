package mcmc

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// Checks of a target that the spread of an estimate's runs cannot make.

const (
	float32Step = 0x1p-23 // the gap between neighbouring float32 values, over their size
	maxRounding = 0.01    // nats
)

// roundingWarnings warns if typical energies are too large for float32 to resolve their differences.
func roundingWarnings(energies []float64) []string {
	inside := slices.DeleteFunc(slices.Clone(energies), func(f float64) bool { return f >= outside/2 })
	if len(inside) == 0 {
		return nil
	}
	if size := math.Abs(median(inside)); size*float32Step > maxRounding {
		return []string{fmt.Sprintf("the energy is near %.3g in size, where float32 keeps it only to %.2g nats, "+
			"so the result may be far off: leave the constant out of F", size, size*float32Step)}
	}
	return nil
}

// The radii at which the tails are compared. The squares of both fit in a float32.
const innerRadius, outerRadius = 1e12, 1e14

// tailWarnings warns if the mass does not die away along some ray from the centre.
//
// Within a cone, the mass at radius r is exp(−F) r^D for each unit of log r. Along an axis the
// density may spread only through a tube, where it is exp(−F) r.
func (p prepared) tailWarnings(ctx context.Context, centre []float64, block int) ([]string, error) {
	const cones = 32
	directions := array.Normal(rand.New(rand.NewPCG(0, 0)), 1, cones+2*p.Dim, p.Dim).Matrix()
	for axis, row := range rowsOf(directions)[cones:] {
		clear(row)
		row[axis/2] = float64(1 - 2*(axis%2))
	}
	var at [2][]float64
	for i, radius := range []float64{innerRadius, outerRadius} {
		points := mat.DenseCopyOf(directions)
		for _, row := range rowsOf(points) {
			floats.AddScaledTo(row, centre, radius, row)
		}
		var err error
		if at[i], err = p.energies(ctx, points, block); err != nil {
			return nil, err
		}
	}
	for ray, inner := range at[0] {
		power := 1.0
		if ray < cones {
			power = float64(p.Dim)
		}
		// The margin lets in the boundary, such as 1/r, and the second test an energy too large to resolve.
		if rise := at[1][ray] - inner; rise < (power+0.01)*math.Log(outerRadius/innerRadius) && inner < 1e6*power {
			return []string{"the density does not die away far from the origin, so Z may be infinite " +
				"and any estimate of it meaningless: add a term to F that grows, such as ‖v‖²"}, nil
		}
	}
	return nil, nil
}
