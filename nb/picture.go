package nb

import (
	"encoding/base64"
	"fmt"
	"html"
	"image"
	"image/draw"
	"strings"

	"github.com/manymodes/manymodes/nb/fig"
)

// A picture is a figure drawn for a page.
type picture struct {
	whole image.Image
	rows  [][]fig.Panel
}

func pictureOf(f fig.Figure) picture { return picture{Must(f.Image()), Must(fig.Panels(f))} }

func (p picture) png() []byte { return Must(fig.PNG(still{p.whole})) }

// alt is the alternative text of all the panels.
func (p picture) alt() string {
	var texts []string
	for _, row := range p.rows {
		for _, panel := range row {
			texts = append(texts, panel.Alt)
		}
	}
	return strings.Join(texts, " ")
}

// html has an image for each panel, so that they wrap like words where one image would shrink. A
// caption, if there is one, opens the first panel's alternative text.
func (p picture) html(caption string) string {
	if caption != "" {
		caption += ". "
	}
	var page strings.Builder
	for _, row := range p.rows {
		page.WriteString("<div>")
		for _, panel := range row {
			part := image.NewRGBA(image.Rectangle{Max: panel.Bounds.Size()})
			draw.Draw(part, part.Rect, p.whole, p.whole.Bounds().Min.Add(panel.Bounds.Min), draw.Src)
			corner := fmt.Sprintf(` data-left="%d" data-top="%d"`, panel.Bounds.Min.X, panel.Bounds.Min.Y)
			page.WriteString(imageTag(Must(fig.PNG(still{part})), caption+panel.Alt, corner))
			caption = ""
		}
		page.WriteString("</div>")
	}
	return page.String()
}

type still struct{ picture image.Image }

func (s still) Image() (image.Image, error) { return s.picture, nil }

func imageTag(png []byte, alt, attributes string) string {
	return fmt.Sprintf(`<img alt="%s"%s style="max-width:100%%;margin:0;vertical-align:top" src="data:image/png;base64,%s">`,
		html.EscapeString(alt), attributes, base64.StdEncoding.EncodeToString(png))
}
