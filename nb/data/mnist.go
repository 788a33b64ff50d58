package data

import (
	"fmt"
	"strings"

	"github.com/manymodes/manymodes/internal/formats/picture"
	"github.com/manymodes/manymodes/learn"
)

// MNIST reads the handwritten digits from the four IDX files, gzipped or not, in dir/mnist. Size
// defaults to the files' own, 28; Limit applies to each part.
func MNIST(dir string, options ImageOptions) (train, test Images, err error) {
	return readIDXSet(dir, "mnist", Images{Name: "MNIST", Classes: strings.Split("0123456789", "")}, options)
}

// FashionMNIST reads the whole of Fashion-MNIST from dir/fashion_mnist, as MNIST does its set.
func FashionMNIST(dir string, options ImageOptions) (train, test Images, err error) {
	return readIDXSet(dir, "fashion_mnist", Images{Name: "Fashion-MNIST", Classes: fashionClasses()}, options)
}

// NORB reads small NORB's six files, gzipped or not, from dir/smallnorb. Size defaults to 32, and
// a row holds the left picture above the right: 64×32. The 50 toys are the Subjects, and no test
// toy is in the training set. Limit applies to each part.
func NORB(dir string, options ImageOptions) (train, test Images, err error) {
	return readParts(dir, "smallnorb", "training", "testing", func(s *source, part string) (Images, error) {
		var files [3]file
		for i, kind := range []string{"dat", "cat", "info"} {
			var err error
			name := part + "-" + kind
			if files[i], err = s.one(`[^/]*`+name+`\.mat(?:\.gz)?`, "smallnorb-…-"+name+".mat.gz"); err != nil {
				// The labels are often found alone; without pictures, the set is not there.
				if pictures, _ := s.match(`[^/]*-dat\.mat(?:\.gz)?`); len(pictures) == 0 {
					err = absent("%s has no NORB pictures; run `manymodes data get norb`", s.root)
				}
				return Images{}, err
			}
		}
		return readNORB(files[0], files[1], files[2], options)
	})
}

func readParts(dir, folder, first, second string, read func(*source, string) (Images, error)) (train, test Images, err error) {
	s, err := openSet(dir, folder)
	if err != nil {
		return Images{}, Images{}, err
	}
	defer s.close()
	if train, err = read(s, first); err == nil {
		test, err = read(s, second)
	}
	if err != nil {
		return Images{}, Images{}, err
	}
	return train, test, nil
}

func readIDXSet(dir, folder string, set Images, options ImageOptions) (train, test Images, err error) {
	return readParts(dir, folder, "train", "t10k", func(s *source, part string) (Images, error) {
		pictures, err := s.one(part+`-images[-.]idx3-ubyte(?:\.gz)?`, part+"-images-idx3-ubyte.gz")
		if err != nil {
			return Images{}, err
		}
		labels, err := s.one(part+`-labels[-.]idx1-ubyte(?:\.gz)?`, part+"-labels-idx1-ubyte.gz")
		if err != nil {
			return Images{}, err
		}
		return readIDX(pictures, labels, set, options)
	})
}

func readIDX(pictures, labels file, set Images, options ImageOptions) (Images, error) {
	a, err := openArray(pictures, idxHeader)
	if err != nil {
		return Images{}, err
	}
	defer a.close()
	if len(a.dims) != 3 || max(a.dims[1], a.dims[2]) > maxSide {
		return Images{}, a.fail(fmt.Errorf("its sizes are %v, not those of a list of pictures", a.dims))
	}
	if set.Labels, err = readLabels(labels, idxHeader, a.dims[0], len(set.Classes)); err != nil {
		return Images{}, err
	}
	return a.pictures(set, 1, min(a.dims[1], a.dims[2]), options)
}

func readNORB(pictures, categories, info file, options ImageOptions) (Images, error) {
	const toysInClass = 10
	a, err := openArray(pictures, norbHeader)
	if err != nil {
		return Images{}, err
	}
	defer a.close()
	if len(a.dims) != 4 || a.dims[1] != 2 || a.valueBytes != 1 || max(a.dims[2], a.dims[3]) > maxSide {
		return Images{}, a.fail(fmt.Errorf("its sizes are %v, not those of a list of stereo pairs", a.dims))
	}
	set := Images{Name: "small NORB", Classes: []string{"animal", "human", "plane", "truck", "car"}}
	if set.Labels, err = readLabels(categories, norbHeader, a.dims[0], len(set.Classes)); err != nil {
		return Images{}, err
	}
	if set.Subjects, err = readLabels(info, norbHeader, a.dims[0], toysInClass); err != nil {
		return Images{}, err
	}
	for i, label := range set.Labels {
		set.Subjects[i] += toysInClass * label
	}
	return a.pictures(set, 2, 32, options)
}

// pictures reads rows that each hold one picture for each camera, and stacks those.
func (a *array) pictures(set Images, cameras, side int, options ImageOptions) (Images, error) {
	chosen, shape, err := options.plan(a.dims[0], side)
	if err != nil {
		return Images{}, err
	}
	stacked := learn.Shape{Height: cameras * shape.Height, Width: shape.Width, Channels: shape.Channels}
	if err := checkValues(len(chosen), stacked.Size()); err != nil {
		return Images{}, a.fail(err)
	}
	im, next := set.blank(chosen, stacked), 0
	height, width := a.dims[len(a.dims)-2], a.dims[len(a.dims)-1]
	err = a.eachRow(func(i int, row []byte) {
		if next == len(chosen) || chosen[next] != i {
			return
		}
		for camera := range cameras {
			out, in := im.Pixels.RawRowView(next)[camera*shape.Size():], row[camera*width*height:]
			if shape == (learn.Shape{Height: height, Width: width, Channels: 1}) {
				for j, v := range in[:width*height] {
					out[j] = float64(v) / 255
				}
			} else {
				copy(out, fit(picture.FromBytes(width, height, in), shape))
			}
		}
		next++
	})
	if err != nil {
		return Images{}, err
	}
	return im, nil
}

func fit(p *picture.Picture, shape learn.Shape) []float64 {
	return p.As(shape.Channels).Resize(p.Square(), shape.Width, shape.Height)
}
