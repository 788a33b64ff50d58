// Package patches prepares patches of photographs for a density model, and measures what the model has
// learned of them. It does not link GoMLX.
package patches

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

// A Set is whitened patches, one a row.
type Set struct {
	Name        string
	Train, Test *mat.Dense
	Shape       learn.Shape
	Whitener    *data.Whitener

	// Brightness is the direction in which a whitened patch moves when all its pixels brighten alike.
	// It is nil if each patch has lost its mean.
	Brightness []float64
	// LogVolume, added to a log density of whitened patches, gives one in the units of the pixels.
	LogVolume float64
}

// Options say which patches to cut.
type Options struct {
	Size        int  // the side in pixels; 16 if zero
	Components  int  // principal components to keep; all if zero
	Train, Test int  // the numbers of patches; 10,000 if zero
	RemoveMean  bool // subtract each patch's own mean, which leaves one component fewer
}

// Cut cuts patches from two sets of photographs, and whitens both as the training ones need. The same
// arguments give the same patches.
func Cut(train, test data.Photos, options Options) (*Set, error) {
	return cut(train, test, options, func([]float64) {})
}

// Benchmark cuts patches by the protocol that is published for BSDS300. They are 8×8, with the gamma
// curve of picture files. Each of the 256 levels gets noise from U(0, 1) and is divided by 256, and each
// patch loses its mean. LogVolume leads to the density of the first 63 pixels, which fix the last.
func Benchmark(train, test data.Photos, trainCount, testCount int) (*Set, error) {
	const side, pixels = 8, 64
	noise := rand.New(rand.NewPCG(1, 0))
	options := Options{Size: side, Train: trainCount, Test: testCount, RemoveMean: true}
	s, err := cut(train.SRGB(), test.SRGB(), options, func(patch []float64) {
		for i, grey := range patch {
			patch[i] = (math.Round(255*grey) + noise.Float64()) / 256
		}
	})
	if err != nil {
		return nil, err
	}
	// A unit cube of the first 63 pixels is the shadow of √64 units of the plane where all sum to zero.
	s.LogVolume += math.Log(pixels) / 2
	return s, nil
}

func cut(train, test data.Photos, o Options, prepare func(patch []float64)) (s *Set, err error) {
	var parts [2]data.Images
	for i, photos := range []data.Photos{train, test} {
		options := data.PatchOptions{Count: []int{o.Train, o.Test}[i], Size: o.Size, Seed: uint64(1 + i)}
		if parts[i], err = photos.Patches(options); err != nil {
			return nil, err
		}
		for _, patch := range rows(parts[i].Pixels) {
			if prepare(patch); o.RemoveMean {
				removeMean(patch)
			}
		}
	}
	s = &Set{Name: train.Name, Shape: parts[0].Shape}
	if o.RemoveMean {
		o.Components = cmp.Or(o.Components, s.Shape.Size()-1)
	}
	if s.Whitener, err = data.FitWhitener(parts[0].Pixels, data.WhitenOptions{Components: o.Components}); err != nil {
		return nil, err
	}
	if s.LogVolume = s.Whitener.LogDet(); !o.RemoveMean {
		for j, variance := range s.Whitener.Variances {
			s.Brightness = append(s.Brightness, mat.Sum(s.Whitener.Axes.ColView(j))/math.Sqrt(variance))
		}
		floats.Scale(1/floats.Norm(s.Brightness, 2), s.Brightness)
	}
	if s.Train, err = s.Whitener.Apply(parts[0].Pixels); err != nil {
		return nil, err
	}
	if s.Test, err = s.Whitener.Apply(parts[1].Pixels); err != nil {
		return nil, err
	}
	return s, nil
}

// Pictures returns up to the first n whitened patches as pixels, each less its own mean. Like gonum's
// operations, it and the methods below panic on a matrix of the wrong width.
func (s *Set) Pictures(whitened *mat.Dense, n int) *mat.Dense {
	count, width := whitened.Dims()
	pixels, err := s.Whitener.Invert(whitened.Slice(0, min(n, count), 0, width).(*mat.Dense))
	if err != nil {
		panic(err)
	}
	for _, patch := range rows(pixels) {
		removeMean(patch)
	}
	return pixels
}

// Filters lays weights on whitened patches out on the grid of pixels, one filter a row. They are as the
// whitened picture sees them, which is how papers draw filters.
func (s *Set) Filters(weights *mat.Dense) *mat.Dense {
	filters := new(mat.Dense)
	filters.Mul(weights, s.Whitener.Axes.T())
	return filters
}

// Contrasts returns the root mean square of each whitened patch, leaving out its brightness.
func (s *Set) Contrasts(whitened *mat.Dense) (contrasts []float64) {
	for _, patch := range rows(whitened) {
		free := len(patch)
		if s.Brightness != nil {
			patch, free = floats.AddScaledTo(make([]float64, free), patch, -floats.Dot(patch, s.Brightness), s.Brightness), free-1
		}
		contrasts = append(contrasts, floats.Norm(patch, 2)/math.Sqrt(float64(free)))
	}
	return contrasts
}

// ContrastCurve returns the patches' contrasts in rising order, and the share of patches below each.
func (s *Set) ContrastCurve(whitened *mat.Dense) (contrasts, shares []float64) {
	contrasts = slices.Sorted(slices.Values(s.Contrasts(whitened)))
	for i := range contrasts {
		shares = append(shares, (float64(i)+0.5)/float64(len(contrasts)))
	}
	return contrasts, shares
}

// ContrastDistance is the Kolmogorov distance between the contrasts of samples and those of the
// training patches. Its error is the most that the number of samples can cause, if they are independent.
func (s *Set) ContrastDistance(samples *mat.Dense) learn.Estimate {
	ours, _ := s.ContrastCurve(samples)
	natural, _ := s.ContrastCurve(s.Train)
	return learn.Estimate{Value: stat.KolmogorovSmirnov(ours, nil, natural, nil), StdErr: 0.5 / math.Sqrt(float64(len(ours)))}
}

// ByContrast parts the test patches into equal groups of rising contrast, and returns each group's mean
// of values, which has one number for each patch.
func (s *Set) ByContrast(values []float64, groups int) (means []learn.Estimate) {
	contrasts := s.Contrasts(s.Test)
	if len(values) != len(contrasts) {
		panic(mat.ErrShape)
	}
	order := make([]int, len(contrasts))
	floats.Argsort(contrasts, order)
	for k := range groups {
		var group []float64
		for _, i := range order[k*len(order)/groups : (k+1)*len(order)/groups] {
			group = append(group, values[i])
		}
		means = append(means, learn.Mean(group))
	}
	return means
}

func removeMean(patch []float64) { floats.AddConst(-stat.Mean(patch, nil), patch) }

// rows returns views of a matrix's rows.
func rows(m *mat.Dense) [][]float64 {
	all := make([][]float64, m.RawMatrix().Rows)
	for i := range all {
		all[i] = m.RawRowView(i)
	}
	return all
}
