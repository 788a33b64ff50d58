package fig

import (
	"cmp"
	"fmt"
	"image"
	"slices"
	"strings"

	"gonum.org/v1/plot"
)

// A Panel is a part of a figure's Image that a narrow page can move to the next line.
type Panel struct {
	Bounds image.Rectangle
	Alt    string // the text of WithAlt, if any, and then the panel's title and labels
}

// Panels returns the rows of panels that make up a figure. Most figures are a single panel.
func Panels(f Figure) ([][]Panel, error) {
	s, err := sceneOf(f, onScreen)
	return s.rows, err
}

func onePanel(size image.Point, alt string) [][]Panel {
	return [][]Panel{{{image.Rectangle{Max: size}, alt}}}
}

// rowsAt returns the scene's panels, moved to a corner. Among panels side by side, a stack stays whole.
func (s scene) rowsAt(corner image.Point, whole bool) (rows [][]Panel) {
	own := s.rows
	if whole && len(own) > 1 {
		own = onePanel(s.size, altOf(own))
	}
	for _, row := range own {
		row = slices.Clone(row)
		for i := range row {
			row[i].Bounds = row[i].Bounds.Add(corner)
		}
		rows = append(rows, row)
	}
	return rows
}

func altOf(rows [][]Panel) string {
	var texts []string
	for _, panel := range slices.Concat(rows...) {
		texts = append(texts, panel.Alt)
	}
	return strings.Join(texts, " ")
}

// description reads out the title, and the axes as they were drawn.
func (f *frame) description() string {
	read := func(label string, a axis, drawn plot.Axis) string {
		if !a.categories {
			return fmt.Sprintf("%s, from %.3g to %.3g", label, drawn.Min, drawn.Max)
		}
		var names []string
		for _, t := range a.ticks {
			names = append(names, t.Label)
		}
		return label + " (" + strings.Join(names, ", ") + ")"
	}
	return sentence(f.plot.title) + "A plot of " + read(cmp.Or(f.plot.y.label, "y"), f.y, f.drawn.Y) +
		", against " + read(cmp.Or(f.plot.x.label, "x"), f.x, f.drawn.X) + "."
}

func (g *Grid) description(columns int) string {
	var labels []string
	for _, row := range g.rows {
		labels = append(labels, row.label)
	}
	return sentence(g.title) + fmt.Sprintf("A grid of %d by %d pictures.", len(g.rows), columns) +
		listed("Rows", labels) + listed("Columns", g.headings)
}

func sentence(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	if !strings.ContainsAny(text[len(text)-1:], ".?!") {
		text += "."
	}
	return text + " "
}

func listed(opening string, items []string) string {
	items = slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })
	if len(items) == 0 {
		return ""
	}
	return " " + opening + ": " + strings.Join(items, "; ") + "."
}
