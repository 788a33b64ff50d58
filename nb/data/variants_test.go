package data

import (
	"image"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

func TestVariantsShiftAndMirrorPicturesWithTheirMasks(t *testing.T) {
	im := Images{Shape: learn.Shape{Height: 2, Width: 3, Channels: 2}, Labels: []int{7}, Subjects: []int{4}, Views: []int{1},
		Pixels: mat.NewDense(1, 12, []float64{1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6}),
		Masks:  mat.NewDense(1, 6, []float64{1, 2, 3, 4, 5, 6})}
	got := im.Variants(true, image.Pt(1, 0), image.Pt(0, -9))
	want := mat.NewDense(6, 6, []float64{
		1, 2, 3, 4, 5, 6,
		1, 1, 2, 4, 4, 5,
		4, 5, 6, 4, 5, 6,
		3, 2, 1, 6, 5, 4,
		2, 1, 1, 5, 4, 4,
		6, 5, 4, 6, 5, 4,
	})
	if !mat.Equal(got.Masks, want) {
		t.Errorf("the masks are\n%v", mat.Formatted(got.Masks))
	}
	for i, v := range want.RawMatrix().Data {
		if pixel := got.Pixels.RawMatrix().Data[2*i:][:2]; pixel[0] != v || pixel[1] != -v {
			t.Fatalf("pixel %d is %v, want ±%v", i, pixel, v)
		}
	}
	if !slices.Equal(got.Labels, slices.Repeat([]int{7}, 6)) || got.NumSubjects() != 6 || got.Views != nil {
		t.Errorf("the labels are %v, the subjects %v and the views %v", got.Labels, got.Subjects, got.Views)
	}
	if (Images{}).Variants(true).Len() != 0 {
		t.Error("no pictures have variants")
	}
}

func TestVariantsMoveEachMeanFaceWithItsPictures(t *testing.T) {
	faces := ORL().Head(20)
	means := faces
	means.Pixels = faces.MeanPairs().X
	if !mat.EqualApprox(faces.Variants(true, image.Pt(2, -1)).MeanPairs().X, means.Variants(true, image.Pt(2, -1)).Pixels, 1e-12) {
		t.Error("the mean of the moved pictures is not the moved mean")
	}
}
