package data

import (
	"maps"
	"slices"
)

// Dequantize returns a copy in which each pixel is spread uniformly over the intensities that would
// round to its level. A density can otherwise gain without limit by putting a spike on the patches
// whose pixels are all equal.
//
// The levels are the values that occur in each photograph, so they need not be evenly spaced. A
// photograph keeps its range.
func (p Photos) Dequantize(seed uint64) Photos {
	out, random := Photos{Name: p.Name, Titles: p.Titles}, newRandom(seed, streamDequantize)
	for _, picture := range p.Pictures {
		place := map[float64]int{}
		mapped(picture, func(v float64) float64 { place[v] = 0; return v })
		levels := slices.Sorted(maps.Keys(place))
		for i, level := range levels {
			place[level] = i
		}
		out.Pictures = append(out.Pictures, mapped(picture, func(v float64) float64 {
			i := place[v]
			low, high := (v+levels[max(i-1, 0)])/2, (v+levels[min(i+1, len(levels)-1)])/2
			return low + (high-low)*random.Float64()
		}))
	}
	return out
}
