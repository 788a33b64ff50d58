package data

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"testing"
)

func TestAbsentSetsMatchErrNotExist(t *testing.T) {
	var o ImageOptions
	last := func(_, _ any, err error) error { return err }
	second := func(_ Images, err error) error { return err }
	litter := tree{"eth80/.DS_Store": nil, "smallnorb/smallnorb-training-cat.mat": nil}.write(t)
	for _, dir := range []string{"", litter} {
		for i, err := range []error{
			last(VanHateren(dir)), last(NORB(dir, o)), last(MNIST(dir, o)), last(FashionMNIST(dir, o)),
			second(CMUFaces(dir, CMUOptions{})), second(LondonFaces(dir, o)), second(ETH80(dir, o)), second(Horses(dir, o)),
			second(TFD(dir, o)), second(UMIST(dir, o)), second(ALOI(dir, o)),
		} {
			equal(t, fmt.Sprintf("reader %d: %v", i, err), errors.Is(err, fs.ErrNotExist), true)
		}
	}
	refused(t, second(ALOI(tree{"aloi/aloi_red4.tar": nil}.write(t), o)), "unpack")
}

func TestVanHateren(t *testing.T) {
	content := make([]byte, vanHaterenBytes)
	content[2*vanHaterenWidth], content[3] = 1, 64 // 256 in row 1, and 64 in column 1
	files := tree{"vanhateren/imk1.iml": content, "vanhateren/imk2.IML": content, "vanhateren/imk1.imc": nil}
	train, test, err := VanHateren(files.write(t))
	must(0, err)
	equal(t, "split", [][]string{train.Titles, test.Titles}, [][]string{{"imk2.IML"}, {"imk1.iml"}})
	equal(t, "values", []float64{test.Pictures[0].At(1, 0), test.Pictures[0].At(0, 1)}, []float64{1, 0.25})
	_, _, err = VanHateren(tree{"vanhateren/imk1.iml": content[:100]}.write(t))
	refused(t, err, "imk1.iml", "100 bytes", "3145728")
}

func TestFoldersAndZipsReadAlike(t *testing.T) {
	pictures := tree{
		"pets/cat/a.PNG": greyPNG(3, 9, 10, 9), "pets/dog/b.pgm": greyPGM(1, 20), "pets/notes.txt": nil,
		"pets/.DS_Store": nil, "pets/cat/._a.png": nil, "__MACOSX/pets/a.png": nil, "pets/Thumbs.db": nil,
	}
	both := maps.Clone(pictures)
	both["pets.zip"] = pictures.zipped()
	archive := filepath.Join(tree{"pets.zip": pictures.zipped()}.write(t), "pets.zip")
	for _, folder := range []string{pictures.write(t), both.write(t), archive} {
		im := must(ReadImages(folder, ImageOptions{Size: 1, Colour: true}))
		levels(t, "pixels", values(im.Pixels), 10, 10, 10, 20, 20, 20)
		equal(t, "labels", []any{im.Labels, im.Classes, im.Name}, []any{[]int{0, 1}, []string{"cat", "dog"}, filepath.Base(folder)})
	}
	equal(t, "limit", len(must(ReadImages(archive, ImageOptions{Limit: 1})).Labels), 1)
}

func TestBadPicturesAreNamed(t *testing.T) {
	archive := tree{"x.pgm": greyPGM(4, 'a', 'b', 'c', 'd')}.zipped()
	for name, c := range map[string]struct {
		content []byte
		cause   string
	}{
		"cut.png":     {greyPNG(1, 1)[:50], ""},
		"empty.jpg":   {nil, "not a PNG"},
		"phone.heic":  {[]byte("....ftypheic"), "convert"},
		"huge.pgm":    {[]byte("P5 2147483648 2147483648 255 "), "limit"},
		"cut.zip":     {archive[:40], "again"},
		"flipped.zip": {bytes.Replace(archive, []byte("abcd"), []byte("abce"), 1), "checksum"},
	} {
		_, err := ReadImages(tree{"good.png": greyPNG(1, 1), name: c.content}.write(t), ImageOptions{})
		refused(t, err, name, c.cause)
	}
	_, err := ReadImages(tree{"good.png": greyPNG(1, 1)}.write(t), ImageOptions{Size: -1})
	refused(t, err, "Size")
}

func TestReadPhotos(t *testing.T) {
	train, test, err := ReadPhotos(tree{"wide.pgm": greyPGM(1280, bytes.Repeat([]byte{128}, 1280*16)...)}.write(t))
	must(0, err)
	kept, held := train.Pictures[0].RawMatrix(), test.Pictures[0].RawMatrix()
	equal(t, "one picture is shrunk and cut", []int{kept.Rows, kept.Cols, held.Rows, held.Cols}, []int{6, 640, 2, 640})
	near(t, "linear light", train.Pictures[0].At(0, 0), 0.21586, 1e-5)
}

func TestFaceSets(t *testing.T) {
	o := ImageOptions{Size: 1}
	dir := tree{
		"cmu_faces/faces.zip": tree{
			"faces/al/al_up_sad_open.pgm": greyPGM(1, 1), "faces/al/al_up_sad_open_2.pgm": nil, "faces/al/al_up_happy_open.bad": nil,
			"faces/bo/bo_straight_angry_sunglasses.pgm": greyPGM(1, 2), "faces/bo/bo_straight_happy_open.pgm": greyPGM(1, 3),
		}.zipped(),
		"london_faces/neutral_front/012_03.jpg": greyPNG(1, 4), "london_faces/neutral_front/012_03.tem": nil,
		"london_faces/smiling_left_profile/003_06.jpg": greyPNG(1, 5),
	}.write(t)
	cmu := must(CMUFaces(dir, CMUOptions{ImageOptions: o}))
	equal(t, "CMU", [][]int{cmu.Subjects, cmu.Labels, cmu.Views}, [][]int{{0, 1, 1}, {3, 0, 1}, {3, 1, 1}})
	levels(t, "CMU, chosen", values(must(CMUFaces(dir, CMUOptions{o, true, true})).Pixels), 3)
	london := must(LondonFaces(dir, o))
	equal(t, "London", [][]int{london.Subjects, london.Labels, london.Views}, [][]int{{1, 0}, {0, 1}, {2, 0}})
}

func TestObjectSetsAndTheirMasks(t *testing.T) {
	o, photo, mask := ImageOptions{Size: 2}, greyPNG(2, 1, 2, 3, 4), []float64{0, 1, 1, 0}
	ones, full := greyPNG(2, 0, 1, 1, 0), greyPNG(2, 0, 255, 255, 0)
	files := tree{
		"eth80/cow10/cow10-000-000.png": photo, "eth80/cow10/maps/cow10-000-000-map.png": full,
		"eth80/cow2/cow2-022-090.png": photo, "eth80/cow2/maps/cow2-022-090-map.png": ones,
		"weizmann_horses/db/horse/horse001.png": photo, "weizmann_horses/db/mask/horse001.png": ones,
		"weizmann_horses/db/horse/horse002.png": photo, "weizmann_horses/db/mask/horse002.png": full,
		"aloi/png4/10/10_r5.png": photo, "aloi/mask4/10/10_r5.png": ones,
		"aloi/png4/9/9_l3c2.png": photo, "aloi/mask4/9/9_c2.png": full,
	}
	dir := files.write(t)
	for _, im := range []Images{must(ETH80(dir, o)), must(Horses(dir, o)), must(ALOI(dir, o))} {
		levels(t, im.Name, values(im.Pixels), 1, 2, 3, 4, 1, 2, 3, 4)
		equal(t, im.Name+" masks", values(im.Masks), slices.Concat(mask, mask))
		if im.Subjects != nil {
			equal(t, im.Name+" subjects", im.Subjects, []int{1, 0})
		}
	}
	delete(files, "aloi/mask4/9/9_c2.png")
	files["weizmann_horses/db/mask/horse002.png"] = greyPNG(1, 1)
	dir = files.write(t)
	_, err := ALOI(dir, o)
	refused(t, err, "9_l3c2.png", "no mask")
	_, err = Horses(dir, o)
	refused(t, err, "horse002.png", "1×1")
}

func TestMATFiles(t *testing.T) {
	o := ImageOptions{Size: 3}
	tfd := must(TFD(tree{"tfd/TFD_48x48.mat": fixture("tfd.mat")}.write(t), o))
	equal(t, "TFD", [][]int{tfd.Labels, tfd.Subjects}, [][]int{{3, 6, 0}, {1, 0, 1}})
	levels(t, "TFD", tfd.Pixels.RawRowView(1), 20, 21, 22, 23, 24, 25, 26, 27, 28)
	for _, name := range []string{"umist.mat", "umist-flat.mat"} {
		im := must(UMIST(tree{"umist/" + name: fixture(name)}.write(t), o))
		equal(t, name, [][]int{im.Subjects, im.Views}, [][]int{{0, 0, 0, 1}, {0, 1, 2, 0}})
		levels(t, name, values(im.Pixels)[24:30], 26, 27, 28, 30, 31, 32)
	}
	good := fixture("umist.mat")
	for cause, content := range map[string][]byte{
		"cut short": good[:200], "-v7": slices.Concat(good[:124], []byte("\x00\x02IM")), "facedat": fixture("tfd.mat"),
		"limit": slices.Concat(fixture("tfd.mat")[:160], words(binary.LittleEndian, 1<<31-1), fixture("tfd.mat")[164:]),
	} {
		_, err := UMIST(tree{"umist/bad.mat": content}.write(t), o)
		refused(t, err, "bad.mat", cause)
	}
}

func idxFiles() (pictures, labels []byte) {
	return append(words(binary.BigEndian, 2051, 2, 2, 2), 1, 2, 3, 4, 5, 6, 7, 8), append(words(binary.BigEndian, 2049, 2), 7, 3)
}

func TestIDX(t *testing.T) {
	pictures, labels := idxFiles()
	const first = "train-images-idx3-ubyte.gz"
	files := tree{
		"mnist/" + first: gzipped(pictures), "mnist/train-labels-idx1-ubyte.gz": gzipped(labels),
		"mnist/t10k-images.idx3-ubyte": pictures, "mnist/t10k-labels-idx1-ubyte": labels,
	}
	train, test, err := MNIST(files.write(t), ImageOptions{})
	must(0, err)
	levels(t, "pixels", values(train.Pixels), 1, 2, 3, 4, 5, 6, 7, 8)
	equal(t, "labels", train.Labels, []int{7, 3})
	equal(t, "gzipped or not", train, test)
	for _, c := range []struct {
		cause   string
		content []byte
	}{
		{"cut short", pictures[:20]}, {"cut short", gzipped(pictures[:20])}, {"cut short", nil},
		{"cut short", gzipped(pictures)[:len(gzipped(pictures))-3]}, {"cut short", gzipped(words(binary.BigEndian, 2051, 60000, 28, 28))},
		{"2147483648", words(binary.BigEndian, 2051, 1<<31, 28, 28)}, {"not an IDX", []byte("<html>")},
		{"longer", gzipped(append(slices.Clone(pictures), 0))}, {"list of pictures", labels},
	} {
		files["mnist/"+first] = c.content
		_, _, err = MNIST(files.write(t), ImageOptions{})
		refused(t, err, first, c.cause)
	}
}

func norbFiles() (pictures, categories, info []byte) {
	return append(words(binary.LittleEndian, 0x1E3D4C55, 4, 2, 2, 2, 2), 0, 2, 4, 6, 10, 10, 10, 10, 20, 20, 20, 20, 30, 30, 30, 30),
		words(binary.LittleEndian, 0x1E3D4C54, 1, 2, 1, 1, 0, 4),
		words(binary.LittleEndian, 0x1E3D4C54, 2, 2, 4, 1, 8, 6, 4, 4, 9, 0, 34, 5)
}

func TestNORB(t *testing.T) {
	pictures, categories, info := norbFiles()
	files := tree{}
	for _, part := range []string{"smallnorb/s-training-", "smallnorb/s-testing-"} {
		files[part+"dat.mat.gz"], files[part+"cat.mat"], files[part+"info.mat"] = gzipped(pictures), categories, info
	}
	train, _, err := NORB(files.write(t), ImageOptions{Size: 1})
	must(0, err)
	levels(t, "left above right", values(train.Pixels), 3, 10, 20, 30)
	equal(t, "labels", []any{train.Labels, train.Subjects, train.Shape.Height}, []any{[]int{0, 4}, []int{8, 49}, 2})
	for cause, content := range map[string][]byte{
		"cut short": pictures[:30], "2147483648": words(binary.LittleEndian, 0x1E3D4C55, 4, 1<<31, 2, 96, 96),
	} {
		files["smallnorb/s-testing-dat.mat.gz"] = content
		_, _, err = NORB(files.write(t), ImageOptions{})
		refused(t, err, "s-testing-dat.mat.gz", cause)
	}
	one := words(binary.LittleEndian, 0x1E3D4C54, 1, 1, 1, 1, 0)
	for cause, labels := range map[string][2][]byte{
		"for 1 labels": {one, one}, "describes 1 pictures": {categories, one}, "list of labels": {pictures, info}, "label 0 is 8": {info, info},
	} {
		_, err = readNORB(inMemory("dat", pictures), inMemory("cat", labels[0]), inMemory("info", labels[1]), ImageOptions{})
		refused(t, err, cause)
	}
	_, _, err = NORB(tree{"smallnorb/all.zip": []byte("PK")}.write(t), ImageOptions{})
	refused(t, err, "all.zip")
}
