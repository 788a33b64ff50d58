package learn

// Shape says how a matrix row is laid out as a picture: rows from the top, then columns from the
// left, then channels (1 for grey, 3 for RGB). Zero channels means grey.
type Shape struct {
	Height, Width, Channels int
}

// Size returns the number of values in one picture.
func (s Shape) Size() int { return s.Height * s.Width * max(s.Channels, 1) }
