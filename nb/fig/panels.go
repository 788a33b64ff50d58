package fig

import (
	"errors"
	"image"
	"slices"

	"gonum.org/v1/plot/vg/draw"
)

// Beside returns the figures side by side. In a notebook they wrap if the page is too narrow.
func Beside(figures ...Figure) Figure { return panels{figures, image.Pt(1, 0)} }

// Stack returns the figures one under another.
func Stack(figures ...Figure) Figure { return panels{figures, image.Pt(0, 1)} }

type panels struct {
	figures   []Figure
	direction image.Point
}

func (p panels) Image() (image.Image, error) { return imageOf(p) }

func (p panels) scene(to format) (scene, error) {
	if len(p.figures) == 0 || slices.Contains(p.figures, nil) {
		return scene{}, errors.New("a panel is missing: give Beside and Stack one figure or more, none of them nil")
	}
	var (
		scenes  []scene
		corners []image.Point
		size    image.Point
		rows    [][]Panel
	)
	beside := p.direction.X > 0
	for _, f := range p.figures {
		s, err := sceneOf(f, to)
		if err != nil {
			return scene{}, err
		}
		corner := image.Pt(size.X*p.direction.X, size.Y*p.direction.Y)
		scenes, corners = append(scenes, s), append(corners, corner)
		size = image.Pt(max(size.X, corner.X+s.size.X), max(size.Y, corner.Y+s.size.Y))
		rows = append(rows, s.rowsAt(corner, beside)...)
	}
	if beside {
		rows = [][]Panel{slices.Concat(rows...)}
	}
	drawAll := func(c draw.Canvas) {
		for i, s := range scenes {
			s.draw(part(c, corners[i], s.size))
		}
	}
	at := func(px, py float64) (x, y float64, ok bool) {
		for i, s := range scenes {
			if s.at != nil && !ok {
				x, y, ok = s.at(px-float64(corners[i].X), py-float64(corners[i].Y))
			}
		}
		return x, y, ok
	}
	return scene{size, drawAll, at, rows}, nil
}
