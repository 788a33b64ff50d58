package data

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func TestDensitiesIntegrateToOne(t *testing.T) {
	for set, span := range map[Synthetic][2]float64{SetA: {0, 1}, SetB: {-rangeB, rangeB}, SetC: {0, 1}} {
		inputs := []float64{0.02, 0.4, 0.5, 0.65, 0.97, -0.9, 3.3}
		if set == SetA {
			inputs = inputs[:5]
		}
		for _, x := range inputs {
			const steps = 3001
			sum, step := 0.0, (span[1]-span[0])/steps
			for i := range steps {
				sum += step * math.Exp(set.LogDensity(x, span[0]+(float64(i)+0.5)*step))
			}
			tolerance := 1e-4
			if set == SetA { // the midpoint rule misses up to half a step at each jump
				tolerance = 6e-3
			}
			near(t, fmt.Sprintf("%v at x = %v", set, x), sum, 1, tolerance)
		}
	}
}

// The references are the true densities' scores from an independent implementation.
func TestDrawsScoreAsTheReference(t *testing.T) {
	for set, want := range map[Synthetic]float64{SetA: 1.28, SetB: 0.12, SetC: 2.32} {
		pairs, scores := set.Draw(6000, 1), make([]float64, 6000)
		for i := range scores {
			scores[i] = set.LogDensity(pairs.X.At(i, 0), pairs.Y.At(i, 0))
		}
		near(t, set.String(), stat.Mean(scores, nil), want, 0.04)
		equal(t, "same seed", set.Draw(9, 1), pairs.Head(9))
		equal(t, "another seed", mat.Equal(set.Draw(9, 2).Y, pairs.Head(9).Y), false)
		equal(t, "no cases", set.Draw(-1, 1).Len(), 0)
	}
	equal(t, "off A's support", SetA.LogDensity(0.9, 0.1), math.Inf(-1))
	equal(t, "far from B's curve", math.IsInf(SetB.LogDensity(50, 0), 0), false)
}

func TestToysAreCentredAndSmall(t *testing.T) {
	for toy := Ring; toy <= Cross; toy++ {
		for axis := range 2 {
			mean, deviation := stat.MeanStdDev(mat.Col(nil, axis, toy.Draw(4000, 1)), nil)
			near(t, toy.String()+" mean", mean, 0, 0.08)
			near(t, toy.String()+" deviation", deviation, 1.05, 0.45)
		}
	}
}
