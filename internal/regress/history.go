package regress

import (
	"errors"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/internal/train"
	"github.com/manymodes/manymodes/learn"
)

// ErrInconsistent is for a file whose checksum is right but whose parts do not fit together.
var ErrInconsistent = errors.New("the file's parameters do not fit the model that it describes")

// History is what a model remembers of its training.
type History struct {
	Step     int           `json:"step"` // at which the parameters were taken
	Seconds  float64       `json:"seconds"`
	Curves   []learn.Curve `json:"curves"`
	Warnings []string      `json:"warnings"`
}

// NewHistory describes a finished run.
func NewHistory(r *train.Result, warnings []string) History {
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

// Task names a run for the live display.
func Task(model string, data learn.Pairs) string {
	if data.Name == "" {
		return model
	}
	return model + " on " + data.Name
}

// Datasets returns x and y in standard units, then those of the validation cases if there are any.
func (s Scaler) Datasets(training, validation learn.Pairs) ([]array.Array, error) {
	x, y, err := s.Pairs(training)
	if err != nil || (validation.X == nil && validation.Y == nil) {
		return []array.Array{x, y}, err
	}
	heldX, heldY, err := s.Pairs(validation)
	if err != nil {
		return nil, fmt.Errorf("in Validation, %w", err)
	}
	return []array.Array{x, y, heldX, heldY}, nil
}
