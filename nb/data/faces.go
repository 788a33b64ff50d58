package data

import (
	"github.com/manymodes/manymodes/internal/formats/picture"
)

// CMUOptions choose among the CMU faces. The zero value takes all 624.
type CMUOptions struct {
	ImageOptions
	StraightOnly bool // only faces that look at the camera
	NoSunglasses bool
}

// CMUFaces reads Tom Mitchell's CMU Face Images from dir/cmu_faces, cropped to the head: 20
// Subjects, with Labels for angry, happy, neutral and sad. Views 0 to 3 are left, straight, right
// and up.
func CMUFaces(dir string, options CMUOptions) (Images, error) {
	s := openSet(dir, "cmu_faces")
	defer s.close()
	poses, eyes := "left|straight|right|up", "open|sunglasses"
	if options.StraightOnly {
		poses = "straight"
	}
	if options.NoSunglasses {
		eyes = "open"
	}
	files, groups := s.match(`([^/_]+)_(` + poses + `)_(angry|happy|neutral|sad)_(` + eyes + `)\.pgm`)
	set := pictureSet{Images: Images{Name: "CMU faces", Classes: []string{"angry", "happy", "neutral", "sad"}}, files: files, crop: head}
	set.Subjects, _ = number(groups[0])
	set.Views = placesIn([]string{"left", "straight", "right", "up"}, groups[1])
	set.Labels = placesIn(set.Classes, groups[2])
	return s.read(set, "full-size pictures named like an2i_straight_happy_open.pgm", options.ImageOptions)
}

// head finds a CMU face. It is the brightest thing above the shoulders, in a dim room, so the box
// is centred on the picture's upper part weighted by a high power of brightness.
func head(p *picture.Picture) picture.Box {
	grey := p.As(1)
	var sum, sumX, sumY float64
	for y := range p.Height * 7 / 10 {
		for x, v := range grey.Values[y*p.Width:][:p.Width] {
			weight := float64(v * v * v * v)
			sum, sumX, sumY = sum+weight, sumX+weight*(float64(x)+0.5), sumY+weight*(float64(y)+0.5)
		}
	}
	if sum == 0 {
		return p.Square()
	}
	side := 0.55 * p.Square().Width
	return picture.Box{
		Left:  min(max(sumX/sum-side/2, 0), float64(p.Width)-side),
		Top:   min(max(sumY/sum-side/2, 0), float64(p.Height)-side),
		Width: side, Height: side,
	}
}

// LondonFaces reads DeBruine and Jones's Face Research Lab London Set from dir/london_faces: 102
// Subjects, with Labels for neutral and smiling. Views 0 to 4 turn from the left profile, through
// the front, to the right profile.
func LondonFaces(dir string, options ImageOptions) (Images, error) {
	s := openSet(dir, "london_faces")
	defer s.close()
	files, groups := s.match(`(neutral|smiling)_(front|(?:left|right)_(?:profile|3quarter))/(\d+)_\d+\.(?:jpe?g|png)`)
	set := pictureSet{Images: Images{Name: "London faces", Classes: []string{"neutral", "smiling"}}, files: files}
	set.Labels = placesIn(set.Classes, groups[0])
	set.Views = placesIn([]string{"left_profile", "left_3quarter", "front", "right_3quarter", "right_profile"}, groups[1])
	set.Subjects, _ = number(groups[2])
	set.crop = func(p *picture.Picture) picture.Box { // trims the empty margin
		box := p.Square()
		return picture.Box{Left: box.Left + 0.14*box.Width, Top: box.Top + 0.1*box.Height, Width: 0.72 * box.Width, Height: 0.72 * box.Height}
	}
	return s.read(set, "pictures named like neutral_front/001_03.jpg", options)
}
