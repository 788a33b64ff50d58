package data

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// numericalRank counts the leading principal axes whose variance is more than rounding would give
// them: that of this arithmetic, and that of the precision with which x was stored.
func numericalRank(x *mat.Dense, mean, columnVariances, variances []float64, axes *mat.Dense) int {
	arithmetic := 1e-12*variances[0] + 1e-26*floats.Dot(mean, mean)
	steps := make([]float64, len(mean))
	for j := range steps {
		steps[j] = storedStep(x, j, math.Sqrt(columnVariances[j]))
	}
	for k, variance := range variances {
		along := mat.Col(nil, k, axes)
		floats.Mul(along, steps)
		// Rounding to a step s adds a variance of s²/12; this allows three times as much.
		if variance <= arithmetic+floats.Dot(along, along)/4 {
			return k
		}
	}
	return len(variances)
}

// storedStep estimates the spacing of the values that column j could have held, if it was stored
// as float32 or printed with few digits. A coarse grid, as of counts, is data and not rounding.
func storedStep(x *mat.Dense, j int, stdDev float64) float64 {
	n := x.RawMatrix().Rows
	sample := min(n, 100)
	var lastPlaces []float64
	var singleStep float64
	single := true
	for i := range sample {
		v := x.At(i*n/sample, j)
		if v == 0 {
			continue
		}
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(math.Abs(v), 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		lastPlaces = append(lastPlaces, math.Pow10(power-max(len(digits)-len("0."), 0)))
		printed, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', -1, 32), 64)
		single = single && (v == float64(float32(v)) || v == printed)
		singleStep = max(singleStep, 0x1p-23*math.Abs(v))
	}
	if len(lastPlaces) == 0 {
		return 0
	}
	slices.Sort(lastPlaces)
	step := lastPlaces[len(lastPlaces)*3/4] // a tenth of the values end in 0 by chance
	if step > stdDev/50 {
		step = 0
	}
	if single {
		return max(step, singleStep)
	}
	return step
}
