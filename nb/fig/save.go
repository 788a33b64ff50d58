package fig

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

const maxSavedPixels = 100_000_000

// SaveOptions say how a figure is saved.
type SaveOptions struct {
	// DPI is the resolution of a PNG, and of the heat maps and pictures in a PDF or SVG; 300 if zero.
	// A figure's size is taken as points, 72 to the inch, so a PNG at 72 is the one on screen,
	// unless the size is in inches.
	DPI int
	// Width, in inches, enlarges or reduces the whole figure, text and all. It suits a grid of pictures.
	// A plot keeps its font size if it is given its size by Inches.
	Width float64
}

// Save writes a figure as PDF, SVG or PNG, by the path's extension, and makes its folder. The file
// appears whole or not at all.
func Save(path string, f Figure, options SaveOptions) error {
	content, err := encode(f, format(strings.ToLower(filepath.Ext(path))), options)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(filepath.Dir(path)))
		watch.File(path)
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

func encode(f Figure, to format, options SaveOptions) ([]byte, error) {
	if to != asPNG && to != asSVG && to != asPDF {
		return nil, fmt.Errorf("the extension is %q: end the name in .pdf, .svg or .png", to)
	}
	s, err := sceneOf(f, to)
	if err != nil {
		return nil, err
	}
	if options.Width != 0 {
		var paper page
		if err := paper.setInches(options.Width, 0); err != nil {
			return nil, fmt.Errorf("the Width is %v inches: keep it from 0.5 to 50", options.Width)
		}
		height := math.Ceil(float64(s.size.Y*paper.points.X) / float64(s.size.X))
		s = s.zoomed(image.Pt(paper.points.X, int(height)))
	}
	dpi := cmp.Or(options.DPI, 300)
	if most := int(dotsPerInch * math.Sqrt(maxSavedPixels/float64(max(s.size.X*s.size.Y, 1)))); dpi < 10 || dpi > most {
		return nil, fmt.Errorf("DPI is %d: keep it from 10 to %d, at which this figure has 100 million pixels", dpi, most)
	}
	switch to {
	case asSVG:
		return s.svg(dpi, AltText(f))
	case asPDF:
		return s.vector(vgpdf.New(vg.Length(s.size.X), vg.Length(s.size.Y)), asPDF, dpi)
	}
	return s.png(dpi)
}

func (s scene) vector(canvas vg.CanvasWriterTo, to format, dpi int) ([]byte, error) {
	var out bytes.Buffer
	err := s.drawOn(canvas, to, dpi)
	if err == nil {
		_, err = canvas.WriteTo(&out)
	}
	return out.Bytes(), err
}

func (s scene) svg(dpi int, alt string) ([]byte, error) {
	whole := bounds(s.size)
	canvas := vgsvg.NewWith(vgsvg.UseWH(whole.Max.X, whole.Max.Y), vgsvg.EmbedFonts(true))
	canvas.SetColor(color.White)
	canvas.Fill(whole.Path())
	content, err := s.vector(canvas, asSVG, dpi)
	// Editors ignore an embedded font. Arial has the same widths as Liberation Sans.
	file := strings.ReplaceAll(string(content), `style="font-family:Liberation Sans;`, `style="font-family:Liberation Sans,Arial,Helvetica,sans-serif;`)
	if alt != "" {
		var title strings.Builder
		_ = xml.EscapeText(&title, []byte(alt)) // A Builder takes every write.
		file = strings.Replace(file, "xlink\">\n", "xlink\" role=\"img\">\n<title>"+title.String()+"</title>\n", 1)
	}
	return []byte(file), err
}

// png records the resolution in a pHYs chunk, so that a document shows the figure at its true size.
func (s scene) png(dpi int) ([]byte, error) {
	picture, err := s.raster(dpi)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := png.Encode(&out, picture); err != nil {
		return nil, err
	}
	const headerBytes, inMetres = 33, 1
	word, dotsPerMetre := binary.BigEndian.AppendUint32, uint32(math.Round(float64(dpi)/0.0254))
	chunk := append(word(word([]byte("pHYs"), dotsPerMetre), dotsPerMetre), inMetres)
	return slices.Concat(out.Bytes()[:headerBytes], word(nil, uint32(len(chunk)-4)), word(chunk, crc32.ChecksumIEEE(chunk)), out.Bytes()[headerBytes:]), nil
}
