package fig

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Style says how a series is drawn. A field left at zero keeps what the series would have had.
type Style struct {
	Colour color.Color // such as fig.Green, or fig.RGB(0x336699)
	Line   LineStyle
	Marker Marker
	Weight float64 // multiplies the width of lines and the size of markers
}

// A LineStyle is a pattern of dashes.
type LineStyle int

// The line styles.
const (
	Solid LineStyle = iota + 1
	Dashed
	Dotted
	DashDot
	NoLine
)

// A Marker is the shape of a point.
type Marker int

// The markers, in the order in which series take them.
const (
	Circle Marker = iota + 1
	Plus
	Triangle
	Cross
	Square
	NoMarker
)

// Okabe and Ito's colours, in the order in which series take them, and the grey of a reference.
var (
	Blue      = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	Vermilion = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	Green     = color.NRGBA{0x00, 0x9e, 0x73, 0xff}
	Purple    = color.NRGBA{0xcc, 0x79, 0xa7, 0xff}
	Orange    = color.NRGBA{0xe6, 0x9f, 0x00, 0xff}
	SkyBlue   = color.NRGBA{0x56, 0xb4, 0xe9, 0xff}
	Black     = color.NRGBA{0x00, 0x00, 0x00, 0xff}
	Grey      = color.NRGBA{0x55, 0x55, 0x55, 0xff}
)

var (
	okabeIto = []color.NRGBA{Blue, Vermilion, Green, Purple, Orange, SkyBlue, Black}
	onBlue   = []color.NRGBA{Vermilion, Black, Orange, Purple, Green} // Blue would vanish on a heat map.
	dashes   = [...][]vg.Length{Dashed: {5, 3}, Dotted: {1, 2.5}, DashDot: {6, 3, 1, 3}, NoLine: nil}
	glyphs   = [...]draw.GlyphDrawer{
		Circle: draw.CircleGlyph{}, Plus: draw.PlusGlyph{}, Triangle: draw.PyramidGlyph{}, Cross: draw.CrossGlyph{}, Square: draw.BoxGlyph{},
	}
)

// RGB returns the colour that the web writes as #rrggbb.
func RGB(hex uint32) color.NRGBA {
	return color.NRGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

// Style sets the style of the series that was added last, with its bands. Among [Subplots] it also
// holds for the series of that label in the other panels.
func (p *Plot) Style(style Style) *Plot {
	if len(p.layers) == 0 || p.layers[len(p.layers)-1].series < 0 {
		return p.fail(errors.New("there is no series to style: call Style straight after Line, Points or their like"))
	}
	if style.Line < 0 || style.Line > NoLine || style.Marker < 0 || style.Marker > NoMarker || !(style.Weight >= 0 && style.Weight <= 20) {
		return p.fail(fmt.Errorf("the style is %+v: use the package's line styles and markers, and a Weight from 0 to 20", style))
	}
	own := &p.series[p.layers[len(p.layers)-1].series].style
	*own = style.or(*own)
	return p
}

func (s Style) or(other Style) Style {
	if s.Colour == nil {
		s.Colour = other.Colour
	}
	return Style{s.Colour, cmp.Or(s.Line, other.Line), cmp.Or(s.Marker, other.Marker), cmp.Or(s.Weight, other.Weight)}
}

// A pen is a series' style, with the palette's choices filled in.
type pen struct {
	colour color.NRGBA
	line   LineStyle // zero unless chosen
	marker Marker    // likewise
	shape  Marker    // of its points, if it has any
	weight vg.Length
}

func (p pen) lineStyle(width vg.Length) draw.LineStyle {
	style := draw.LineStyle{Color: p.colour, Width: width * p.weight}
	if p.line == NoLine {
		style.Width = 0
	}
	for _, length := range dashes[p.line] {
		style.Dashes = append(style.Dashes, length*max(p.weight, 1))
	}
	return style
}

// A name tells apart the series, or the entries of a legend, that have one label in one plot.
type name struct {
	label   string
	earlier int
	grey    bool
}

// A namer counts the names that it has given.
type namer map[name]int

func (n namer) next(label string, grey bool) name {
	n[name{label, 0, grey}]++
	return name{label, n[name{label, 0, grey}] - 1, grey}
}

// pensOf returns a pen for each series of each plot. Series of one name look alike in all the plots.
func pensOf(plots []*Plot) map[*Plot][]pen {
	places, styles, names := map[name]int{}, map[name]Style{}, map[*Plot][]name{}
	palette := okabeIto
	for _, p := range plots {
		if p.overHeat {
			palette = onBlue
		}
		given := namer{}
		names[p] = nil
		for _, s := range p.series {
			n := given.next(s.label, s.grey)
			if _, seen := places[n]; !seen && !s.grey {
				places[n] = len(places)
			}
			if names[p] = append(names[p], n); s.label != "" {
				styles[n] = styles[n].or(s.style)
			}
		}
	}
	pens := map[*Plot][]pen{}
	for p, own := range names {
		for i, n := range own {
			usual := Style{Colour: palette[places[n]%len(palette)], Weight: 1}
			if n.grey {
				usual.Colour, usual.Line = Grey, Dashed
			}
			style := p.series[i].style.or(styles[n]).or(usual)
			pens[p] = append(pens[p], pen{color.NRGBAModel.Convert(style.Colour).(color.NRGBA), style.Line, style.Marker,
				cmp.Or(style.Marker, Circle+Marker(places[n])%Square), vg.Length(style.Weight)})
		}
	}
	return pens
}
