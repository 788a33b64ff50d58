package fig

import (
	"image"
	"strings"
)

// WithAlt gives a figure alternative text: a sentence or two that say what it shows, for a reader
// who cannot see it. A notebook's picture and an SVG file carry the text.
func WithAlt(f Figure, text string) Figure { return described{f, text} }

type described struct {
	Figure
	text string
}

func (d described) Image() (image.Image, error) { return imageOf(d) }

// AltText returns the text that WithAlt gave to a figure, or else to its panels; "" if there is none.
func AltText(f Figure) string {
	switch f := f.(type) {
	case described:
		return f.text
	case panels:
		var texts []string
		for _, panel := range f.figures {
			if text := AltText(panel); text != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, " ")
	}
	return ""
}
