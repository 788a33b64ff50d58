package data

import (
	"fmt"
	"path/filepath"

	"gonum.org/v1/gonum/mat"
)

// A Posterior is an observation of an inverse problem, with draws from its true posterior.
type Posterior struct {
	Observation []float64
	Draws       *mat.Dense
}

const sbibmObservations = 10

// SBIBM reads the ten reference posteriors of a task of Lueckmann et al.'s benchmark, such as "two_moons", from
// dir/sbibm/TASK/num_observation_K. The error wraps fs.ErrNotExist if they are not there.
func SBIBM(dir, task string) (posteriors []Posterior, err error) {
	if dir == "" {
		return nil, absent("there is no data folder to read sbibm's %s from: give one with --data", task)
	}
	for k := range sbibmObservations {
		folder := filepath.Join(dir, "sbibm", task, fmt.Sprint("num_observation_", k+1))
		observation, err := ReadTable(filepath.Join(folder, "observation.csv"), TableOptions{Header: HasHeader})
		if err != nil {
			return nil, err
		}
		draws, err := ReadTable(filepath.Join(folder, "reference_posterior_samples.csv.bz2"), TableOptions{Header: HasHeader})
		if err != nil {
			return nil, err
		}
		posteriors = append(posteriors, Posterior{observation.Values.RawRowView(0), draws.Values})
	}
	return posteriors, nil
}
