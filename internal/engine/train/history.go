package train

import (
	"errors"
	"slices"

	"github.com/manymodes/manymodes/learn"
)

// ErrNoSettings is for a model from a file that is older than the record of them.
var ErrNoSettings = errors.New("the model was saved by a release that did not record its settings")

// History is what a model remembers of its training.
type History struct {
	Step     int           `json:"step"` // at which the parameters were taken
	Seconds  float64       `json:"seconds"`
	Curves   []learn.Curve `json:"curves"`
	Warnings []string      `json:"warnings"`
}

// NewHistory describes a finished run.
func NewHistory(r *Result, warnings []string) History {
	return History{r.Params.Step, r.Seconds, r.Curves, warnings}
}

// CopyOfCurves returns curves that the caller may change.
func (h History) CopyOfCurves() []learn.Curve {
	curves := slices.Clone(h.Curves)
	for i, c := range curves {
		curves[i].Steps, curves[i].Values = slices.Clone(c.Steps), slices.Clone(c.Values)
	}
	return curves
}
