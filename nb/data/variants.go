package data

import (
	"image"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Variants returns the pictures, then a copy of them all moved by each shift, and with mirror all of
// those again with left and right exchanged. A shift's X is to the right and its Y down, in pixels, and
// the edge is repeated into the gap. Masks move with their pictures.
//
// Each copy of a subject is a new subject, so MeanPairs moves x and y together. Split a set before
// taking its variants, or one person will be on both sides. Views are dropped, since a mirror changes them.
func (im Images) Variants(mirror bool, shifts ...image.Point) Images {
	if im.Len() == 0 {
		return im
	}
	shifts = slices.Concat([]image.Point{{}}, shifts)
	copies := len(shifts)
	if mirror {
		copies *= 2
	}
	out := im
	out.Pixels, out.Masks = im.moved(im.Pixels, shifts, copies), im.moved(im.Masks, shifts, copies)
	out.Labels, out.Subjects, out.Views = nil, nil, nil
	for k := range copies {
		out.Labels = append(out.Labels, im.Labels...)
		if im.Subjects != nil {
			first := k * (slices.Max(im.Subjects) + 1)
			for _, subject := range im.Subjects {
				out.Subjects = append(out.Subjects, first+subject)
			}
		}
	}
	return out
}

// moved returns all the pictures under each shift in turn, and mirrored in any copies beyond those. They
// may have any number of channels.
func (im Images) moved(pictures *mat.Dense, shifts []image.Point, copies int) *mat.Dense {
	if pictures == nil {
		return nil
	}
	n, size := pictures.Dims()
	height, width := im.Shape.Height, im.Shape.Width
	out, channels := mat.NewDense(n*copies, size, nil), size/(height*width)
	for row := range n * copies {
		shift, from, to := shifts[row/n%len(shifts)], pictures.RawRowView(row%n), out.RawRowView(row)
		for pixel := range height * width {
			x, y := pixel%width, pixel/width
			if row/n >= len(shifts) {
				x = width - 1 - x
			}
			source := min(max(y-shift.Y, 0), height-1)*width + min(max(x-shift.X, 0), width-1)
			copy(to[pixel*channels:][:channels], from[source*channels:])
		}
	}
	return out
}
