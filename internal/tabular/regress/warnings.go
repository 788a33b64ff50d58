package regress

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/learn"
)

const (
	floorWords = "variance floor"
	byTheFloor = "so its density is set by the " + floorWords
	nearShare  = 0.1 // of the cases, whose density nears the most that the floor allows
)

// DataWarnings checks the training data. Unless the model has a density for y with a floor, it checks x alone.
func DataWarnings(s Coding, p learn.Pairs, standard Cases, scaling learn.Scaling, density bool) (warnings []string) {
	y, robust := s.target(p), s.Range != nil
	if warnings = slices.Concat(s.measured.warnings, s.ignored); scaling.Shared {
		if warnings = append(warnings, tabular.OutlyingRows("x", p.X, s.XMean)...); density {
			warnings = slices.Concat(warnings, tabular.OutlyingRows("y", y, s.YMean), allBinary(y))
		}
		return warnings
	}
	if !robust {
		warnings = append(warnings, tabular.NewTable(p.X, s.inputName).Outliers()...)
	}
	if !density {
		return warnings
	}
	realName := func(j int) string {
		if j < 0 || !s.isReal(j) || s.form(j).cells {
			return ""
		}
		return s.outputName(j)
	}
	own, target := tabular.NewTable(p.Y, realName), tabular.NewTable(y, realName)
	constant := own.Constant(p.Y, byTheFloor)
	if constant == nil && s.Skip {
		constant = target.Constant(p.Y, "once x is taken from it, "+byTheFloor)
	}
	if !robust {
		warnings = append(warnings, target.Outliers()...)
	}
	warnings = slices.Concat(warnings, constant, own.Ties(scaling.MinDeviation)) // With Skip, a net can still learn y's own ties.
	if c := standard.Rows(standard.Complete()); c.Len() > 0 && scaling.MinDeviation == 0 && constant == nil {
		var all mat.Dense
		all.Augment(c.X.Matrix(), c.Y.Matrix())
		warnings = append(warnings, tabular.NewTable(&all, func(j int) string { return realName(j - s.Features()) }).Dependent(byTheFloor+
			": check that it does not repeat one, or set Scaling.MinDeviation to the data's precision")...)
	}
	return warnings
}

func allBinary(y *mat.Dense) []string {
	if slices.ContainsFunc(array.FromMatrix(y).Values, func(v float64) bool { return v != 0 && v != 1 }) {
		return nil
	}
	return []string{"y holds only 0 and 1, " + tabular.Spikes + "use an SFNN with the Output sfnn.Bernoulli"}
}

func mentionsFloor(warnings []string) bool {
	return slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, floorWords) || strings.Contains(w, tabular.Spikes) })
}

// WarnOfFloor speaks up when the default floor and not the data sets an output's variance. raw is
// the logarithm of each one's excess over its floor. It adds nothing to an earlier warning of the same kind.
func (f *Fitted) WarnOfFloor(raw []float64) {
	s := f.Coding
	for j, excess := range raw {
		if s.isReal(j) && !s.form(j).cells && s.Floor[j] == defaultFloor && excess < 2*math.Log(defaultFloor) && !mentionsFloor(f.History.Warnings) {
			f.Warn(fmt.Sprintf("the noise of %s fell to its %s: set Scaling.MinDeviation to the data's precision", s.outputName(j), floorWords))
		}
	}
}

// spikeWarning finds the floor in a model whose variances depend on x, from standard log densities
// that come near the most that it allows.
func spikeWarning(s Coding, logDensities []float64, earlier []string) []string {
	const slack = 2 // nats an output
	high := float64(s.Outputs()) * (-math.Log(defaultFloor) - ops.Log2Pi/2 - slack)
	near := floats.Count(func(v float64) bool { return v > high }, logDensities)
	if float64(near) < nearShare*float64(len(logDensities)) || s.Floor[0] != defaultFloor || mentionsFloor(earlier) {
		return nil
	}
	return []string{"the density of many cases is near the most that the " + floorWords + " allows: set Scaling.MinDeviation to the data's precision"}
}
