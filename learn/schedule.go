package learn

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const scheduleIntervals = 1000

// A CustomSchedule is the factor on the learning rate over a run. It is a JSON list of the factors at
// evenly spaced points from the run's start to its end, with straight lines between them. Being a plain
// value, it can be compared, saved, and be part of a cache key.
type CustomSchedule string

// NewSchedule makes a schedule of a function, which maps the fraction of the run that is done, from
// 0 to 1, to the factor on Optimizer.Rate. The function is read at every thousandth of the run, so a
// jump becomes a ramp a thousandth long.
func NewSchedule(factor func(progress float64) float64) CustomSchedule {
	factors := make([]string, scheduleIntervals+1)
	for i := range factors {
		factors[i] = strconv.FormatFloat(factor(float64(i)/scheduleIntervals), 'g', -1, 32)
	}
	return CustomSchedule("[" + strings.Join(factors, ",") + "]")
}

// Factors returns the schedule's points, or why it cannot be used.
func (s CustomSchedule) Factors() ([]float64, error) {
	var factors []float64
	if json.Unmarshal([]byte(s), &factors) != nil || len(factors) < 2 {
		return nil, errors.New("the CustomSchedule is not a list of two or more finite numbers: " +
			"make it with learn.NewSchedule, from a function that is finite from 0 to 1, both included")
	}
	if least := slices.Min(factors); least < 0 {
		return nil, fmt.Errorf("the CustomSchedule falls to %v: keep its factors at zero or above", least)
	}
	return factors, nil
}

// String gives the ends of the schedule, so that printed settings stay short.
func (s CustomSchedule) String() string {
	factors, err := s.Factors()
	if err != nil {
		return string(s)
	}
	return fmt.Sprintf("[%v … %v]", factors[0], factors[len(factors)-1])
}
