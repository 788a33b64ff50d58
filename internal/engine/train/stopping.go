package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const leastScores, mostScores = 10, 100

// StopEarly makes a job that has a Score stop as learn.StopEarly says. It is scored up to 100 times, but
// no more often than every so many steps, which should cost more than a score does.
func (j *Job) StopEarly(every int) {
	j.Scores = min(max(j.Steps/every, leastScores), mostScores)
	j.Patience, j.outlastsNoise = j.Scores*2/5, true
}

// stalled reports whether the job has lost patience, given its scores and the place of the best.
func (j *Job) stalled(scores []float64, best int) bool {
	if j.Patience == 0 || len(scores)-1-best < j.Patience {
		return false
	}
	return !j.outlastsNoise || !noisy(scores[len(scores)-j.Patience:], scores[best])
}

// noisy reports whether recent scores still jump about, as at a high learning rate, and have neither
// levelled off nor clearly fallen from the best. They may then gain as the rate decays.
func noisy(recent []float64, best float64) bool {
	const level, clearly = 0.05, 5 // nats; times the noise
	changes := floats.SubTo(slices.Clone(recent[1:]), recent[1:], recent[:len(recent)-1])
	noise, fall := stat.StdDev(changes, nil)/math.Sqrt2, math.Abs(best-stat.Mean(recent[len(recent)*2/3:], nil))
	return noise > level && fall < clearly*noise
}
