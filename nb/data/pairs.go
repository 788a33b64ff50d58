package data

import (
	"math"

	"github.com/manymodes/manymodes/learn"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// MeanPairs pairs each picture y with the mean x of its subject's pictures, as in section 3.2 of the
// SFNN paper. A set without subjects uses the mean of each class, and one without either has no pairs.
func (im Images) MeanPairs() learn.Pairs {
	groups := im.Subjects
	if groups == nil {
		groups = im.Labels
	}
	if groups == nil || im.Len() == 0 {
		return learn.Pairs{Name: im.Name}
	}
	sums, counts := map[int][]float64{}, map[int]float64{}
	for i, group := range groups {
		if sums[group] == nil {
			sums[group] = make([]float64, im.Shape.Size())
		}
		floats.Add(sums[group], im.Pixels.RawRowView(i))
		counts[group]++
	}
	x := mat.NewDense(im.Len(), im.Shape.Size(), nil)
	for i, group := range groups {
		floats.ScaleTo(x.RawRowView(i), 1/counts[group], sums[group])
	}
	return learn.Pairs{Name: im.Name, X: x, Y: mat.DenseCopyOf(im.Pixels)}
}

// MaskPairs pairs each picture y with its mask x, laid out by MaskShape. A set without Masks is
// taken to show objects on black, as Fashion-MNIST does: the mask is where a pixel is above 0.05.
func (im Images) MaskPairs() learn.Pairs {
	if im.Len() == 0 {
		return learn.Pairs{Name: im.Name}
	}
	return learn.Pairs{Name: im.Name, X: im.masks(), Y: mat.DenseCopyOf(im.Pixels)}
}

// CutOut returns the pictures with everything outside their masks black.
func (im Images) CutOut() Images {
	if im.Len() == 0 {
		return im
	}
	masks, channels, cut := im.masks(), max(im.Shape.Channels, 1), new(mat.Dense)
	cut.Apply(func(i, j int, v float64) float64 { return v * masks.At(i, j/channels) }, im.Pixels)
	im.Pixels = cut
	return im
}

func (im Images) masks() *mat.Dense {
	if im.Masks != nil {
		return mat.DenseCopyOf(im.Masks)
	}
	size, channels := im.MaskShape().Size(), max(im.Shape.Channels, 1)
	return filled(im.Len(), size, func(i int) float64 {
		return indicator(floats.Max(im.Pixels.RawRowView(i / size)[i%size*channels:][:channels]) > 0.05)
	})
}

// HalfPairs pairs the upper half x of each picture with its lower half y. A row of x followed by
// the same row of y is the whole picture; of an odd height, y has the middle line.
func (im Images) HalfPairs() learn.Pairs {
	if im.Len() == 0 || im.Shape.Height < 2 {
		return learn.Pairs{Name: im.Name}
	}
	n, size := im.Pixels.Dims()
	cut := im.Shape.Height / 2 * (size / im.Shape.Height)
	return learn.Pairs{
		Name: im.Name,
		X:    mat.DenseCopyOf(im.Pixels.Slice(0, n, 0, cut)),
		Y:    mat.DenseCopyOf(im.Pixels.Slice(0, n, cut, size)),
	}
}

// ViewPairs pairs each subject's first picture x from the given view with each picture y of that
// subject from any other view. View 0 of LondonFaces and of UMIST is the profile.
func (im Images) ViewPairs(view int) learn.Pairs {
	if im.Subjects == nil {
		return learn.Pairs{Name: im.Name}
	}
	first := map[int]int{}
	for i, v := range im.Views {
		if _, seen := first[im.Subjects[i]]; v == view && !seen {
			first[im.Subjects[i]] = i
		}
	}
	var from, to []int
	for i, v := range im.Views {
		if x, ok := first[im.Subjects[i]]; ok && v != view {
			from, to = append(from, x), append(to, i)
		}
	}
	return learn.Pairs{Name: im.Name, X: learn.Rows(im.Pixels, from...), Y: learn.Rows(im.Pixels, to...)}
}

// Noise replaces a fraction of each picture's pixels, chosen at random, by uniform noise. The
// matrix known is shaped like Pixels, with 1 where a value is untouched and 0 where it is lost.
// A fraction outside [0, 1] is clipped.
func (im Images) Noise(fraction float64, seed uint64) (corrupted Images, known *mat.Dense) {
	random, size := newRandom(seed, streamCorrupt), im.MaskShape().Size()
	lost := int(math.Round(clipFraction(fraction) * float64(size)))
	return im.corrupt(func() []int { return random.Perm(size)[:lost] }, random.Float64)
}

// Occlude hides a fraction of each picture behind a mid-grey block in a random place. The block has
// the picture's proportions, so it is square on a square picture. For known, see Noise.
func (im Images) Occlude(fraction float64, seed uint64) (corrupted Images, known *mat.Dense) {
	random, scale := newRandom(seed, streamCorrupt), math.Sqrt(clipFraction(fraction))
	height, width := int(math.Round(scale*float64(im.Shape.Height))), int(math.Round(scale*float64(im.Shape.Width)))
	block := func() []int {
		top, left := random.IntN(im.Shape.Height-height+1), random.IntN(im.Shape.Width-width+1)
		pixels := make([]int, height*width)
		for i := range pixels {
			pixels[i] = (top+i/width)*im.Shape.Width + left + i%width
		}
		return pixels
	}
	return im.corrupt(block, func() float64 { return 0.5 })
}

func (im Images) corrupt(choose func() []int, fill func() float64) (Images, *mat.Dense) {
	if im.Len() == 0 {
		return im, nil
	}
	known, channels := mapped(im.Pixels, func(float64) float64 { return 1 }), max(im.Shape.Channels, 1)
	im.Pixels = mat.DenseCopyOf(im.Pixels)
	for i := range im.Len() {
		for _, pixel := range choose() {
			for j := pixel * channels; j < (pixel+1)*channels; j++ {
				im.Pixels.Set(i, j, fill())
				known.Set(i, j, 0)
			}
		}
	}
	return im, known
}

func clipFraction(fraction float64) float64 {
	if fraction > 0 {
		return min(fraction, 1)
	}
	return 0
}
