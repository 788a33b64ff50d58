package fig

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// XTicks puts the x axis's ticks at these values, and labels them with the values or with a label each.
func (p *Plot) XTicks(values []float64, labels ...string) *Plot {
	return p.fail(p.x.setTicks(values, labels))
}

// YTicks is [Plot.XTicks] for the y axis.
func (p *Plot) YTicks(values []float64, labels ...string) *Plot {
	return p.fail(p.y.setTicks(values, labels))
}

// XCategories names the places 0, 1, 2, … of the x axis, and fits its range to them.
func (p *Plot) XCategories(names ...string) *Plot { return p.fail(p.x.setCategories(names)) }

// YCategories is [Plot.XCategories] for the y axis, from the bottom up.
func (p *Plot) YCategories(names ...string) *Plot { return p.fail(p.y.setCategories(names)) }

func (a *axis) setTicks(values []float64, labels []string) error {
	if len(labels) > 0 && len(labels) != len(values) {
		return fmt.Errorf("there are %d ticks and %d labels: give a label for each, or none", len(values), len(labels))
	}
	a.ticks, a.categories = []plot.Tick{}, false
	for i, v := range values {
		if !isFinite(v) || slices.Contains(values[:i], v) {
			return fmt.Errorf("there is a tick at %v: give finite values that differ", v)
		}
		label := tick(v, 15).Label
		if len(labels) > 0 {
			label = labels[i]
		}
		a.ticks = append(a.ticks, plot.Tick{Value: v, Label: label})
	}
	slices.SortFunc(a.ticks, func(s, t plot.Tick) int { return cmp.Compare(s.Value, t.Value) })
	return nil
}

func (a *axis) setCategories(names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("the axis %q has no categories: name at least one", a.label)
	}
	a.ticks, a.categories, a.fixed = nil, true, &[2]float64{-0.5, float64(len(names)) - 0.5}
	for i, name := range names {
		a.ticks = append(a.ticks, plot.Tick{Value: float64(i), Label: name})
	}
	return nil
}

// shownTicks returns the ticks for an axis of that length, and gives them to gonum's axis for the grid.
func (a *axis) shownTicks(drawn *plot.Axis, length vg.Length, need func(label string) vg.Length) []plot.Tick {
	ticks := slices.DeleteFunc(slices.Clone(a.ticks), func(t plot.Tick) bool { return t.Value < drawn.Min || t.Value > drawn.Max })
	switch {
	case a.ticks != nil:
	case a.log:
		ticks = thin(decadeTicks(drawn.Min, drawn.Max), drawn, length, need)
	default:
		ticks = thin(roundTicks(drawn.Min, drawn.Max), drawn, length, need)
	}
	if drawn.Tick.Marker = plot.ConstantTicks(ticks); a.categories {
		drawn.Tick.Marker = plot.ConstantTicks{}
	}
	return ticks
}

// thin keeps every second tick, or every third, until each label has the room that it needs.
func thin(all []plot.Tick, drawn *plot.Axis, length vg.Length, need func(label string) vg.Length) []plot.Tick {
	zero := max(slices.IndexFunc(all, func(t plot.Tick) bool { return t.Value == 0 }), 0)
	for every := 1; ; every++ {
		var kept []plot.Tick
		fits := true
		for i := zero % every; i < len(all); i += every {
			if kept = append(kept, all[i]); i >= every {
				apart := length * vg.Length(drawn.Norm(all[i].Value)-drawn.Norm(all[i-every].Value))
				fits = fits && apart >= (need(all[i].Label)+need(all[i-every].Label))/2
			}
		}
		if fits {
			return kept
		}
	}
}
