package device

import (
	"context"
	"math/bits"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/array"
)

// MapRows runs p over cases in blocks, so that memory stays flat however many there are.
//
// The program's inputs are fixed, then a block of rows from each of cases, then the block's number
// as a scalar (for ops.NewRand). Each output has a row for each case. A block has at most
// maxBlock rows; it is padded to maxBlock or a power of two, so that few shapes are ever compiled.
func MapRows(ctx context.Context, p *Program, maxBlock int, fixed []array.Array, cases ...array.Array) ([]array.Array, error) {
	return MapRowsAfter(ctx, p, maxBlock, nil, fixed, cases...)
}

// MapRowsAfter is MapRows for a program whose first inputs are already on the device.
func MapRowsAfter(ctx context.Context, p *Program, maxBlock int, resident []Tensor, fixed []array.Array, cases ...array.Array) ([]array.Array, error) {
	held := Put(fixed...)
	defer Free(held...)
	total := cases[0].Dims[0]
	size := BlockSize(total, maxBlock)
	var out []array.Array
	for start := 0; start < total; start += size {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		block := make([]array.Array, len(cases), len(cases)+1)
		for i, a := range cases {
			block[i] = Block(a, start, size)
		}
		sent := Put(append(block, array.Full(float64(start/size)))...)
		results, err := p.Run(slices.Concat(resident, held, sent)...)
		var fetched []array.Array
		if err == nil {
			fetched, err = Get(results...)
		}
		Free(slices.Concat(sent, results)...)
		if err != nil {
			return nil, err
		}
		for i, r := range fetched {
			width := len(r.Values) / size
			if start == 0 {
				out = append(out, array.Zeros(append([]int{total}, r.Dims[1:]...)...))
			}
			copy(out[i].Values[start*width:], r.Values)
		}
	}
	return out, nil
}

// BlockSize returns the least power of two that holds total rows, but no more than limit.
func BlockSize(total, limit int) int {
	return max(1, min(limit, 1<<bits.Len(uint(total-1))))
}

// Block returns size rows of a from start on. Past the end it repeats the last row.
func Block(a array.Array, start, size int) array.Array {
	total := a.Dims[0]
	width := len(a.Values) / total
	block := array.Zeros(append([]int{size}, a.Dims[1:]...)...)
	block.Double = a.Double
	for i := range size {
		row := min(start+i, total-1)
		copy(block.Values[i*width:], a.Values[row*width:(row+1)*width])
	}
	return block
}
