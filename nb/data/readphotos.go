package data

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"path"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	maxPhotos, maxPhotoSide = 100, 640
	maxBSDS                 = 200 // of each part

	vanHaterenHeight, vanHaterenWidth = 1024, 1536
	vanHaterenBytes                   = 2 * vanHaterenHeight * vanHaterenWidth
	maxVanHateren                     = 64 // 800 MB as float64
)

// ReadPhotos reads the pictures that ReadImages would, but whole, grey and as linear intensities,
// to cut patches from. It takes at most 100, evenly spaced in name order, and shrinks them to at
// most 640 pixels a side. Every fourth is held out; of a single picture, the bottom quarter is.
func ReadPhotos(folder string) (train, test Photos, err error) {
	s := openSource(folder)
	defer s.close()
	files := spread(s.pick(isPicture), maxPhotos)
	if len(files) == 0 {
		return train, test, s.lacks("pictures")
	}
	all, err := readEach(s.title(), files, func(f file) string { return f.name }, readPhoto)
	if err != nil {
		return train, test, err
	}
	if len(files) == 1 {
		whole := all.Pictures[0]
		height, width := whole.Dims()
		if height < 4 {
			return train, test, files[0].fail(fmt.Errorf("%d lines are too few to hold any out; add pictures", height))
		}
		cut := height - height/4
		all.Pictures[0] = mat.DenseCopyOf(whole.Slice(cut, height, 0, width))
		all.add(all.Titles[0], mat.DenseCopyOf(whole.Slice(0, cut, 0, width)))
	}
	train, test = all.holdOut()
	return train, test, nil
}

func readPhoto(f file) (*mat.Dense, error) {
	p, err := decode(f, 1)
	if err != nil {
		return nil, err
	}
	scale := min(1, maxPhotoSide/float64(max(p.Width, p.Height)))
	width, height := max(1, int(math.Round(scale*float64(p.Width)))), max(1, int(math.Round(scale*float64(p.Height))))
	return mapped(mat.NewDense(height, width, p.Resize(p.Whole(), width, height)), toLinear), nil
}

// BSDS300 reads the photographs of the Berkeley segmentation set from the folders train and test under
// dir/bsds300. They are rounded to 256 levels of grey, as the benchmark of patches has them, and then
// made linear. Of a larger folder it takes 200, evenly spaced.
func BSDS300(dir string) (train, test Photos, err error) {
	return readParts(dir, "bsds300", "train", "test", readBSDS)
}

func readBSDS(s *source, part string) (Photos, error) {
	files := spread(s.pick(func(f file) bool {
		return isPicture(f) && strings.EqualFold(path.Base(path.Dir(f.name)), part)
	}), maxBSDS)
	if len(files) == 0 {
		return Photos{}, s.lacks("pictures in a folder called " + part)
	}
	linear := linearLevels()
	return readEach("BSDS300", files, file.base, func(f file) (*mat.Dense, error) {
		p, err := decode(f, 1)
		if err != nil {
			return nil, err
		}
		if err := checkValues(len(files), len(p.Values)); err != nil {
			return nil, f.fail(err)
		}
		return filled(p.Height, p.Width, func(i int) float64 { return linear[uint8(math.Round(255*float64(p.Values[i])))] }), nil
	})
}

// VanHateren reads the natural images in dir/vanhateren: its .iml files, or its .imc files if it
// has none. Every fourth in name order, from the first, is held out. All are divided by the
// brightest pixel among them. Of a larger collection it takes 64, evenly spaced.
func VanHateren(dir string) (train, test Photos, err error) {
	s := openSet(dir, "vanhateren")
	defer s.close()
	files, _ := s.match(`.*\.iml`)
	if len(files) == 0 {
		files, _ = s.match(`.*\.imc`)
	}
	all, err := readEach("van Hateren", spread(files, maxVanHateren), file.base, readVanHateren)
	if err != nil || len(files) < 2 {
		return train, test, cmp.Or(err, s.lacks("two .iml or .imc files, to train on one and test on another"))
	}
	brightest := 1.0
	for _, picture := range all.Pictures {
		brightest = max(brightest, mat.Max(picture))
	}
	for _, picture := range all.Pictures {
		floats.Scale(1/brightest, picture.RawMatrix().Data)
	}
	train, test = all.holdOut()
	return train, test, nil
}

func readVanHateren(f file) (*mat.Dense, error) {
	if f.size != vanHaterenBytes {
		return nil, f.fail(fmt.Errorf("it has %d bytes, but a van Hateren image has %d; fetch it again", f.size, vanHaterenBytes))
	}
	return load(f, vanHaterenBytes, func(content []byte) (*mat.Dense, error) {
		return filled(vanHaterenHeight, vanHaterenWidth, func(i int) float64 { return float64(binary.BigEndian.Uint16(content[2*i:])) }), nil
	})
}

// readEach reads a photograph from each file.
func readEach(name string, files []file, title func(file) string, read func(file) (*mat.Dense, error)) (Photos, error) {
	p := Photos{Name: name, Titles: make([]string, len(files)), Pictures: make([]*mat.Dense, len(files))}
	return p, inParallel(len(files), func(i int) (err error) {
		p.Titles[i] = title(files[i])
		p.Pictures[i], err = read(files[i])
		return err
	})
}
