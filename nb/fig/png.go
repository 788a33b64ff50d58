package fig

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"maps"
	"slices"
)

// maxPaletteError is the mean squared error, in levels, up to which a palette stands in for the
// true colours. Plots and grey pictures pass; colour photographs do not.
const maxPaletteError = 3

// PNG draws the figure and encodes it, with a palette where the eye cannot tell: that makes a saved
// notebook less than half the size.
func PNG(f Figure) ([]byte, error) {
	picture, err := f.Image()
	if err != nil {
		return nil, err
	}
	if small, ok := paletted(picture); ok {
		picture = small
	}
	var out bytes.Buffer
	err = png.Encode(&out, picture)
	return out.Bytes(), err
}

func paletted(picture image.Image) (*image.Paletted, bool) {
	full := image.NewRGBA(picture.Bounds())
	draw.Draw(full, full.Rect, picture, full.Rect.Min, draw.Src)
	pixel := func(i int) color.RGBA { p := full.Pix[4*i:]; return color.RGBA{p[0], p[1], p[2], p[3]} }
	total := len(full.Pix) / 4
	counts := map[color.RGBA]int{}
	for i := range total {
		counts[pixel(i)]++
	}
	palette := commonest(counts)
	index, squares := make(map[color.RGBA]uint8, len(counts)), 0
	for c, count := range counts {
		nearest := palette.Index(c)
		index[c] = uint8(nearest)
		if squares += count * distance(c, palette[nearest].(color.RGBA)); squares > 3*maxPaletteError*total {
			return nil, false
		}
	}
	out := image.NewPaletted(full.Rect, palette)
	for i := range total {
		out.Pix[i] = index[pixel(i)]
	}
	return out, true
}

// commonest picks up to 256 colours by frequency, passing over near twins when there are more.
func commonest(counts map[color.RGBA]int) (palette color.Palette) {
	order := func(c color.RGBA) int { return int(c.R)<<24 | int(c.G)<<16 | int(c.B)<<8 | int(c.A) }
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int {
		return cmp.Or(counts[b]-counts[a], order(a)-order(b))
	})
	if counts[missingColour] > 0 { // One pixel of it matters.
		colours = slices.Insert(slices.DeleteFunc(colours, func(c color.RGBA) bool { return c == missingColour }), 0, missingColour)
	}
	for _, c := range colours {
		twin := func(other color.Color) bool { return distance(c, other.(color.RGBA)) < 40 }
		if len(palette) < 256 && (len(colours) <= 256 || !slices.ContainsFunc(palette, twin)) {
			palette = append(palette, c)
		}
	}
	return palette
}

func distance(a, b color.RGBA) int {
	square := func(x, y uint8) int { return (int(x) - int(y)) * (int(x) - int(y)) }
	return square(a.R, b.R) + square(a.G, b.G) + square(a.B, b.B) + square(a.A, b.A)
}
