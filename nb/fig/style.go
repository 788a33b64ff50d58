package fig

import (
	"image/color"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// On screen a point is one pixel, so every length here is in both.
const (
	dotsPerInch = 72
	titleSize   = 14
	labelSize   = 13
	tickSize    = 11
	margin      = 8

	referenceWidth = 1.4
	missingLabel   = "NaN or infinite"
)

var (
	ink           = color.Gray{Y: 0x22}
	faint         = color.Gray{Y: 0xe8}
	missingColour = color.RGBA{0xcc, 0x33, 0x99, 0xff} // for NaN and ±Inf
	missingSwatch = swatch{missingColour, 1}
)

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: letters}
}

func aligned(style text.Style, x text.XAlignment, y text.YAlignment) text.Style {
	style.XAlign, style.YAlign = x, y
	return style
}

// heatColour maps 0 to 1 onto white, through light blue, to dark blue, in 64 steps.
func heatColour(t float64) color.RGBA {
	stops := [][3]float64{{255, 255, 255}, {198, 219, 239}, {107, 174, 214}, {33, 113, 181}, {8, 48, 107}}
	t = float64(int(63*min(max(t, 0), 1))) / 63 * float64(len(stops)-1)
	i := min(int(t), len(stops)-2)
	channel := func(c int) uint8 { return uint8(stops[i][c] + (t-float64(i))*(stops[i+1][c]-stops[i][c])) }
	return color.RGBA{channel(0), channel(1), channel(2), 0xff}
}
