package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
)

// ImageOptions say how a reader prepares its pictures.
type ImageOptions struct {
	Size   int  // the side of the square pictures; 48 if zero, unless the reader says otherwise
	Colour bool // three channels rather than one
	Limit  int  // keep at most this many pictures, a fixed random choice; all if zero
}

// plan chooses among n cases, each of one picture from each camera, one above another. It returns
// them with their labels, and with black pixels.
func (o ImageOptions) plan(set Images, n, side, cameras int) (blank Images, chosen []int, err error) {
	if o.Size < 0 || o.Size > maxSide || o.Limit < 0 {
		return blank, nil, fmt.Errorf("the Size is %d and the Limit is %d; neither may be negative, and Size is at most %d", o.Size, o.Limit, maxSide)
	}
	side = cmp.Or(o.Size, side)
	shape := learn.Shape{Height: cameras * side, Width: side, Channels: 1}
	if o.Colour {
		shape.Channels = 3
	}
	count := min(cmp.Or(o.Limit, n), n)
	if err := checkValues(count, shape.Size()); err != nil {
		return blank, nil, fmt.Errorf("%w, with Limit or Size", err)
	}
	// Random rather than evenly spaced, since NORB's labels repeat with a period of five.
	chosen = newRandom(0, streamShuffle).Perm(n)[:count]
	slices.Sort(chosen)
	blank = set.Rows(chosen...)
	blank.Shape, blank.Pixels = shape, mat.NewDense(count, shape.Size(), nil)
	return blank, chosen, nil
}

// ReadImages reads every picture in a folder or a zip archive, and in the folders below it. Each is
// cropped to its middle square and resized. If they lie in several folders, those are the Classes.
//
// It reads PNG, JPEG, GIF, BMP, TIFF, PGM and PPM, turns a picture as its orientation tag says, and
// lays transparent parts on white. It passes over other kinds of file; a bad picture is an error.
func ReadImages(folder string, options ImageOptions) (Images, error) {
	s := openSource(folder)
	defer s.close()
	set := pictureSet{Images: Images{Name: s.title()}, files: s.pick(isPicture)}
	folders := make([]string, len(set.files))
	for i, f := range set.files {
		folders[i] = path.Dir(f.name)
	}
	if labels, classes := number(folders); len(classes) > 1 {
		set.Labels, set.Classes = labels, withoutCommonFolder(classes)
	}
	return s.read(set, "pictures", options)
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

// read reads the pictures that the options choose; what describes them, in case there are none.
func (s *source) read(set pictureSet, what string, options ImageOptions) (Images, error) {
	if len(set.files) == 0 {
		return Images{}, s.lacks(what)
	}
	if i := slices.IndexFunc(set.masks, func(mask file) bool { return mask.open == nil }); i >= 0 {
		return Images{}, set.files[i].fail(errors.New("it has no mask; put the set's masks beside its pictures"))
	}
	im, chosen, err := options.plan(set.Images, len(set.files), defaultSide, 1)
	if err != nil {
		return Images{}, fmt.Errorf("data: %w", err)
	}
	if set.crop == nil {
		set.crop = (*picture.Picture).Square
	}
	if set.masks != nil {
		im.Masks = mat.NewDense(len(chosen), im.MaskShape().Size(), nil)
	}
	return im, inParallel(len(chosen), func(i int) error {
		p, err := decode(set.files[chosen[i]], im.Shape.Channels)
		if err != nil {
			return err
		}
		box := set.crop(p)
		im.Pixels.SetRow(i, p.Resize(box, im.Shape.Width, im.Shape.Height))
		if set.masks == nil {
			return nil
		}
		return readMask(set.masks[chosen[i]], p, box, im.Shape, im.Masks.RawRowView(i))
	})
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
	return load(f, maxPictureBytes, func(content []byte) (*picture.Picture, error) { return picture.Decode(content, channels) })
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
	sorted = slices.Compact(slices.SortedFunc(slices.Values(names), func(a, b string) int {
		stemA, stemB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
		return cmp.Or(strings.Compare(stemA, stemB), len(a)-len(b), strings.Compare(a, b))
	}))
	return placesIn(sorted, names), sorted
}

// placesIn returns the place of each item in a list that has them all.
func placesIn[T comparable](list, items []T) (places []int) {
	place := map[T]int{}
	for i, item := range list {
		place[item] = i
	}
	for _, item := range items {
		places = append(places, place[item])
	}
	return places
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
