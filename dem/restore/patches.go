package restore

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// blockPatches bounds the patches in memory at once.
const blockPatches = 512

type corner struct{ row, column int }

// corners lists the patches that cover a picture, its last row and column included.
func (b *basis) corners(picture *mat.Dense, stride int) ([]corner, error) {
	height, width := picture.Dims()
	if min(height, width) < b.side {
		return nil, fmt.Errorf("the picture is %d×%d, smaller than a patch of side %d", height, width, b.side)
	}
	var all []corner
	for row := 0; row < height-b.side+stride; row += stride {
		for column := 0; column < width-b.side+stride; column += stride {
			all = append(all, corner{min(row, height-b.side), min(column, width-b.side)})
		}
	}
	return all, nil
}

// cut returns the patches, one a row.
func (b *basis) cut(picture *mat.Dense, corners []corner) *mat.Dense {
	patches := mat.NewDense(len(corners), len(b.mean), nil)
	for i, c := range corners {
		for r := range b.side {
			copy(patches.RawRowView(i)[r*b.side:(r+1)*b.side], picture.RawRowView(c.row + r)[c.column:])
		}
	}
	return patches
}

// average passes centred patches to estimate in blocks, which changes them in place, and averages
// them into a picture. A pixel that no patch covers is NaN.
func (b *basis) average(ctx context.Context, task string, picture *mat.Dense, corners []corner,
	estimate func(patches *mat.Dense, corners []corner, block int) error) (*mat.Dense, error) {
	height, width := picture.Dims()
	sum, count := mat.NewDense(height, width, nil), mat.NewDense(height, width, nil)
	for start := 0; start < len(corners); start += blockPatches {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		block := corners[start:min(start+blockPatches, len(corners))]
		patches := b.cut(picture, block)
		for i := range block {
			floats.Sub(patches.RawRowView(i), b.mean)
		}
		if err := estimate(patches, block, start/blockPatches); err != nil {
			return nil, err
		}
		for i, c := range block {
			patch := patches.RawRowView(i)
			floats.Add(patch, b.mean)
			for r := range b.side {
				floats.Add(sum.RawRowView(c.row + r)[c.column:c.column+b.side], patch[r*b.side:(r+1)*b.side])
				floats.AddConst(1, count.RawRowView(c.row + r)[c.column:c.column+b.side])
			}
		}
		learn.Report(ctx, learn.Progress{Task: task, Done: start + len(block), Total: len(corners)})
	}
	sum.DivElem(sum, count)
	return sum, nil
}
