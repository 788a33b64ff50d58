package data

import (
	"embed"
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/sparse"
	"github.com/manymodes/manymodes/learn"
)

// Each set has its own variable, so that a program links only those that it uses. The program in
// tools/derive writes the files; embedded/CREDITS.md gives their terms.
var (
	//go:embed embedded/photos
	photoFiles embed.FS
	//go:embed embedded/orl.pgm
	orlFile string
	//go:embed embedded/fashion-train.bin
	fashionTrainFile string
	//go:embed embedded/fashion-test.bin
	fashionTestFile string
	//go:embed embedded/mnist.bin
	mnistFile string
)

// Photographs returns eight built-in photographs from scikit-image's collection, all CC0 or in the
// public domain. As with VanHateren, every fourth in name order is held out: astronaut and coffee.
// The rest are brick, camera, chelsea, grass, gravel and rocket.
func Photographs() (train, test Photos) {
	linear := linearLevels()
	all := Photos{Name: "scikit-image photographs"}
	for _, title := range strings.Fields("astronaut brick camera chelsea coffee grass gravel rocket") {
		content, err := photoFiles.ReadFile("embedded/photos/" + title + ".pgm")
		if err != nil {
			panic(err)
		}
		all.add(title, embeddedPGM(string(content), func(v byte) float64 { return linear[v] }))
	}
	return all.holdOut()
}

// ORL returns the built-in ORL faces, by courtesy of AT&T Laboratories Cambridge: ten pictures of
// each of 40 subjects, in order of subject, cropped square and reduced to 48×48.
func ORL() Images {
	shape := learn.Shape{Height: 48, Width: 48, Channels: 1}
	values := embeddedPGM(orlFile, func(v byte) float64 { return float64(v) / 255 }).RawMatrix().Data
	im := Images{Name: "ORL faces", Shape: shape, Pixels: mat.NewDense(len(values)/shape.Size(), shape.Size(), values)}
	for i := range im.Len() {
		im.Subjects = append(im.Subjects, i/10)
	}
	return im
}

// EmbeddedFashion returns the built-in part of Zalando's Fashion-MNIST: its first 8,000 training
// and 2,000 test pictures, 28×28, in ten classes. FashionMNIST reads the whole set.
func EmbeddedFashion() (train, test Images) {
	set := Images{Name: "Fashion-MNIST subset", Classes: fashionClasses()}
	train, _ = unpackSparse(set, fashionTrainFile, 8000)
	test, _ = unpackSparse(set, fashionTestFile, 2000)
	return train, test
}

// EmbeddedMNIST returns 5,000 built-in digits of LeCun, Cortes and Burges's MNIST, 28×28: 4,000 to
// train on and 1,000 held out. The classes take turns, so any Head is balanced. The split is not
// MNIST's own, so scores cannot be compared with published ones. MNIST reads the whole set.
func EmbeddedMNIST() (train, test Images) {
	set := Images{Name: "MNIST subset", Classes: digitClasses()}
	train, rest := unpackSparse(set, mnistFile, 4000)
	test, _ = unpackSparse(set, rest, 1000)
	return train, test
}

// unpackSparse gives the set the first n pictures of the records.
func unpackSparse(set Images, records string, n int) (_ Images, rest string) {
	set.Shape = learn.Shape{Height: 28, Width: 28, Channels: 1}
	set.Pixels, set.Labels = mat.NewDense(n, set.Shape.Size(), nil), make([]int, n)
	for i := range n {
		set.Labels[i], records = sparse.Next(records, set.Pixels.RawRowView(i))
	}
	return set, records
}

func digitClasses() []string { return strings.Split("0123456789", "") }

func fashionClasses() []string {
	return []string{"T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"}
}

// embeddedPGM reads one of our own files. Damage to them is a fault of the build, so it panics.
func embeddedPGM(content string, level func(byte) float64) *mat.Dense {
	var width, height int
	if _, err := fmt.Sscanf(content, "P5\n%d %d\n", &width, &height); err != nil {
		panic(err)
	}
	content = content[len(content)-width*height:]
	return filled(height, width, func(i int) float64 { return level(content[i]) })
}
