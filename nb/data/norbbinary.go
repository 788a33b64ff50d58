package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/formats/matfile"
	"github.com/manymodes/manymodes/learn"
)

// NORBBinary reads two classes of small NORB, humans and trucks, from a MATLAB file in dir/norb_binary. Its variables
// {train,test}_{left,right}_s have a square picture in each column, and {train,test}_cat_s have the classes 1 and 3.
// Size defaults to the file's own, and a row holds the left picture above the right. The file does not name the toys.
func NORBBinary(dir string, options ImageOptions) (train, test Images, err error) {
	return readParts(dir, "norb_binary", "train", "test", func(s *source, part string) (Images, error) {
		f, err := s.one(`[^/]*\.mat`, ".mat file")
		if err != nil {
			return Images{}, err
		}
		variables, err := load(f, matfile.MaxBytes, matfile.Decode)
		if err != nil {
			return Images{}, err
		}
		im, err := stereoPairs(variables, part, options)
		return im, f.fail(err)
	})
}

func stereoPairs(variables map[string]matfile.Array, part string, options ImageOptions) (Images, error) {
	left, right, classes := variables[part+"_left_s"], variables[part+"_right_s"], variables[part+"_cat_s"]
	side := int(math.Sqrt(float64(left.Len() / cmp.Or(classes.Len(), 1))))
	if side < 1 || side > maxSide || !slices.Equal(left.Dims, []int{side * side, classes.Len()}) || !slices.Equal(left.Dims, right.Dims) {
		return Images{}, fmt.Errorf("it needs %[1]s_left_s and %[1]s_right_s, with a square picture in each column, and a class for each in %[1]s_cat_s", part)
	}
	set := Images{Name: "NORB, humans and trucks", Classes: []string{"human", "truck"}}
	for i := range classes.Len() {
		label := slices.Index([]float64{1, 3}, classes.At(i))
		if label < 0 {
			return Images{}, fmt.Errorf("%s_cat_s has the class %v, where 1 is a human and 3 a truck", part, classes.At(i))
		}
		set.Labels = append(set.Labels, label)
	}
	im, chosen, err := options.plan(set, classes.Len(), side, 2)
	eye := learn.Shape{Height: im.Shape.Width, Width: im.Shape.Width, Channels: im.Shape.Channels}
	for i, pair := range chosen {
		view := func(a *matfile.Array) []float64 {
			return fit(face{a, side, side, pair * side * side, side, 1}.picture(), eye)
		}
		im.Pixels.SetRow(i, append(view(&left), view(&right)...))
	}
	return im, err
}
