package fig

import (
	"errors"
	"image"
	"image/draw"
	"slices"
)

// Beside returns the figures side by side.
func Beside(figures ...Figure) Figure { return panels{figures, image.Pt(1, 0)} }

// Stack returns the figures one under another.
func Stack(figures ...Figure) Figure { return panels{figures, image.Pt(0, 1)} }

type panels struct {
	figures   []Figure
	direction image.Point
}

func (p panels) Image() (image.Image, error) {
	if len(p.figures) == 0 || slices.Contains(p.figures, nil) {
		return nil, errors.New("a panel is missing: give Beside and Stack one figure or more, none of them nil")
	}
	var (
		pictures []image.Image
		places   []image.Rectangle
		whole    image.Rectangle
	)
	for _, f := range p.figures {
		picture, err := f.Image()
		if err != nil {
			return nil, err
		}
		corner := image.Pt(whole.Max.X*p.direction.X, whole.Max.Y*p.direction.Y)
		place := image.Rectangle{Min: corner, Max: corner.Add(picture.Bounds().Size())}
		pictures, places, whole = append(pictures, picture), append(places, place), whole.Union(place)
	}
	sheet := image.NewRGBA(whole)
	draw.Draw(sheet, whole, image.White, image.Point{}, draw.Src)
	for i, picture := range pictures {
		draw.Draw(sheet, places[i], picture, picture.Bounds().Min, draw.Over)
	}
	return sheet, nil
}
