package compute

import (
	"errors"
	"fmt"
	"slices"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
)

const trainedKind = "compute"

// Trained is the result of [Train]. To use the model, see [Values.Compile].
type Trained struct {
	Params, State Values

	Step    int           // at which they were taken: the last, or that of the lowest validation loss
	Seconds float64       // spent on the whole run
	Curves  []learn.Curve // "loss", as means over up to 100 stretches of the run; then "validation", if any
}

// String gives the parameters' shapes, the step and its losses.
func (t *Trained) String() string {
	params, err := t.Params.table("parameter")
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprintf("%v; trained for %d steps", params, t.Step)
	for _, c := range t.Curves {
		if i := slices.Index(c.Steps, float64(t.Step)); i >= 0 {
			text += fmt.Sprintf(", %s %.4g", c.Name, c.Values[i])
		}
	}
	return text
}

// Save writes the result to a file, whole or not at all. The loss is code, and is not in it.
func (t *Trained) Save(path string) error { return modelfile.Save(path, t) }

// Load reads a file that [Trained.Save] wrote.
func Load(path string) (*Trained, error) {
	t := new(Trained)
	if err := modelfile.Load(path, t); err != nil {
		return nil, err
	}
	return t, nil
}

// trainedHeader describes a file whose arrays are the parameters and then the state.
type trainedHeader struct {
	Params, State []string
	Step          int
	Seconds       float64
	Curves        []learn.Curve
}

// MarshalBinary returns what Save writes.
func (t *Trained) MarshalBinary() ([]byte, error) {
	params, paramsErr := t.Params.table("parameter")
	state, stateErr := t.State.table("state")
	if err := errors.Join(paramsErr, stateErr); err != nil {
		return nil, err
	}
	return modelfile.Encode(trainedKind, trainedHeader{params.names, state.names, t.Step, t.Seconds, t.Curves}, slices.Concat(params.arrays, state.arrays))
}

// UnmarshalBinary undoes MarshalBinary.
func (t *Trained) UnmarshalBinary(file []byte) error {
	var h trainedHeader
	arrays, err := modelfile.Decode(file, trainedKind, &h)
	if err != nil {
		return err
	}
	notMatrix := func(a array.Array) bool { return len(a.Dims) != 2 || len(a.Values) == 0 }
	if len(arrays) != len(h.Params)+len(h.State) || slices.ContainsFunc(arrays, notMatrix) {
		return errors.New("the file's arrays do not match its header")
	}
	named := func(names []string, arrays []array.Array) Values {
		return table{names: names, arrays: arrays}.values(arrays)
	}
	*t = Trained{named(h.Params, arrays), named(h.State, arrays[len(h.Params):]), h.Step, h.Seconds, h.Curves}
	return nil
}
