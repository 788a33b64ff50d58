package fig

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	imagedraw "image/draw"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

type format string

const (
	onScreen format = "" // as PNG, but a figure sized in inches is enlarged
	asPNG    format = ".png"
	asSVG    format = ".svg"
	asPDF    format = ".pdf"
)

// A scene is a figure laid out, ready to be drawn at any resolution.
type scene struct {
	size image.Point
	draw func(c draw.Canvas) // on a canvas of that size
	// at gives the data under a point of the scene, counted from its top left; it may be nil.
	at func(px, py float64) (x, y float64, ok bool)
	// rows has the parts that a page may lay out apart.
	rows [][]Panel
}

func sceneOf(f Figure, to format) (scene, error) {
	switch f := f.(type) {
	case nil:
		return scene{}, errors.New("the figure is nil")
	case *Plot:
		return f.scene(to)
	case *Sheet:
		return f.scene(to)
	case *Grid:
		return f.scene(to)
	case panels:
		return f.scene(to)
	case described:
		s, err := sceneOf(f.Figure, to)
		if err == nil {
			s.rows[0][0].Alt = sentence(f.text) + s.rows[0][0].Alt
		}
		return s, err
	}
	picture, err := f.Image()
	if err != nil {
		return scene{}, err
	}
	size := picture.Bounds().Size()
	return scene{size: size, draw: func(c draw.Canvas) { drawPixels(c, c.Rectangle, picture) },
		rows: onePanel(size, fmt.Sprintf("A picture of %d by %d pixels.", size.X, size.Y))}, nil
}

// part returns the part of c whose top left corner is that far from c's own.
func part(c draw.Canvas, corner, size image.Point) draw.Canvas {
	left, top := c.Min.X+vg.Length(corner.X), c.Max.Y-vg.Length(corner.Y)
	c.Rectangle = vg.Rectangle{Min: vg.Point{X: left, Y: top - vg.Length(size.Y)}, Max: vg.Point{X: left + vg.Length(size.X), Y: top}}
	return c
}

func bounds(size image.Point) vg.Rectangle {
	return vg.Rectangle{Max: vg.Point{X: vg.Length(size.X), Y: vg.Length(size.Y)}}
}

// drawOn turns into an error the panic with which gonum's plotters meet values that they cannot draw.
func (s scene) drawOn(canvas vg.Canvas, to format, dpi int) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the figure cannot be drawn: %v", cause)
		}
	}()
	s.draw(draw.Canvas{Canvas: surface{canvas, to, float64(dpi) / dotsPerInch, 1}, Rectangle: bounds(s.size)})
	return nil
}

func (s scene) raster(dpi int) (image.Image, error) {
	size := bounds(image.Pt(max(s.size.X, 1), max(s.size.Y, 1))).Max
	canvas := vgimg.NewWith(vgimg.UseWH(size.X, size.Y), vgimg.UseDPI(dpi), vgimg.UseBackgroundColor(color.White))
	if err := s.drawOn(canvas, asPNG, dpi); err != nil {
		return nil, err
	}
	return canvas.Image(), nil
}

func imageOf(f Figure) (image.Image, error) {
	s, err := sceneOf(f, onScreen)
	if err != nil {
		return nil, err
	}
	return s.raster(dotsPerInch)
}

// drawPixels fills a rectangle with a picture whose pixels stay square and sharp.
func drawPixels(c draw.Canvas, where vg.Rectangle, picture image.Image) {
	s, from := surfaceOf(c), picture.Bounds()
	if from.Empty() {
		return
	}
	if canvas, ok := s.Canvas.(*vgimg.Canvas); ok {
		pixel := func(l vg.Length) int { return int(math.Round(float64(l) * s.scale)) }
		height := canvas.Image().Bounds().Dy()
		to := image.Rect(pixel(where.Min.X), height-pixel(where.Max.Y), pixel(where.Max.X), height-pixel(where.Min.Y))
		imagedraw.Draw(canvas.Image(), to, resized(picture, to.Size()), image.Point{}, imagedraw.Over)
		return
	}
	// Viewers blur a small picture when they enlarge it.
	factor := max(1, int(math.Round(float64(where.Size().X)*s.scale/float64(from.Dx()))))
	large := resized(picture, from.Size().Mul(factor))
	if s.format == asPDF { // gonum draws a PDF's pictures upside down.
		rows := slices.Collect(slices.Chunk(large.Pix, large.Stride))
		slices.Reverse(rows)
		large = &image.RGBA{Pix: slices.Concat(rows...), Stride: large.Stride, Rect: large.Rect}
	}
	c.DrawImage(where, large)
}

// resized takes the nearest pixel. Package x/image/draw would too, but adds to the link of every cell.
func resized(picture image.Image, size image.Point) *image.RGBA {
	from := picture.Bounds().Size()
	source := image.NewRGBA(image.Rectangle{Max: from})
	if imagedraw.Draw(source, source.Rect, picture, picture.Bounds().Min, imagedraw.Src); size == from {
		return source
	}
	out := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			out.SetRGBA(x, y, source.RGBAAt((2*x+1)*from.X/(2*size.X), (2*y+1)*from.Y/(2*size.Y)))
		}
	}
	return out
}

// At returns the data coordinates under the point (px, py) of f's Image, in pixels from its top
// left corner. ok is false outside the axes of every plot.
func At(f Figure, px, py float64) (x, y float64, ok bool) {
	s, err := sceneOf(f, onScreen)
	if err != nil || s.at == nil {
		return 0, 0, false
	}
	return s.at(px, py)
}
