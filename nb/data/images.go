package data

import (
	"slices"

	"github.com/manymodes/manymodes/learn"
	"gonum.org/v1/gonum/mat"
)

// Images are pictures of one size, with what is known about each. What a set lacks is nil.
// Methods return new pixels and never change their receiver.
type Images struct {
	Name     string // the data set, as tables and figures should call it
	Shape    learn.Shape
	Pixels   *mat.Dense // one picture a row, in [0, 1]
	Masks    *mat.Dense // one grey picture a row: 1 on the object, 0 off it
	Labels   []int      // each picture's index in Classes
	Classes  []string
	Subjects []int // the person or object in each picture, counted from 0
	Views    []int // the pose or camera position of each picture, counted from 0
}

// Len returns the number of pictures.
func (im Images) Len() int {
	if im.Pixels == nil {
		return 0
	}
	n, _ := im.Pixels.Dims()
	return n
}

// MaskShape returns the layout of a row of Masks.
func (im Images) MaskShape() learn.Shape {
	return learn.Shape{Height: im.Shape.Height, Width: im.Shape.Width, Channels: 1}
}

// Rows returns the given pictures, in that order. Like a slice, it panics on an index out of range.
func (im Images) Rows(index ...int) Images {
	im.Pixels, im.Masks = learn.Rows(im.Pixels, index...), learn.Rows(im.Masks, index...)
	im.Labels, im.Subjects, im.Views = gather(im.Labels, index), gather(im.Subjects, index), gather(im.Views, index)
	return im
}

// Head returns the first n pictures, or all of them if there are fewer.
func (im Images) Head(n int) Images { return im.Where(func(i int) bool { return i < n }) }

// Where returns the pictures whose row number keep accepts.
func (im Images) Where(keep func(row int) bool) Images {
	var index []int
	for i := range im.Len() {
		if keep(i) {
			index = append(index, i)
		}
	}
	return im.Rows(index...)
}

// Shuffle returns the pictures in a random order.
func (im Images) Shuffle(seed uint64) Images {
	return im.Rows(newRandom(seed, streamShuffle).Perm(im.Len())...)
}

// NumSubjects returns the number of different subjects.
func (im Images) NumSubjects() int { return len(distinct(im.Subjects)) }

// OfSubjects returns the pictures of subjects from, from+1, …, to−1.
func (im Images) OfSubjects(from, to int) Images {
	return im.Where(func(i int) bool { return im.Subjects != nil && from <= im.Subjects[i] && im.Subjects[i] < to })
}

// Fold returns the training and test pictures of fold k, from 0, of a cross-validation. Subjects
// are dealt to the folds in turn, so none is on both sides; without subjects, pictures are dealt.
// It panics unless 0 ≤ k < folds.
func (im Images) Fold(k, folds int) (train, test Images) {
	if k < 0 || k >= folds {
		panic("data: Fold needs 0 ≤ k < folds")
	}
	subjects := distinct(im.Subjects)
	held := func(i int) bool {
		if im.Subjects != nil {
			i, _ = slices.BinarySearch(subjects, im.Subjects[i])
		}
		return i%folds == k
	}
	return im.Where(func(i int) bool { return !held(i) }), im.Where(held)
}

// Binarise returns the pictures with each value drawn once: 1 with that probability, else 0. That
// is how the fixed binarisation of MNIST was made.
func (im Images) Binarise(seed uint64) Images {
	random := newRandom(seed, streamBinarise)
	im.Pixels = mapped(im.Pixels, func(v float64) float64 { return indicator(random.Float64() < v) })
	return im
}

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}

func gather(values, index []int) []int {
	if values == nil || len(index) == 0 {
		return nil
	}
	out := make([]int, len(index))
	for i, row := range index {
		out[i] = values[row]
	}
	return out
}

func distinct(values []int) []int { return slices.Compact(slices.Sorted(slices.Values(values))) }
