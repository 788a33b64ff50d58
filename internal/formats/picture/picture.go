// Package picture decodes picture files to values in [0, 1], and crops and resizes them.
package picture

import "math"

// Picture holds rows from the top, then columns from the left, then 1 or 3 channels.
type Picture struct {
	Width, Height, Channels int
	Values                  []float32
}

// New returns a black picture.
func New(width, height, channels int) *Picture {
	return &Picture{width, height, channels, make([]float32, width*height*channels)}
}

// FromBytes returns a grey picture of 8-bit values, given row by row.
func FromBytes(width, height int, values []byte) *Picture {
	p := New(width, height, 1)
	for i := range p.Values {
		p.Values[i] = float32(values[i]) / 255
	}
	return p
}

// Box is a region of a picture, in pixels from its top left corner.
type Box struct{ Left, Top, Width, Height float64 }

// Whole returns the box of the whole picture.
func (p *Picture) Whole() Box { return Box{0, 0, float64(p.Width), float64(p.Height)} }

// Square returns the largest square in the middle of the picture.
func (p *Picture) Square() Box {
	side := min(p.Width, p.Height)
	return Box{float64(p.Width-side) / 2, float64(p.Height-side) / 2, float64(side), float64(side)}
}

// Resize returns the box's contents at a new size. Shrinking averages over areas, so that fine
// detail does not alias; enlarging is bilinear.
func (p *Picture) Resize(box Box, width, height int) []float64 {
	across := windows(box.Left, box.Width, p.Width, width)
	out := make([]float64, 0, width*height*p.Channels)
	line := make([]float64, p.Width*p.Channels)
	for _, down := range windows(box.Top, box.Height, p.Height, height) {
		clear(line)
		for k, weight := range down.weights {
			for i, v := range p.Values[(down.first+k)*len(line):][:len(line)] {
				line[i] += weight * float64(v)
			}
		}
		for _, w := range across {
			for c := range p.Channels {
				sum := 0.0
				for k, weight := range w.weights {
					sum += weight * line[(w.first+k)*p.Channels+c]
				}
				out = append(out, min(sum, 1))
			}
		}
	}
	return out
}

type window struct {
	first   int
	weights []float64
}

// windows divides a span of an axis with size pixels into n parts, each at least a pixel wide.
func windows(start, length float64, size, n int) []window {
	step := length / float64(n)
	half := min(max(step, 1), float64(size)) / 2
	out := make([]window, n)
	for i := range out {
		centre := min(max(start+(float64(i)+0.5)*step, half), float64(size)-half)
		low, high := centre-half, centre+half
		out[i].first = int(low)
		for k := out[i].first; k < min(size, int(math.Ceil(high))); k++ {
			out[i].weights = append(out[i].weights, (min(high, float64(k+1))-max(low, float64(k)))/(2*half))
		}
	}
	return out
}

// As returns the picture in grey (1 channel) or in colour (3).
func (p *Picture) As(channels int) *Picture {
	if p.Channels == channels {
		return p
	}
	out := New(p.Width, p.Height, channels)
	for i := range p.Width * p.Height {
		if p.Channels == 1 {
			out.set(i, p.Values[i], p.Values[i], p.Values[i])
		} else {
			out.set(i, p.Values[3*i], p.Values[3*i+1], p.Values[3*i+2])
		}
	}
	return out
}

// set stores pixel i. Grey is the luma of ITU-R BT.601, as in JPEG.
func (p *Picture) set(i int, r, g, b float32) {
	if p.Channels == 1 {
		p.Values[i] = g + 0.299*(r-g) + 0.114*(b-g)
	} else {
		p.Values[3*i], p.Values[3*i+1], p.Values[3*i+2] = r, g, b
	}
}

// upright undoes an EXIF orientation, 1 to 8.
func (p *Picture) upright(orientation int) *Picture {
	if orientation < 2 || orientation > 8 {
		return p
	}
	transpose := orientation >= 5
	flipX := orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8
	flipY := orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7
	out := New(p.Width, p.Height, p.Channels)
	if transpose {
		out.Width, out.Height = p.Height, p.Width
	}
	for row := range out.Height {
		for column := range out.Width {
			x, y := column, row
			if transpose {
				x, y = y, x
			}
			if flipX {
				x = p.Width - 1 - x
			}
			if flipY {
				y = p.Height - 1 - y
			}
			copy(out.Values[(row*out.Width+column)*p.Channels:][:p.Channels], p.Values[(y*p.Width+x)*p.Channels:])
		}
	}
	return out
}
