package regress

import (
	"errors"
	"fmt"

	"github.com/manymodes/manymodes/internal/array"
	"github.com/manymodes/manymodes/learn"
)

// ErrInconsistent is for a file whose checksum is right but whose parts do not fit together.
var ErrInconsistent = errors.New("the file's parameters do not fit the model that it describes")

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
