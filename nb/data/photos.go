package data

import (
	"cmp"
	"fmt"
	"math"

	"github.com/manymodes/manymodes/learn"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Photos are whole grey photographs of any sizes, to cut patches from. Readers give linear
// intensities in [0, 1], proportional to the light; see SRGB for values to show on a screen.
type Photos struct {
	Name     string       // the data set, as tables and figures should call it
	Titles   []string     // one for each picture
	Pictures []*mat.Dense // each height×width
}

// PatchOptions say which patches to cut.
type PatchOptions struct {
	Count      int  // 10,000 if zero
	Size       int  // the side in pixels; 16 if zero
	RemoveMean bool // subtract each patch's own mean, which lowers the data's rank by one
	Seed       uint64
}

// Patches cuts square patches, each from a random place in a random photograph. It passes over
// photographs smaller than a patch.
func (p Photos) Patches(options PatchOptions) (Images, error) {
	count, size := cmp.Or(options.Count, 10_000), cmp.Or(options.Size, 16)
	if count < 0 || size < 0 {
		return Images{}, fmt.Errorf("data: cannot cut %d patches of size %d; make both positive", count, size)
	}
	var large []*mat.Dense
	for _, picture := range p.Pictures {
		if height, width := picture.Dims(); min(height, width) >= size {
			large = append(large, picture)
		}
	}
	if len(large) == 0 {
		return Images{}, fmt.Errorf("data: no photograph in %q is as large as a %d×%d patch; lower Size", p.Name, size, size)
	}
	if err := checkValues(count, size*size); err != nil {
		return Images{}, fmt.Errorf("data: patches: %w", err)
	}
	random := newRandom(options.Seed, streamPatches)
	pixels := mat.NewDense(count, size*size, nil)
	for i := range count {
		picture := large[random.IntN(len(large))]
		height, width := picture.Dims()
		top, left := random.IntN(height-size+1), random.IntN(width-size+1)
		patch := pixels.RawRowView(i)
		for y := range size {
			copy(patch[y*size:][:size], picture.RawRowView(top + y)[left:])
		}
		if options.RemoveMean {
			floats.AddConst(-floats.Sum(patch)/float64(len(patch)), patch)
		}
	}
	return Images{Name: p.Name, Shape: learn.Shape{Height: size, Width: size, Channels: 1}, Pixels: pixels}, nil
}

// SRGB returns a copy with the gamma curve that screens and picture files use. Values are first
// clipped to [0, 1].
func (p Photos) SRGB() Photos {
	out := Photos{Name: p.Name, Titles: p.Titles}
	for _, picture := range p.Pictures {
		out.Pictures = append(out.Pictures, mapped(picture, toSRGB))
	}
	return out
}

func (p *Photos) add(title string, picture *mat.Dense) {
	p.Titles, p.Pictures = append(p.Titles, title), append(p.Pictures, picture)
}

// holdOut puts every fourth photograph, from the first, in the test set.
func (p Photos) holdOut() (train, test Photos) {
	train.Name, test.Name = p.Name, p.Name
	for i, picture := range p.Pictures {
		if i%4 == 0 {
			test.add(p.Titles[i], picture)
		} else {
			train.add(p.Titles[i], picture)
		}
	}
	return train, test
}

func toSRGB(v float64) float64 {
	if v <= 0.0031308 {
		return 12.92 * max(v, 0)
	}
	return 1.055*math.Pow(min(v, 1), 1/2.4) - 0.055
}

func toLinear(v float64) float64 {
	if v <= 0.04045 {
		return v / 12.92
	}
	return math.Pow((v+0.055)/1.055, 2.4)
}

// linearLevels returns the intensity of each 8-bit level.
func linearLevels() (linear [256]float64) {
	for i := range linear {
		linear[i] = toLinear(float64(i) / 255)
	}
	return linear
}

// mapped returns f of each value of m, or nil if m is.
func mapped(m *mat.Dense, f func(float64) float64) *mat.Dense {
	if m == nil {
		return nil
	}
	out := mat.DenseCopyOf(m)
	values := out.RawMatrix().Data
	for i, v := range values {
		values[i] = f(v)
	}
	return out
}

// filled returns the matrix whose values, row by row, are value(0), value(1) and so on.
func filled(rows, columns int, value func(i int) float64) *mat.Dense {
	values := make([]float64, rows*columns)
	for i := range values {
		values[i] = value(i)
	}
	return mat.NewDense(rows, columns, values)
}
