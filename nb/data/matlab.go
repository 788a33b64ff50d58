package data

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/manymodes/manymodes/internal/formats/matfile"
	"github.com/manymodes/manymodes/internal/formats/picture"
)

// TFD reads the Toronto Face Database from a file such as dir/tfd/TFD_48x48.mat. It keeps the
// pictures whose expression and subject are both known.
func TFD(dir string, options ImageOptions) (Images, error) {
	return readMAT(dir, "tfd", options, tfdFaces)
}

// UMIST reads the UMIST (Sheffield) faces from a file such as dir/umist/umist_cropped.mat: either a
// cell facedat with each subject's pictures, or x and label with all of them. Views count each
// subject's pictures, from the profile to the front.
func UMIST(dir string, options ImageOptions) (Images, error) {
	return readMAT(dir, "umist", options, umistFaces)
}

// A face is a picture of values from 0 to 255 within a MATLAB array.
type face struct {
	array                      *matfile.Array
	height, width              int
	first, rowStep, columnStep int
}

func (f face) picture() *picture.Picture {
	p := picture.New(f.width, f.height, 1)
	for i := range p.Values {
		p.Values[i] = float32(clipFraction(f.array.At(f.first+i/f.width*f.rowStep+i%f.width*f.columnStep) / 255))
	}
	return p
}

type faceFinder func(variables map[string]matfile.Array) (Images, []face, error)

func readMAT(dir, folder string, options ImageOptions, find faceFinder) (Images, error) {
	s := openSet(dir, folder)
	defer s.close()
	f, err := s.one(`[^/]*\.mat`, ".mat file")
	if err != nil {
		return Images{}, err
	}
	return readFaces(f, options, find)
}

func readFaces(f file, options ImageOptions, find faceFinder) (Images, error) {
	variables, err := load(f, matfile.MaxBytes, matfile.Decode)
	if err != nil {
		return Images{}, err
	}
	set, faces, err := find(variables)
	if len(faces) == 0 {
		return Images{}, f.fail(cmp.Or(err, errors.New("it has no labelled pictures")))
	}
	im, chosen, err := options.plan(set, len(faces), defaultSide, 1)
	for i, row := range chosen {
		im.Pixels.SetRow(i, fit(faces[row].picture(), im.Shape))
	}
	return im, f.fail(err)
}

func tfdFaces(variables map[string]matfile.Array) (Images, []face, error) {
	set := Images{Name: "TFD", Classes: []string{"anger", "disgust", "fear", "happy", "sad", "surprise", "neutral"}}
	images, expressions, people := variables["images"], variables["labs_ex"], variables["labs_id"]
	if len(images.Dims) != 3 || images.Len() == 0 || max(images.Dims[1], images.Dims[2]) > maxSide {
		return set, nil, errors.New("it has no variable images of size N×height×width")
	}
	n, height, width := images.Dims[0], images.Dims[1], images.Dims[2]
	if expressions.Len() != n || people.Len() != n {
		return set, nil, fmt.Errorf("it has %d images, but %d values in labs_ex and %d in labs_id", n, expressions.Len(), people.Len())
	}
	var faces []face
	var names []string
	for i := range n {
		if e := expressions.At(i); e >= 1 && e <= float64(len(set.Classes)) && people.At(i) >= 0 {
			faces = append(faces, face{&images, height, width, i, n, n * height})
			set.Labels, names = append(set.Labels, int(e)-1), append(names, strconv.Itoa(int(people.At(i))))
		}
	}
	set.Subjects, _ = number(names)
	return set, faces, nil
}

func umistFaces(variables map[string]matfile.Array) (Images, []face, error) {
	set := Images{Name: "UMIST"}
	var faces []face
	var names []string
	for subject, cell := range variables["facedat"].Cells {
		for _, f := range stack(&cell) {
			faces, names = append(faces, f), append(names, strconv.Itoa(subject))
		}
	}
	if faces == nil {
		x, labels := variables["x"], variables["label"]
		if faces = stack(&x); faces == nil || labels.Len() != len(faces) {
			return set, nil, errors.New("it has neither a cell facedat of height×width×N arrays, nor such an array x with N values in label")
		}
		for i := range faces {
			names = append(names, strconv.Itoa(int(labels.At(i))))
		}
	}
	set.Subjects, _ = number(names)
	seen := map[int]int{}
	for _, subject := range set.Subjects {
		set.Views = append(set.Views, seen[subject])
		seen[subject]++
	}
	return set, faces, nil
}

// stack returns the pictures of a height×width×N array, or nil if it is not one.
func stack(a *matfile.Array) []face {
	if len(a.Dims) < 2 || len(a.Dims) > 3 || a.Len() == 0 || max(a.Dims[0], a.Dims[1]) > maxSide {
		return nil
	}
	height, width := a.Dims[0], a.Dims[1]
	if a.Len()/(height*width) > maxFiles {
		return nil
	}
	var faces []face
	for first := 0; first < a.Len(); first += height * width {
		faces = append(faces, face{a, height, width, first, 1, height})
	}
	return faces
}
