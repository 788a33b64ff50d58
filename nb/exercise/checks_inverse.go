package exercise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func checkHand(f func(lengths, angles []float64) []float64) {
	got := f([]float64{2}, []float64{math.Pi / 6})
	require(len(got) == 2, "You return %d values. Return the hand's x and y.", len(got))
	require(!same(got, []float64{1, math.Sqrt(3)}), "Your x and y are swapped. An angle is measured from the x axis, so x takes its cosine.")
	requireEqual(got, []float64{math.Sqrt(3), 1})
	require(!same(f([]float64{2, 1}, []float64{math.Pi / 2, 0}), []float64{1, 2}),
		"You measure each angle from the x axis. A joint turns all the links beyond it, so the angles add up.")
	for links := 2; links <= 4; links++ {
		lengths, angles := []float64{0.7, 1.6, 0.4, 1.1}[:links], normal(uint64(links), links).Values
		requireEqual(f(lengths, angles), hand(lengths, angles))
	}
}

func checkKeepNear(f func(poses, hands *mat.Dense, target []float64, tolerance float64) [][]float64) {
	for i, tolerance := range []float64{0.6, 1.4} {
		poses, hands, target := normal(1, 300-50*i, 3+i).Matrix(), normal(2, 300-50*i, 2).Matrix(), []float64{0.3 - float64(i), -0.5}
		got, want := f(poses, hands, target, tolerance), keepNear(poses, hands, target, tolerance)
		for _, pose := range got {
			require(len(pose) == 3+i, "A pose has %d angles, and you return rows of %d values. Keep the poses, and not the hands.", 3+i, len(pose))
		}
		require(len(got) != len(keepNear(poses, hands, target, math.Sqrt(tolerance))), "You compare the square of the distance with the tolerance.")
		require(len(got) == len(want), "You keep %d poses, and %d have their hand within the tolerance, in a straight line.", len(got), len(want))
		inOrder := func(rows [][]float64) []float64 {
			return slices.Concat(slices.SortedFunc(slices.Values(rows), slices.Compare)...)
		}
		require(same(inOrder(got), inOrder(want)), "You keep the right number of poses, but not the right ones. Row i of poses goes with row i of hands.")
	}
}

func checkMeanMiss(f func(reach field, poses [][]float64, target []float64) float64) {
	reach := func(pose []float64) []float64 { return hand([]float64{0.7, 1.6, 0.4}, pose) }
	for i, count := range []int{4, 7} {
		poses, target := slices.Collect(slices.Chunk(normal(uint64(i), count, 3).Values, 3)), []float64{0.8, float64(i) - 0.4}
		meanPose, meanHand := make([]float64, 3), make([]float64, 2)
		for _, pose := range poses {
			floats.AddScaled(meanPose, 1/float64(count), pose)
			floats.AddScaled(meanHand, 1/float64(count), reach(pose))
		}
		got, want := f(reach, poses, target), meanMiss(reach, poses, target)
		require(!near(got, floats.Distance(reach(meanPose), target, 2)), "This is the miss of the mean pose, which is the regression's own mistake. Measure each pose.")
		require(!near(got, floats.Distance(meanHand, target, 2)), "You average the hands first, so misses on opposite sides cancel. Average the distances.")
		require(!near(got, want*float64(count)), "This is the sum of the misses. Divide by their number.")
		requireEqual([]float64{got}, []float64{want})
	}
}
