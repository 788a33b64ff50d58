package data

import (
	"math"
	"slices"
	"strings"
	"testing"
)

// wellFormed checks that a reader either named the file or gave pictures with a label each.
func wellFormed(t *testing.T, im Images, err error) {
	if err != nil {
		refused(t, err, "fuzzed")
		return
	}
	pixels := values(im.Pixels)
	if len(pixels) != im.Len()*im.Shape.Size() || max(len(im.Labels), len(im.Subjects)) != im.Len() || !(slices.Min(pixels) >= 0 && slices.Max(pixels) <= 1) {
		t.Errorf("malformed: %+v", im)
	}
}

func FuzzIDX(f *testing.F) {
	pictures, labels := idxFiles()
	f.Add(pictures, labels)
	f.Add(gzipped(pictures), gzipped(labels))
	f.Fuzz(func(t *testing.T, pictures, labels []byte) {
		im, err := readIDX(inMemory("fuzzed", pictures), inMemory("fuzzed", labels), Images{Classes: fashionClasses()}, ImageOptions{})
		wellFormed(t, im, err)
	})
}

func FuzzNORB(f *testing.F) {
	pictures, categories, info := norbFiles()
	f.Add(pictures, categories, info)
	f.Fuzz(func(t *testing.T, pictures, categories, info []byte) {
		im, err := readNORB(inMemory("fuzzed", pictures), inMemory("fuzzed", categories), inMemory("fuzzed", info), ImageOptions{Size: 3})
		wellFormed(t, im, err)
	})
}

func FuzzMAT(f *testing.F) {
	for _, name := range []string{"tfd.mat", "umist.mat", "umist-flat.mat"} {
		f.Add(fixture(name))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, find := range []faceFinder{tfdFaces, umistFaces} {
			im, err := readFaces(inMemory("fuzzed", content), ImageOptions{Size: 2}, find)
			wellFormed(t, im, err)
		}
	})
}

func FuzzTable(f *testing.F) {
	for _, content := range messyTables() {
		f.Add([]byte(content), "")
	}
	f.Add(fixture("fortran-f4.npy"), "1-2")
	f.Add(fixture("arrays.npz"), "X")
	for _, content := range []string{houses, "n,2019,2020\nx,$5,1%\nx,$6,2%\nMean,5,1\n", "\"a b\" c\n\"1\" T 2-\n\"2\" F 3\n", "a;b\nx;y\n"} {
		f.Add([]byte(content), "")
	}
	f.Fuzz(func(t *testing.T, content []byte, x string) {
		table, err := readTable(inMemory("fuzzed", content), TableOptions{})
		var s Selection
		if err == nil {
			s, err = table.Select(x, "")
		}
		if err != nil {
			if !strings.Contains(err.Error(), "fuzzed") {
				t.Errorf("the file is not named: %v", err)
			}
			return
		}
		equal(t, "every row is kept or counted", s.Pairs.Len()+s.Dropped, table.Values.RawMatrix().Rows)
		for _, v := range slices.Concat(values(s.Pairs.X), values(s.Pairs.Y)) {
			equal(t, "finite", math.IsNaN(v) || math.IsInf(v, 0), false)
		}
	})
}
