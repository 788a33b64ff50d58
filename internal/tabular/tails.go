package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	fence      = 4    // times the distance from the median within which all but the furthest few values lie
	longTail   = 4    // interquartile ranges from the median
	worthAWarp = 0.08 // nats a case, that a Gaussian must gain
)

// few is the most values of n that may be outliers. More are a tail, or a rare mode.
func few(n int) int { return max(2, int(min(float64(n)/100, math.Sqrt(float64(n))/2))) }

// sorted returns the values that are not missing, in ascending order.
func sorted(values []float64) []float64 {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(values)
	return values
}

// Outlying lists the few values, if any, that lie far beyond all the others, as a typing error does.
func Outlying(values []float64) (rows []int) {
	distances := sorted(values)
	n := len(distances)
	if n < FewCases {
		return nil
	}
	median := distances[n/2]
	for i, v := range distances {
		distances[i] = math.Abs(v - median)
	}
	slices.Sort(distances)
	usual := distances[n-1-few(n)]
	for i, v := range values {
		if usual > 1e-9*math.Abs(median) && distances[n*9/10] > usual/100 && math.Abs(v-median) > fence*usual {
			rows = append(rows, i)
		}
	}
	return rows
}

// bulk returns the sorted values without those at each end that may be outliers, or nil if there are too few.
func bulk(values []float64) []float64 {
	values = sorted(values)
	if n := len(values); n >= FewCases {
		return values[few(n) : n-few(n)]
	}
	return nil
}

// gaussianGain returns how much likelier, in nats a case, a Gaussian finds the values once they are transformed.
func gaussianGain(values []float64, transform func(v float64) (u, logSlope float64)) (gain float64) {
	transformed := make([]float64, len(values))
	for i, v := range values {
		u, logSlope := transform(v)
		transformed[i], gain = u, gain+logSlope/float64(len(values))
	}
	return gain + math.Log(stat.PopStdDev(values, nil)/stat.PopStdDev(transformed, nil))
}

// IsSkewed reports whether log(v + shift) is plainly nearer a Gaussian than the values are.
func IsSkewed(values []float64, shift float64) bool {
	values = bulk(values)
	return values != nil && gaussianGain(values, func(v float64) (_, _ float64) { return math.Log(v + shift), -math.Log(v + shift) }) > worthAWarp
}

// A Tail shortens the long tails of an input, by asinh((x − Centre)/Scale). That is straight near the centre, and a logarithm far from it.
type Tail struct {
	Column int     `json:"column"`
	Centre float64 `json:"centre"`
	Scale  float64 `json:"scale"`
}

// Shorten transforms a value.
func (t Tail) Shorten(x float64) float64 { return math.Asinh((x - t.Centre) / t.Scale) }

// FindTail returns the Tail that brings an input nearest a Gaussian. There is none if its tails are short, if that gains little, or if y
// follows the input more closely as it is.
func FindTail(x, y []float64) (best Tail, found bool) {
	values := bulk(x)
	distinct := slices.Compact(slices.Clone(values))
	if len(distinct) < FewCases/2 {
		return best, false
	}
	at := func(share float64) float64 { return distinct[int(share*float64(len(distinct)))] }
	if max(distinct[len(distinct)-1]-at(0.5), at(0.5)-distinct[0]) < longTail*(at(0.75)-at(0.25)) {
		return best, false
	}
	candidates := []Tail{{Centre: at(0.5), Scale: at(0.75) - at(0.25)}}
	if values[0] > 0 {
		candidates = append(candidates, Tail{Scale: values[0] / 10})
	} else if values[0] == 0 {
		candidates = append(candidates, Tail{Scale: at(0.1)})
	}
	gain := 2 * worthAWarp
	for _, t := range candidates {
		if own := gaussianGain(values, func(v float64) (_, _ float64) { return t.Shorten(v), -math.Log(math.Hypot(t.Scale, v-t.Centre)) }); own > gain {
			best, gain, found = t, own, true
		}
	}
	var plain, shortened, output []float64
	ys := bulk(y)
	for i, v := range x {
		if found && ys != nil && values[0] <= v && v <= values[len(values)-1] && ys[0] <= y[i] && y[i] <= ys[len(ys)-1] {
			plain, shortened, output = append(plain, v), append(shortened, best.Shorten(v)), append(output, y[i])
		}
	}
	unexplained := func(x []float64) float64 { r := stat.Correlation(x, output, nil); return 1 - r*r }
	return best, found && !(len(output) > 0 && unexplained(plain) < 0.9*unexplained(shortened))
}
