package data

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/formats/picture"
	"github.com/manymodes/manymodes/learn"
)

const (
	defaultSide     = 48 // the SFNN paper's
	maxSide         = 2048
	maxPictureBytes = 256 << 20
	maxPhotos       = 100
	maxPhotoSide    = 640
)

// ImageOptions say how a reader prepares its pictures.
type ImageOptions struct {
	Size   int  // the side of the square pictures; 48 if zero, unless the reader says otherwise
	Colour bool // three channels rather than one
	Limit  int  // keep at most this many pictures, a fixed random choice; all if zero
}

// plan chooses among n pictures, and returns the shape that they will have.
func (o ImageOptions) plan(n, side int) (chosen []int, shape learn.Shape, err error) {
	if o.Size < 0 || o.Size > maxSide || o.Limit < 0 {
		return nil, shape, fmt.Errorf("data: Size is %d and Limit is %d; neither may be negative, and Size is at most %d", o.Size, o.Limit, maxSide)
	}
	side = orDefault(o.Size, side)
	shape = learn.Shape{Height: side, Width: side, Channels: 1}
	if o.Colour {
		shape.Channels = 3
	}
	count := min(orDefault(o.Limit, n), n)
	if err := checkValues(count, shape.Size()); err != nil {
		return nil, shape, fmt.Errorf("data: %w, with Limit or Size", err)
	}
	// Random rather than evenly spaced, since NORB's labels repeat with a period of five.
	chosen = newRandom(0, streamShuffle).Perm(n)[:count]
	slices.Sort(chosen)
	return chosen, shape, nil
}

// ReadImages reads every picture in a folder or a zip archive, and in the folders below it. Each is
// cropped to its middle square and resized. If they lie in several folders, those are the Classes.
//
// It reads PNG, JPEG, GIF, BMP, TIFF, PGM and PPM, turns a picture as its orientation tag says, and
// lays transparent parts on white. It passes over other kinds of file; a bad picture is an error.
func ReadImages(folder string, options ImageOptions) (Images, error) {
	s, err := openSource(folder)
	if err != nil {
		return Images{}, err
	}
	defer s.close()
	files := s.pick(isPicture)
	if len(files) == 0 {
		return Images{}, s.lacks("pictures")
	}
	folders := make([]string, len(files))
	for i, f := range files {
		folders[i] = path.Dir(f.name)
	}
	set := pictureSet{Images: Images{Name: s.title()}, files: files}
	if labels, classes := number(folders); len(classes) > 1 {
		set.Labels, set.Classes = labels, withoutCommonFolder(classes)
	}
	return set.read(options)
}

// ReadPhotos reads the pictures that ReadImages would, but whole, grey and as linear intensities,
// to cut patches from. It takes at most 100, evenly spaced in name order, and shrinks them to at
// most 640 pixels a side. Every fourth is held out; of a single picture, the bottom quarter is.
func ReadPhotos(folder string) (train, test Photos, err error) {
	s, err := openSource(folder)
	if err != nil {
		return train, test, err
	}
	defer s.close()
	files := spread(s.pick(isPicture), maxPhotos)
	if len(files) == 0 {
		return train, test, s.lacks("pictures")
	}
	all := Photos{Name: s.title(), Titles: make([]string, len(files)), Pictures: make([]*mat.Dense, len(files))}
	err = inParallel(len(files), func(i int) error {
		p, err := decode(files[i], 1)
		if err != nil {
			return err
		}
		scale := min(1, maxPhotoSide/float64(max(p.Width, p.Height)))
		width, height := max(1, int(math.Round(scale*float64(p.Width)))), max(1, int(math.Round(scale*float64(p.Height))))
		all.Titles[i] = files[i].name
		all.Pictures[i] = mapped(mat.NewDense(height, width, p.Resize(p.Whole(), width, height)), toLinear)
		return nil
	})
	if err != nil {
		return train, test, err
	}
	if len(files) == 1 {
		whole := all.Pictures[0]
		height, width := whole.Dims()
		if height < 4 {
			return train, test, files[0].fail(fmt.Errorf("%d lines are too few to hold any out; add pictures", height))
		}
		cut := height - height/4
		all.Pictures[0] = mat.DenseCopyOf(whole.Slice(cut, height, 0, width))
		all.add(all.Titles[0], mat.DenseCopyOf(whole.Slice(0, cut, 0, width)))
	}
	train, test = all.holdOut()
	return train, test, nil
}

// isPicture also accepts formats that we cannot read, so that they are named and not silently lost.
func isPicture(f file) bool {
	switch f.ext() {
	case ".png", ".jpg", ".jpeg", ".jfif", ".gif", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm",
		".webp", ".heic", ".heif", ".avif":
		return true
	}
	return false
}

// A pictureSet is a set whose labels are known and whose files are not yet read.
type pictureSet struct {
	Images
	files, masks []file
	crop         func(*picture.Picture) picture.Box // the middle square if nil
}

func (set pictureSet) read(options ImageOptions) (Images, error) {
	chosen, shape, err := options.plan(len(set.files), defaultSide)
	if err != nil {
		return Images{}, err
	}
	if set.crop == nil {
		set.crop = (*picture.Picture).Square
	}
	im := set.blank(chosen, shape)
	if set.masks != nil {
		im.Masks = mat.NewDense(len(chosen), im.MaskShape().Size(), nil)
	}
	err = inParallel(len(chosen), func(i int) error {
		p, err := decode(set.files[chosen[i]], shape.Channels)
		if err != nil {
			return err
		}
		box := set.crop(p)
		im.Pixels.SetRow(i, p.Resize(box, shape.Width, shape.Height))
		if set.masks == nil {
			return nil
		}
		return readMask(set.masks[chosen[i]], p, box, shape, im.Masks.RawRowView(i))
	})
	if err != nil {
		return Images{}, err
	}
	return im, nil
}

// blank returns the chosen pictures' labels, with black pixels of the given shape.
func (im Images) blank(chosen []int, shape learn.Shape) Images {
	im = im.Rows(chosen...)
	im.Shape, im.Pixels = shape, mat.NewDense(len(chosen), shape.Size(), nil)
	return im
}

// readMask cuts at half of the mask's own largest value, so masks of 0 and 1 read like 0 and 255.
func readMask(f file, of *picture.Picture, box picture.Box, shape learn.Shape, into []float64) error {
	mask, err := decode(f, 1)
	if err != nil {
		return err
	}
	if mask.Width != of.Width || mask.Height != of.Height {
		return f.fail(fmt.Errorf("the mask is %d×%d, but its picture is %d×%d", mask.Width, mask.Height, of.Width, of.Height))
	}
	level := slices.Max(mask.Values) / 2
	for i, v := range mask.Values {
		mask.Values[i] = float32(indicator(v > level))
	}
	for i, v := range mask.Resize(box, shape.Width, shape.Height) {
		into[i] = indicator(v >= 0.5)
	}
	return nil
}

func decode(f file, channels int) (*picture.Picture, error) {
	content, err := f.bytes(maxPictureBytes)
	if err != nil {
		return nil, f.fail(err)
	}
	p, err := picture.Decode(content, channels)
	if err != nil {
		return nil, f.fail(err)
	}
	return p, nil
}

// inParallel calls do(0) to do(n−1) until one fails, on few enough cores to bound the memory.
func inParallel(n int, do func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// number gives each name its place among the different names, with "s2" before "s10".
func number(names []string) (places []int, sorted []string) {
	place := map[string]int{}
	for _, name := range names {
		place[name] = 0
	}
	sorted = slices.SortedFunc(maps.Keys(place), func(a, b string) int {
		stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
		return cmp.Or(strings.Compare(stemA, stemB), len(a)-len(b), strings.Compare(a, b))
	})
	for i, name := range sorted {
		place[name] = i
	}
	for _, name := range names {
		places = append(places, place[name])
	}
	return places, sorted
}

func withoutCommonFolder(folders []string) []string {
	for {
		top, _, _ := strings.Cut(folders[0], "/")
		if slices.ContainsFunc(folders, func(f string) bool { return !strings.HasPrefix(f, top+"/") }) {
			return folders
		}
		for i := range folders {
			folders[i] = folders[i][len(top)+1:]
		}
	}
}
