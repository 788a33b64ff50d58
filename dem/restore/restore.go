package restore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/check"
	"github.com/manymodes/manymodes/internal/device"
)

// Denoise removes Gaussian noise of the given deviation from a picture.
func Denoise(ctx context.Context, prior Prior, picture *mat.Dense, noise float64) (clean *mat.Dense, err error) {
	defer device.Catch(&err)
	b := device.Must(prior.fill())
	if err := check.Matrix("the picture", picture, check.AnyWidth); err != nil {
		return nil, err
	}
	if !(noise > 0) || math.IsInf(noise, 0) {
		return nil, fmt.Errorf("the noise is %v: give its deviation, in the picture's units", noise)
	}
	// Along each axis the noise has this precision, and the Gaussian's posterior this deviation.
	precision, deviation := make([]float64, b.dim), make([]float64, b.dim)
	for k := range b.dim {
		precision[k] = b.lengths[k] * b.lengths[k] / (noise * noise)
		deviation[k] = 1 / math.Sqrt(1+precision[k])
	}
	var chains *posterior
	if prior.Target.Energy != nil {
		chains = newPosterior(ctx, prior, noisy)
		defer chains.close()
	}
	analysis, synthesis := b.scaled(-1), b.scaled(1)
	return b.average(ctx, "Denoising", picture, device.Must(b.corners(picture, prior.Stride)), func(patches *mat.Dense, corners []corner, block int) *mat.Dense {
		var all mat.Dense
		all.Mul(patches, analysis.T())
		z := all.Slice(0, len(corners), 0, b.dim).(*mat.Dense)
		observed := mat.DenseCopyOf(z)
		z.Apply(func(_, k int, x float64) float64 { return x * precision[k] / (1 + precision[k]) }, z)
		if chains != nil {
			u := chains.mean(block, []array.Array{array.Vector(deviation), array.Vector(precision)}, z, observed)
			z.Apply(func(i, k int, x float64) float64 { return x + deviation[k]*u.At(i, k) }, z)
		}
		patches.Mul(&all, synthesis)
		return patches
	}), nil
}

// Inpaint fills in the pixels where known is 0, whatever they hold, and keeps those where it is 1.
// Every missing pixel must share a patch with a known one, and the prior must keep every component
// but, at most, the brightness.
func Inpaint(ctx context.Context, prior Prior, picture, known *mat.Dense) (whole *mat.Dense, err error) {
	defer device.Catch(&err)
	b := device.Must(prior.fill())
	if len(b.lengths) < len(b.mean) {
		return nil, fmt.Errorf("the Whitener keeps %d components of %d: inpainting needs them all", b.dim, len(b.mean))
	}
	if picture, err = blank(picture, known); err != nil {
		return nil, err
	}
	corners := slices.DeleteFunc(device.Must(b.corners(picture, prior.Stride)), func(c corner) bool {
		count := mat.Sum(b.cut(known, []corner{c}))
		return count == 0 || count == float64(len(b.mean))
	})
	var chains *posterior
	if prior.Target.Energy != nil {
		chains = newPosterior(ctx, prior, masked)
		defer chains.close()
	}
	whitening := b.whitening()
	var precision mat.Dense
	precision.Mul(whitening, whitening.T())
	whole = b.average(ctx, "Inpainting", picture, corners, func(patches *mat.Dense, corners []corner, block int) *mat.Dense {
		scale := b.cut(known, corners)
		for i := range corners {
			condition(&precision, patches.RawRowView(i), scale.RawRowView(i))
		}
		if chains != nil {
			scale.MulElem(scale, chains.mean(block, []array.Array{array.FromMatrix(whitening)}, patches, scale))
			patches.Add(patches, scale)
		}
		return patches
	})
	whole.Apply(func(i, j int, x float64) float64 {
		if known.At(i, j) == 1 {
			return picture.At(i, j)
		}
		if math.IsNaN(x) {
			panic(fmt.Errorf("no patch of side %d holds both pixel (%d, %d) and a known one: use larger patches, or a smaller Stride", b.side, i, j))
		}
		return x
	}, whole)
	return whole, nil
}

// blank checks a picture and its mask, and returns the picture with zeros where it is not known.
func blank(picture, known *mat.Dense) (*mat.Dense, error) {
	if err := errors.Join(check.Shape("the picture", picture, check.AnyWidth), check.Shape("known", known, check.AnyWidth)); err != nil {
		return nil, err
	}
	mask := array.FromMatrix(known)
	if !array.SameShapes([]array.Array{mask}, []array.Array{array.FromMatrix(picture)}) ||
		slices.ContainsFunc(mask.Values, func(x float64) bool { return x != 0 && x != 1 }) {
		return nil, errors.New("known must have the picture's size, and hold only 0 and 1")
	}
	var blanked mat.Dense
	blanked.Apply(func(i, j int, x float64) float64 {
		if known.At(i, j) == 0 {
			return 0
		}
		return x
	}, picture)
	return &blanked, check.Matrix("the picture", &blanked, check.AnyWidth)
}

// condition sets a centred patch's missing pixels to their mean under the Gaussian with that
// precision. It replaces the mask by each pixel's deviation given all others, and 0 if it is known.
func condition(precision *mat.Dense, patch, mask []float64) {
	var missing []int
	for j, known := range mask {
		if mask[j] = 0; known == 0 {
			missing, patch[j], mask[j] = append(missing, j), 0, 1/math.Sqrt(precision.At(j, j))
		}
	}
	block, pull := mat.NewSymDense(len(missing), nil), mat.NewVecDense(len(missing), nil)
	for a, i := range missing {
		pull.SetVec(a, -floats.Dot(precision.RawRowView(i), patch))
		for c, j := range missing[:a+1] {
			block.SetSym(a, c, precision.At(i, j))
		}
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(block) || cholesky.SolveVecTo(pull, pull) != nil {
		panic(errors.New("the Whitener's variances are too far apart to inpaint with"))
	}
	for a, i := range missing {
		patch[i] = pull.AtVec(a)
	}
}

// PSNR returns the peak signal-to-noise ratio, in decibels, of a picture whose true values lie in
// [0, 1]. It returns NaN if the two differ in size.
func PSNR(truth, picture *mat.Dense) float64 {
	if check.Shape("", truth, check.AnyWidth) != nil || check.Shape("", picture, check.AnyWidth) != nil {
		return math.NaN()
	}
	a, b := array.FromMatrix(truth), array.FromMatrix(picture)
	if !slices.Equal(a.Dims, b.Dims) {
		return math.NaN()
	}
	return 10*math.Log10(float64(len(a.Values))) - 20*math.Log10(floats.Distance(a.Values, b.Values, 2))
}
