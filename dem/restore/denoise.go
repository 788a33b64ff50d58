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
	"github.com/manymodes/manymodes/internal/engine/flat"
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
	var sampler *posterior
	if prior.Target.Energy != nil {
		if sampler, err = newPosterior(ctx, prior, noisyPosterior); err != nil {
			return nil, err
		}
		defer sampler.close()
	}
	analysis, synthesis := b.scaled(-1), b.scaled(1)
	return b.average(ctx, "Denoising", picture, corners, func(patches *mat.Dense, corners []corner, block int) error {
		var all mat.Dense
		all.Mul(patches, analysis.T())
		z := all.Slice(0, len(corners), 0, b.dim).(*mat.Dense)
		observed := mat.DenseCopyOf(z)
		z.Apply(func(_, k int, x float64) float64 { return x * precision[k] / (1 + precision[k]) }, z) // the Wiener filter
		if sampler != nil {
			u, err := sampler.mean(block, z, noisy[array.Array]{scale: array.Vector(stdDev), precision: array.Vector(precision),
				centre: padded(z), observed: padded(observed)}.flatten())
			if err != nil {
				return err
			}
			z.Apply(func(i, k int, x float64) float64 { return x + stdDev[k]*u.At(i, k) }, z)
		}
		patches.Mul(&all, synthesis)
		return nil
	})
}

// noisy describes whitened patches z = centre + scale·u, which are observed with Gaussian noise.
type noisy[T any] struct {
	scale, precision T // [dim]
	centre, observed T // [patches, dim]
}

func (n noisy[T]) flatten() []T { return []T{n.scale, n.precision, n.centre, n.observed} }

func unflattenNoisy[T any](list flat.List[T]) noisy[T] {
	return noisy[T]{scale: list.Next(), precision: list.Next(), centre: list.Next(), observed: list.Next()}
}

// noisyPosterior is F(z) + ½ Σ precision (z − observed)².
func noisyPosterior(prior mcmc.Target) (energy, gradient graphFunc) {
	own := len(prior.Params)
	parts := func(u *Node, n noisy[*Node]) (z, residual, pull *Node) {
		z = Add(n.centre, Mul(ops.Row(n.scale, u), u))
		residual = Sub(z, n.observed)
		return z, residual, Mul(residual, ops.Row(n.precision, u))
	}
	energy = func(u *Node, params []*Node) *Node {
		z, residual, pull := parts(u, unflattenNoisy(params[own:]))
		return Add(prior.Energy(z, params[:own]), MulScalar(ReduceSum(Mul(residual, pull), 1), 0.5))
	}
	gradient = func(u *Node, params []*Node) *Node {
		n := unflattenNoisy(params[own:])
		z, _, pull := parts(u, n)
		return Mul(ops.Row(n.scale, u), Add(prior.Gradient(z, params[:own]), pull))
	}
	return energy, gradient
}
