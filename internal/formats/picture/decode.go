package picture

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // formats register themselves
	_ "image/jpeg"
	_ "image/png"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bep/imagemeta"
	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"
)

const (
	// MaxPixels is the size of the largest picture that Decode accepts.
	MaxPixels = 1 << 26
	// Deflate expands at most 1,032 times, and a byte holds at most eight pixels.
	maxPixelsPerByte = 8 * 1032
)

// Decode reads a PNG, JPEG, GIF, BMP, TIFF, PGM or PPM file as grey (1 channel) or colour (3). It
// turns the picture as its orientation tag says, and lays transparent parts on white.
func Decode(content []byte, channels int) (*Picture, error) {
	if isNetpbm(content) {
		p, err := decodeNetpbm(content)
		if err != nil {
			return nil, err
		}
		return p.As(channels), nil
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(content))
	tags := readTags(content, format)
	if unread := checkTIFF(tags); format == "tiff" && unread != nil {
		return nil, unread
	}
	if err != nil {
		return nil, explain(content, err)
	}
	if err := checkSize(config.Width, config.Height); err != nil {
		return nil, err
	}
	if config.Width*config.Height/maxPixelsPerByte > len(content) {
		return nil, io.ErrUnexpectedEOF
	}
	decoded, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return nil, explain(content, err)
	}
	if err := checkSize(decoded.Bounds().Dx(), decoded.Bounds().Dy()); err != nil {
		return nil, err
	}
	return convert(decoded, channels).upright(tags["Orientation"]), nil
}

func checkSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("its size is %d×%d pixels", width, height)
	}
	if width > MaxPixels/height {
		return fmt.Errorf("its %d×%d pixels pass the limit of %d million; shrink it", width, height, MaxPixels/1_000_000)
	}
	return nil
}

func convert(decoded image.Image, channels int) *Picture {
	bounds := decoded.Bounds()
	p := New(bounds.Dx(), bounds.Dy(), channels)
	at := func(x, y int) (r, g, b, a uint32) { return decoded.At(x, y).RGBA() }
	if direct, ok := decoded.(image.RGBA64Image); ok { // allocates nothing for a pixel
		at = func(x, y int) (r, g, b, a uint32) { return direct.RGBA64At(x, y).RGBA() }
	}
	for y := range p.Height {
		for x := range p.Width {
			r, g, b, a := at(bounds.Min.X+x, bounds.Min.Y+y)
			onWhite := func(v uint32) float32 { return float32(min(v+0xffff-a, 0xffff)) / 0xffff }
			p.set(y*p.Width+x, onWhite(r), onWhite(g), onWhite(b))
		}
	}
	return p
}

// readTags returns the first number in each tag of a TIFF's first page, or of another picture's EXIF.
// Like a viewer, it overlooks damaged metadata.
func readTags(content []byte, format string) map[string]int {
	kind, ok := map[string]imagemeta.ImageFormat{"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF}[format]
	if !ok {
		return nil
	}
	tags := map[string]int{}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: kind, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(info imagemeta.TagInfo) bool {
			return info.Namespace == "IFD0" && slices.Contains(wantedTags, info.Tag)
		},
		HandleTag: func(info imagemeta.TagInfo) error {
			first, _, _ := strings.Cut(strings.TrimPrefix(fmt.Sprint(info.Value), "["), " ") // It may be a list.
			tags[info.Tag], _ = strconv.Atoi(first)
			return nil
		},
	})
	return tags
}

var wantedTags = []string{"Orientation", "BitsPerSample", "Compression", "PhotometricInterpretation", "SamplesPerPixel", "PlanarConfiguration", "SampleFormat"}
