package data

import (
	"errors"
	"io/fs"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func TestBSDS300KeepsItsOwnSplit(t *testing.T) {
	files := tree{"bsds300/images/train/1.png": greyPNG(2, 0, 255), "bsds300/images/train/2.png": greyPNG(2, 128, 3)}
	_, _, err := BSDS300(files.write(t))
	refused(t, err, "folder called test")

	files["bsds300/images/test/3.png"] = greyPNG(1, 7, 9)
	train, test, err := BSDS300(files.write(t))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "titles", slices.Concat(train.Titles, test.Titles), []string{"1.png", "2.png", "3.png"})
	near(t, "a linear level", train.Pictures[1].At(0, 0), 0.21586, 1e-5)
	near(t, "a level with its curve", 255*test.SRGB().Pictures[0].At(1, 0), 9, 1e-9)

	if _, _, err := BSDS300(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent set gives %v", err)
	}
}

func TestDequantizeFillsEachLevelsInterval(t *testing.T) {
	const n = 4000
	uneven := []float64{0.1, 0.2, 0.6}
	photos := Photos{Pictures: []*mat.Dense{mat.NewDense(n, 3, slices.Repeat(uneven, n)), mat.NewDense(1, 2, []float64{0.5, 0.5})}}
	spread := photos.Dequantize(1)
	for j, want := range [][2]float64{{0.1, 0.15}, {0.15, 0.4}, {0.4, 0.6}} {
		got := mat.Col(nil, j, spread.Pictures[0])
		near(t, "the least", slices.Min(got), want[0], 0.001)
		near(t, "the greatest", slices.Max(got), want[1], 0.001)
		near(t, "the mean", stat.Mean(got, nil), (want[0]+want[1])/2, 0.005)
	}
	equal(t, "a picture of one level", spread.Pictures[1], photos.Pictures[1])
	equal(t, "the receiver", photos.Pictures[0].RawRowView(0), uneven)
	equal(t, "the same seed", photos.Dequantize(1), spread)
}
