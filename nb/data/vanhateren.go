package data

import (
	"encoding/binary"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	vanHaterenHeight, vanHaterenWidth = 1024, 1536
	vanHaterenBytes                   = 2 * vanHaterenHeight * vanHaterenWidth
	maxVanHateren                     = 64 // 800 MB as float64
)

// VanHateren reads the natural images in dir/vanhateren: its .iml files, or its .imc files if it
// has none. Every fourth in name order, from the first, is held out. All are divided by the
// brightest pixel among them. Of a larger collection it takes 64, evenly spaced.
func VanHateren(dir string) (train, test Photos, err error) {
	s, err := openSet(dir, "vanhateren")
	if err != nil {
		return train, test, err
	}
	defer s.close()
	files := s.pick(func(f file) bool { return f.ext() == ".iml" })
	if len(files) == 0 {
		files = s.pick(func(f file) bool { return f.ext() == ".imc" })
	}
	all, brightest := Photos{Name: "van Hateren"}, 1.0
	for _, f := range spread(files, maxVanHateren) {
		picture, err := readVanHateren(f)
		if err != nil {
			return train, test, f.fail(err)
		}
		all.add(f.base(), picture)
		brightest = max(brightest, floats.Max(picture.RawMatrix().Data))
	}
	if len(files) < 2 {
		return train, test, s.lacks("two .iml or .imc files, to train on one and test on another")
	}
	for _, picture := range all.Pictures {
		floats.Scale(1/brightest, picture.RawMatrix().Data)
	}
	train, test = all.holdOut()
	return train, test, nil
}

func readVanHateren(f file) (*mat.Dense, error) {
	if f.size != vanHaterenBytes {
		return nil, fmt.Errorf("it has %d bytes, but a van Hateren image has %d; fetch it again", f.size, vanHaterenBytes)
	}
	content, err := f.bytes(vanHaterenBytes)
	if err != nil {
		return nil, err
	}
	values := make([]float64, vanHaterenHeight*vanHaterenWidth)
	for i := range values {
		values[i] = float64(binary.BigEndian.Uint16(content[2*i:]))
	}
	return mat.NewDense(vanHaterenHeight, vanHaterenWidth, values), nil
}
