package restore

import (
	"context"
	"fmt"
	"math"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Denoise removes Gaussian noise of the given standard deviation from a picture.
func Denoise(ctx context.Context, prior Prior, picture *mat.Dense, noise float64) (clean *mat.Dense, err error) {
	b, err := prior.fill()
	if err != nil {
		return nil, err
	}
	if err := check.Matrix("the picture", picture, check.AnyWidth); err != nil {
		return nil, err
	}
	if !(noise > 0) || math.IsInf(noise, 0) {
		return nil, fmt.Errorf("the noise is %v: give its standard deviation, in the picture's units", noise)
	}
	corners, err := b.corners(picture, prior.Stride)
	if err != nil {
		return nil, err
	}
	// Along each axis the noise has this precision, and the Gaussian's posterior this standard deviation.
	precision, stdDev := make([]float64, b.dim), make([]float64, b.dim)
	for k := range b.dim {
		precision[k] = b.lengths[k] * b.lengths[k] / (noise * noise)
		stdDev[k] = 1 / math.Sqrt(1+precision[k])
	}
	sampler, err := newPosterior(ctx, prior, noisyPosterior)
	if err != nil {
		return nil, err
	}
	defer sampler.close()
	analysis, synthesis := b.scaled(-1), b.scaled(1)
	return b.average(ctx, "Denoising", picture, corners, func(patches *mat.Dense, corners []corner, block int) error {
		var all mat.Dense
		all.Mul(patches, analysis.T())
		z := all.Slice(0, len(corners), 0, b.dim).(*mat.Dense)
		observed := mat.DenseCopyOf(z)
		z.Apply(func(_, k int, x float64) float64 { return x * precision[k] / (1 + precision[k]) }, z) // the Wiener filter
		if sampler != nil {
			u, err := sampler.mean(block, z, array.Vector(stdDev), array.Vector(precision), padded(z), padded(observed))
			if err != nil {
				return err
			}
			z.Apply(func(i, k int, x float64) float64 { return x + stdDev[k]*u.At(i, k) }, z)
		}
		patches.Mul(&all, synthesis)
		return nil
	})
}

// noisyPosterior is F(z) + ½ Σ precision (z − observed)², for whitened patches z = centre + scale·u.
func noisyPosterior(prior mcmc.Density, seen []*Node, u *Node) (energy, gradient *Node) {
	scale, precision, centre, observed := ops.Row(seen[0], u), ops.Row(seen[1], u), seen[2], seen[3]
	z := prior.At(Add(centre, Mul(scale, u)))
	residual := Sub(z.Position, observed)
	pull := Mul(residual, precision)
	return Add(z.Energy, MulScalar(ReduceSum(Mul(residual, pull), 1), 0.5)), Mul(scale, Add(z.Gradient, pull))
}
