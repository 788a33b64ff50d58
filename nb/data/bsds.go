package data

import (
	"math"
	"path"
	"strings"

	"gonum.org/v1/gonum/mat"
)

const maxBSDS = 200 // of each part

// BSDS300 reads the photographs of the Berkeley segmentation set from the folders train and test under
// dir/bsds300. They are rounded to 256 levels of grey, as the benchmark of patches has them, and then
// made linear. Of a larger folder it takes 200, evenly spaced.
func BSDS300(dir string) (train, test Photos, err error) {
	s, err := openSet(dir, "bsds300")
	if err != nil {
		return train, test, err
	}
	defer s.close()
	if train, err = readBSDS(s, "train"); err != nil {
		return Photos{}, Photos{}, err
	}
	if test, err = readBSDS(s, "test"); err != nil {
		return Photos{}, Photos{}, err
	}
	return train, test, nil
}

func readBSDS(s *source, part string) (Photos, error) {
	files := spread(s.pick(func(f file) bool {
		return isPicture(f) && strings.EqualFold(path.Base(path.Dir(f.name)), part)
	}), maxBSDS)
	if len(files) == 0 {
		return Photos{}, s.lacks("pictures in a folder called " + part)
	}
	linear := linearLevels()
	p := Photos{Name: "BSDS300", Titles: make([]string, len(files)), Pictures: make([]*mat.Dense, len(files))}
	return p, inParallel(len(files), func(i int) error {
		picture, err := decode(files[i], 1)
		if err != nil {
			return err
		}
		if err := checkValues(len(files), len(picture.Values)); err != nil {
			return files[i].fail(err)
		}
		values := make([]float64, len(picture.Values))
		for k, grey := range picture.Values {
			values[k] = linear[uint8(math.Round(255*float64(grey)))]
		}
		p.Titles[i], p.Pictures[i] = files[i].base(), mat.NewDense(picture.Height, picture.Width, values)
		return nil
	})
}
