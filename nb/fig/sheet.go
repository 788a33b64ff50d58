package fig

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"
)

// A Sheet is plots in rows and columns that make one figure. Their axes line up, a label has one
// colour in all of them, and one legend lies under them.
type Sheet struct {
	columns        int
	plots          []*Plot // row by row; nil for an empty place
	shareX, shareY Sharing
	aspect         float64 // of a panel, if the height is left open
	page           page
	err            error
}

// Sharing says which panels of a sheet have an axis in common.
type Sharing int

// The ways to share an axis.
const (
	AllPanels Sharing = iota + 1
	EachRow
	EachColumn
)

// Subplots sets plots in rows of that many columns. A nil plot leaves its place empty. The plots' own
// sizes are passed over, and the plots are not changed.
func Subplots(columns int, plots ...*Plot) *Sheet {
	return &Sheet{columns: columns, plots: slices.Clone(plots)}
}

// ShareX gives panels one x axis, which covers all their data. A fixed range, a logarithmic scale or
// ticks that one of them has hold for all. Only the lowest in a column is labelled.
func (s *Sheet) ShareX(among Sharing) *Sheet { s.shareX = among; return s }

// ShareY is [Sheet.ShareX] for the y axis. Only the leftmost in a row is labelled.
func (s *Sheet) ShareY(among Sharing) *Sheet { s.shareY = among; return s }

// Image draws the sheet.
func (s *Sheet) Image() (image.Image, error) { return imageOf(s) }

func (s *Sheet) fail(err error) *Sheet {
	s.err = errors.Join(s.err, err)
	return s
}

func (how Sharing) joins(a, b *frame) bool {
	return a == b || how == AllPanels || how == EachRow && a.row == b.row || how == EachColumn && a.column == b.column
}

// frames returns the panels with their axes settled, and their legend.
func (s *Sheet) frames() (frames []*frame, legend []legendEntry, err error) {
	plots := slices.DeleteFunc(slices.Clone(s.plots), func(p *Plot) bool { return p == nil })
	switch {
	case s.err != nil:
		return nil, nil, s.err
	case s.columns < 1 || len(plots) == 0:
		return nil, nil, fmt.Errorf("there are %d plots in %d columns: give Subplots at least one of each", len(plots), s.columns)
	case min(s.shareX, s.shareY) < 0 || max(s.shareX, s.shareY) > EachColumn:
		return nil, nil, errors.New("share an axis among AllPanels, EachRow or EachColumn")
	}
	for i, p := range s.plots {
		if p != nil {
			frames = append(frames, newFrame(p, i/s.columns, i%s.columns))
		}
	}
	// A histogram's bins follow the scale and the fixed range, so those are shared before the data's range is known.
	if err := s.share(frames); err != nil {
		return nil, nil, err
	}
	pens := pensOf(plots)
	for _, f := range frames {
		for _, entry := range f.fill(pens[f.plot]) {
			if !slices.ContainsFunc(legend, entry.repeats) {
				legend = append(legend, entry)
			}
		}
	}
	if err := s.share(frames); err != nil {
		return nil, nil, err
	}
	for _, f := range frames {
		if err := f.settle(); err != nil {
			return nil, nil, f.blame(err)
		}
	}
	s.hideRepeats(frames)
	return frames, legend, nil
}

func (s *Sheet) share(frames []*frame) error {
	for _, f := range frames {
		for _, other := range frames {
			var errX, errY error
			if s.shareX.joins(f, other) {
				errX = f.x.adopt(other.x)
			}
			if s.shareY.joins(f, other) && !f.y.bare && !other.y.bare {
				errY = f.y.adopt(other.y)
			}
			if err := cmp.Or(errX, errY); err != nil {
				return f.blame(err)
			}
		}
	}
	return nil
}

// hideRepeats drops the labels of an axis that the next panel down, or to the left, shows too.
func (s *Sheet) hideRepeats(frames []*frame) {
	for _, f := range frames {
		for _, other := range frames {
			if other.column == f.column && other.row == f.row+1 && s.shareX.joins(f, other) {
				f.x.hideAsRepeatOf(other.plot.x)
			}
			if other.row == f.row && other.column == f.column-1 && s.shareY.joins(f, other) && !other.y.bare {
				f.y.hideAsRepeatOf(other.plot.y)
			}
		}
	}
}
