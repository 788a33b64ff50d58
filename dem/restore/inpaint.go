package restore

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/ops"
)

// Inpaint fills in the pixels where known is 0, whatever they hold, and keeps those where it is 1.
// Every missing pixel must share a patch with a known one, and the prior must keep every component
// but, at most, the brightness.
func Inpaint(ctx context.Context, prior Prior, picture, known *mat.Dense) (whole *mat.Dense, err error) {
	b, err := prior.fill()
	if err != nil {
		return nil, err
	}
	if len(b.lengths) < len(b.mean) {
		return nil, fmt.Errorf("the Whitener keeps %d components of %d: inpainting needs them all", b.dim, len(b.mean))
	}
	if picture, err = blank(picture, known); err != nil {
		return nil, err
	}
	corners, err := b.corners(picture, prior.Stride)
	if err != nil {
		return nil, err
	}
	corners = slices.DeleteFunc(corners, func(c corner) bool {
		count := mat.Sum(b.cut(known, []corner{c}))
		return count == 0 || count == float64(len(b.mean))
	})
	sampler, err := newPosterior(ctx, prior, maskedPosterior)
	if err != nil {
		return nil, err
	}
	defer sampler.close()
	whitening := b.whitening()
	var precision mat.Dense
	precision.Mul(whitening, whitening.T())
	whole, err = b.average(ctx, "Inpainting", picture, corners, func(patches *mat.Dense, corners []corner, block int) error {
		scale := b.cut(known, corners)
		for i := range corners {
			if err := condition(&precision, patches.RawRowView(i), scale.RawRowView(i)); err != nil {
				return err
			}
		}
		if sampler == nil {
			return nil
		}
		u, err := sampler.mean(block, patches, array.FromMatrix(whitening), padded(patches), padded(scale))
		if err == nil {
			scale.MulElem(scale, u)
			patches.Add(patches, scale)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range whole.RawMatrix().Rows {
		for j, x := range whole.RawRowView(i) {
			if known.At(i, j) == 1 {
				whole.Set(i, j, picture.At(i, j))
			} else if math.IsNaN(x) {
				return nil, fmt.Errorf("no patch of side %d holds both pixel (%d, %d) and a known one: use larger patches, or a smaller Stride", b.side, i, j)
			}
		}
	}
	return whole, nil
}

// maskedPosterior is the prior's energy of the pixels start + scale·u, where scale is zero at the known ones.
func maskedPosterior(prior mcmc.Density, seen []*Node, u *Node) (energy, gradient *Node) {
	whitening, start, scale := seen[0], seen[1], seen[2]
	z := prior.At(ops.Times(Add(start, Mul(scale, u)), whitening))
	return z.Energy, Mul(scale, ops.TimesT(z.Gradient, whitening))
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
// precision. It replaces the mask by each pixel's standard deviation given all others, and 0 if it is known.
func condition(precision *mat.Dense, patch, mask []float64) error {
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
		return errors.New("the Whitener's variances are too far apart to inpaint with")
	}
	for a, i := range missing {
		patch[i] = pull.AtVec(a)
	}
	return nil
}
