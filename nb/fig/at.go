package fig

// At returns the data coordinates under the point (px, py) of f's Image, in pixels from its top
// left corner. ok is false outside the axes of every plot.
func At(f Figure, px, py float64) (x, y float64, ok bool) {
	s, err := sceneOf(f, asPNG)
	if err != nil || s.at == nil {
		return 0, 0, false
	}
	return s.at(px, py)
}
