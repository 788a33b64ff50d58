package fig

import (
	"strings"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// lettering is gonum's plain text, with the system's fonts for letters that the built-in one lacks.
type lettering struct{ text.Plain }

var letters = lettering{text.Plain{Fonts: font.DefaultCache}}

func (l lettering) Box(line string, f font.Font) (width, height, depth vg.Length) {
	width, height, depth = l.Plain.Box(line, f)
	if face := font.DefaultCache.Lookup(f, f.Size); !covers(face.Face, line) {
		_, width = outline(face, vg.Point{}, line)
	}
	return width, height, depth
}

func (l lettering) Draw(c vg.Canvas, label string, style text.Style, at vg.Point) {
	l.Plain.Draw(penCanvas{c, style.XAlign}, label, style, at)
}

// A penCanvas draws as outlines the text that gonum cannot set.
type penCanvas struct {
	vg.Canvas
	align text.XAlignment
}

func (c penCanvas) FillString(face font.Face, at vg.Point, line string) {
	format := surfaceOf(c.Canvas).format
	// gonum writes a PDF's text in a code page of 256 letters.
	mangled := format == asPDF && strings.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII })
	if !mangled && covers(face.Face, line) {
		c.Canvas.FillString(face, at, line)
		return
	}
	_, width := outline(face, at, line)
	if at.X += vg.Length(c.align) * (width - face.Width(line)); format == asSVG {
		c.Canvas.FillString(face, at, line) // The viewer finds a font, and joins the letters.
	} else if path, _ := outline(face, at, line); len(path) > 0 {
		c.Fill(path)
	}
}

// outline returns the shapes of a line's letters, and its width.
func outline(face font.Face, at vg.Point, line string) (path vg.Path, width vg.Length) {
	const em = 1000 // Shapes are loaded this large, since they are rounded.
	var buffer sfnt.Buffer
	length := func(v fixed.Int26_6) vg.Length { return vg.Length(v) / 64 / em * face.Font.Size }
	point := func(p fixed.Point26_6) vg.Point {
		return vg.Point{X: at.X + width + length(p.X), Y: at.Y - length(p.Y)}
	}
	for _, letter := range line {
		if isInvisible(letter) {
			continue
		}
		source := fontFor(face.Face, letter)
		if source == nil {
			source, letter = face.Face, '□'
		}
		glyph, _ := source.GlyphIndex(&buffer, letter)
		segments, _ := source.LoadGlyph(&buffer, glyph, fixed.I(em), nil)
		for _, s := range segments {
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(point(s.Args[0]))
			case sfnt.SegmentOpLineTo:
				path.Line(point(s.Args[0]))
			case sfnt.SegmentOpQuadTo: // as a cubic, which is all that PDF has
				from, control, to := path[len(path)-1].Pos, point(s.Args[0]).Scale(2), point(s.Args[1])
				path.CubeTo(from.Add(control).Scale(1.0/3), to.Add(control).Scale(1.0/3), to)
			case sfnt.SegmentOpCubeTo:
				path.CubeTo(point(s.Args[0]), point(s.Args[1]), point(s.Args[2]))
			}
		}
		advance, _ := source.GlyphAdvance(&buffer, glyph, fixed.I(em), 0)
		width += length(advance)
	}
	return path, width
}
