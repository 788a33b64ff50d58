package regress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/train"
	"github.com/manymodes/manymodes/learn"
)

// ErrInconsistent is for a file whose checksum is right but whose parts do not fit together.
var ErrInconsistent = errors.New("the file's parameters do not fit the model that it describes")

// Fitted is what every trained model of p(y|x) consists of.
type Fitted struct {
	Coding  Coding        `json:"scaler"`
	History train.History `json:"history"`
	Run     *Evaluator    `json:"-"` // holds the parameters; nil in an empty model
}

// Ready is an error for a model that was neither fitted nor loaded.
func (f *Fitted) Ready() error {
	if f.Run == nil {
		return errors.New("the model is empty: get one from its Fit function, or from Load")
	}
	return nil
}

// Keep takes the parameters and the history of a finished run.
func (f *Fitted) Keep(r *train.Result) {
	f.Run, f.History, f.Coding = NewEvaluator(r.Params.Arrays), train.NewHistory(r, f.History.Warnings), f.Coding.Trained()
}

// Warn adds warnings while the model is being made.
func (f *Fitted) Warn(warnings ...string) {
	f.History.Warnings = append(f.History.Warnings, warnings...)
}

// Columns returns a copy of the training table's, or nil if there are none.
func (f *Fitted) Columns() *learn.Columns { return cloneColumns(f.Coding.Columns) }

// Cases is Coding.Cases for a model that may be empty.
func (f *Fitted) Cases(data learn.Pairs, known *mat.Dense) (Cases, error) {
	if err := f.Ready(); err != nil {
		return Cases{}, err
	}
	return f.Coding.Cases(data, known)
}

// X is Coding.X likewise.
func (f *Fitted) X(x *mat.Dense) (Cases, error) {
	if err := f.Ready(); err != nil {
		return Cases{}, err
	}
	return f.Coding.X(x)
}

// Generate runs the query on the rows of x, and returns the outputs that it builds in the data's units.
func (f *Fitted) Generate(ctx context.Context, x *mat.Dense, q Query, build func(Feed) *graph.Node) (_ *mat.Dense, err error) {
	if q.Cases, err = f.X(x); err != nil {
		return nil, err
	}
	y, err := f.Run.RunOne(ctx, q, build)
	if err != nil {
		return nil, err
	}
	return f.Coding.Restore(y, x)
}

// LogLikelihood turns the log density of each case, in standard units, into an estimate in the
// data's, in place. It carries the model's warnings, the cases' and those given.
func (f *Fitted) LogLikelihood(standard []float64, cases Cases, warnings ...string) (learn.Estimate, error) {
	warnings = slices.Concat(f.History.Warnings, warnings, cases.Warnings, spikeWarning(f.Coding, standard, f.History.Warnings))
	for i, logVolume := range f.Coding.LogVolumes(cases) {
		if standard[i] -= logVolume; math.IsNaN(standard[i]) || math.IsInf(standard[i], 0) {
			return learn.Estimate{}, TooFar(i, "density")
		}
	}
	estimate := learn.Mean(standard)
	estimate.Warnings = warnings
	return estimate, nil
}

// Describe is the String of a model of the given name.
func (f *Fitted) Describe(name string) string {
	if f.Run == nil {
		return "an empty " + name
	}
	text := fmt.Sprintf("%s: from %d columns of x to %d of y", name, f.Coding.Inputs(), f.Coding.Outputs())
	if f.History.Step > 0 {
		text += fmt.Sprintf(", after %d steps", f.History.Step)
	}
	for _, warning := range f.History.Warnings {
		text += "\nWarning: " + warning
	}
	return text
}
