package data

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/formats/picture"
	"github.com/manymodes/manymodes/learn"
)

// MNIST reads the handwritten digits from the four IDX files, gzipped or not, in dir/mnist. Size
// defaults to the files' own, 28; Limit applies to each part.
func MNIST(dir string, options ImageOptions) (train, test Images, err error) {
	return readIDXSet(dir, "mnist", Images{Name: "MNIST", Classes: digitClasses()}, options)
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
		find := func(kind string) (file, error) {
			return s.one(`[^/]*`+part+"-"+kind+`\.mat(?:\.gz)?`, "smallnorb-…-"+part+"-"+kind+".mat.gz")
		}
		// The labels are often found alone; without pictures, the set is not there.
		if pictures, _ := s.match(`[^/]*-dat\.mat(?:\.gz)?`); len(pictures) == 0 && s.err == nil {
			return Images{}, absent("%s has no NORB pictures; run `manymodes data get norb`", s.root)
		}
		pictures, errPictures := find("dat")
		categories, errCategories := find("cat")
		info, errInfo := find("info")
		if err := cmp.Or(errPictures, errCategories, errInfo); err != nil {
			return Images{}, err
		}
		return readNORB(pictures, categories, info, options)
	})
}

func readIDXSet(dir, folder string, set Images, options ImageOptions) (train, test Images, err error) {
	return readParts(dir, folder, "train", "t10k", func(s *source, part string) (Images, error) {
		pictures, errPictures := s.one(part+`-images[-.]idx3-ubyte(?:\.gz)?`, part+"-images-idx3-ubyte.gz")
		labels, errLabels := s.one(part+`-labels[-.]idx1-ubyte(?:\.gz)?`, part+"-labels-idx1-ubyte.gz")
		if err := cmp.Or(errPictures, errLabels); err != nil {
			return Images{}, err
		}
		return readIDX(pictures, labels, set, options)
	})
}

func readIDX(pictures, labels file, set Images, options ImageOptions) (_ Images, err error) {
	if set.Labels, err = readLabels(labels, len(set.Classes)); err != nil {
		return Images{}, err
	}
	return readPictures(pictures, set, 1, 0, options)
}

func readNORB(pictures, categories, info file, options ImageOptions) (Images, error) {
	const toysInClass = 10
	set := Images{Name: "small NORB", Classes: []string{"animal", "human", "plane", "truck", "car"}}
	labels, errLabels := readLabels(categories, len(set.Classes))
	toys, errToys := readLabels(info, toysInClass)
	if err := cmp.Or(errLabels, errToys); err != nil || len(toys) != len(labels) {
		return Images{}, cmp.Or(err, info.fail(fmt.Errorf("it describes %d pictures, but there are %d labels", len(toys), len(labels))))
	}
	for i, label := range labels {
		set.Labels, set.Subjects = append(set.Labels, label), append(set.Subjects, toys[i]+toysInClass*label)
	}
	return readPictures(pictures, set, 2, 32, options)
}

// readPictures reads for each of the set's labels a picture from each camera, and stacks those. A
// side of zero stands for the file's own.
func readPictures(f file, set Images, cameras, side int, options ImageOptions) (im Images, err error) {
	err = readArray(f, func(a *array) (err error) {
		height, width := a.dims[max(len(a.dims)-2, 0)], a.dims[len(a.dims)-1]
		want := []int{len(set.Labels), height, width}
		if cameras > 1 {
			want = slices.Insert(want, 1, cameras)
		}
		if !slices.Equal(a.dims, want) || a.valueBytes != 1 || max(height, width) > maxSide {
			return fmt.Errorf("its sizes are %v, not those of a list of pictures for %d labels", a.dims, len(set.Labels))
		}
		var chosen []int
		if im, chosen, err = options.plan(set, a.dims[0], cmp.Or(side, min(height, width)), cameras); err != nil {
			return err
		}
		shape := learn.Shape{Height: im.Shape.Width, Width: im.Shape.Width, Channels: im.Shape.Channels}
		return a.eachRow(func(i int, row []byte) {
			place, found := slices.BinarySearch(chosen, i)
			for camera := 0; found && camera < cameras; camera++ {
				out, in := im.Pixels.RawRowView(place)[camera*shape.Size():], row[camera*width*height:]
				if shape == (learn.Shape{Height: height, Width: width, Channels: 1}) {
					for j, v := range in[:width*height] {
						out[j] = float64(v) / 255
					}
				} else {
					copy(out, fit(picture.FromBytes(width, height, in), shape))
				}
			}
		})
	})
	return im, err
}

func fit(p *picture.Picture, shape learn.Shape) []float64 {
	return p.As(shape.Channels).Resize(p.Square(), shape.Width, shape.Height)
}
