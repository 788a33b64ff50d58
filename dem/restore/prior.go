package restore

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/check"
)

// A Whitener maps whitened patches, one a row, back to pixels along orthogonal axes, as a
// *data.Whitener of principal components does.
type Whitener interface {
	Invert(whitened *mat.Dense) (*mat.Dense, error)
}

// A Prior is a density of square patches.
//
// If the whitener was fitted to patches with their means removed, each patch's brightness is left
// free. Denoising drops any other component that the whitener drops.
type Prior struct {
	Whitener Whitener
	// Target is the density of whitened patches, such as a dem.Model's. With only its Dim set it is
	// N(0, I), which makes the prior the Gaussian with the patches' mean and covariance.
	Target mcmc.Target

	Stride      int // pixels from one patch to the next; a quarter of a patch's side if zero
	Transitions int // of each patch's chain, the first third being warm-up; 30 if zero
	Seed        uint64
}

// A basis writes a patch as mean + Σ_k z_k length_k axis_k. Where there is one more axis than the
// prior has dimensions, the last is the brightness, and its length is the patch's side.
type basis struct {
	side, dim int
	mean      []float64
	axes      *mat.Dense // orthonormal rows
	lengths   []float64
}

func (p *Prior) fill() (*basis, error) {
	dim := p.Target.Dim
	if p.Whitener == nil || dim < 1 {
		return nil, errors.New("the prior needs a Whitener, and a Target with its Dim")
	}
	probes := mat.NewDense(dim+1, dim, nil)
	for k := range dim {
		probes.Set(k, k, 1)
	}
	patterns, err := p.Whitener.Invert(probes)
	if err != nil {
		return nil, fmt.Errorf("the Whitener does not fit a Target of %d dimensions: %w", dim, err)
	}
	_, pixels := patterns.Dims()
	b := &basis{side: int(math.Round(math.Sqrt(float64(pixels)))), dim: dim, mean: mat.Row(nil, dim, patterns), axes: patterns}
	if b.side*b.side != pixels {
		return nil, fmt.Errorf("the Whitener's patches have %d pixels: fit it to square grey ones", pixels)
	}
	var flat float64 // the share of a constant patch that the axes span
	for k := range dim {
		axis := patterns.RawRowView(k)
		floats.Sub(axis, b.mean)
		b.lengths = append(b.lengths, floats.Norm(axis, 2))
		floats.Scale(1/b.lengths[k], axis)
		flat += math.Pow(floats.Sum(axis), 2) / float64(pixels)
	}
	if flat < 1e-6 {
		for j := range pixels {
			patterns.Set(dim, j, 1/float64(b.side))
		}
		b.lengths = append(b.lengths, float64(b.side))
	}
	b.axes = mat.DenseCopyOf(patterns.Slice(0, len(b.lengths), 0, pixels))
	var gram mat.Dense
	gram.Mul(b.axes, b.axes.T())
	if norm := mat.Norm(&gram, math.Inf(1)); !(math.Abs(norm-1) < 1e-3) {
		return nil, errors.New("the Whitener's axes are not orthogonal: use PCA whitening, not ZCA")
	}
	if p.Stride > b.side {
		return nil, fmt.Errorf("a Stride of %d leaves gaps between patches of side %d", p.Stride, b.side)
	}
	return b, errors.Join(check.Setting("Stride", &p.Stride, max(1, b.side/4)), check.Setting("Transitions", &p.Transitions, 30))
}

// scaled returns the axes, each times its length to the given power.
func (b *basis) scaled(power float64) *mat.Dense {
	axes := mat.DenseCopyOf(b.axes)
	for k, length := range b.lengths {
		floats.Scale(math.Pow(length, power), axes.RawRowView(k))
	}
	return axes
}

// whitening returns the matrix, pixels×dim, that takes a centred patch to the prior's space.
func (b *basis) whitening() *mat.Dense {
	return mat.DenseCopyOf(b.scaled(-1).Slice(0, b.dim, 0, len(b.mean)).T())
}
