package dem

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
)

// unscheduled returns the settings as a Precision, if they leave the runs and the schedule to be chosen.
func unscheduled(ais mcmc.Annealing) (cfg mcmc.Precision, ok bool) {
	cfg = mcmc.Precision{Near: ais.Near, Seed: ais.Seed}
	ais.Near, ais.Seed = nil, 0
	return cfg, reflect.ValueOf(ais).IsZero()
}

// LogZ estimates the logarithm of the partition function. With no setting but Seed and Near, it is the forward
// estimate of [Scores], checked in reverse. With any other it is that one run of mcmc.AIS, whose base is fitted
// near the model's persistent chains.
func (m *Model) LogZ(ctx context.Context, ais mcmc.Annealing) (*mcmc.LogZ, error) {
	if m.empty() {
		return nil, errEmpty
	}
	if cfg, ok := unscheduled(ais); ok {
		b, _, err := m.estimateLogZ(ctx, cfg)
		if err != nil {
			return nil, err
		}
		b.Forward.Estimate = b.Estimate
		return b.Forward, nil
	}
	ais, err := m.annealingForNet(ais)
	if err != nil {
		return nil, err
	}
	z, err := mcmc.AIS(ctx, m.netTarget(), ais)
	if err != nil {
		return nil, err
	}
	if m.arch.Contrast != nil {
		z.Warnings = append(z.Warnings, "plain AIS can miss whole ranges of this model's contrasts: use dem.Scores, which weighs each")
	}
	for i, frame := range z.Frames {
		z.Frames[i].Points = m.units.Restore(frame.Points)
		floats.AddConst((1-frame.Beta)*m.units.LogVolume(), frame.LogWeights)
	}
	return z, nil
}

// annealingForNet moves the settings from the data's units to the net's.
func (m *Model) annealingForNet(ais mcmc.Annealing) (mcmc.Annealing, error) {
	dim, scale := m.arch.Dim, m.units.Scale
	if ais.Near == nil {
		ais.Near = m.chains.Clone().Matrix()
	} else if err := check.Matrix("Near", ais.Near, dim); err != nil {
		return ais, err
	} else if near, err := m.units.Standardize("Near", ais.Near); err != nil {
		return ais, err
	} else {
		ais.Near = near.Matrix()
	}
	if ais.Base == nil || scale == nil {
		return ais, nil
	}
	covariance := mat.Matrix(mat.NewDiagDense(dim, array.Full(1, dim).Values))
	if ais.Base.Covariance != nil {
		covariance = ais.Base.Covariance
	}
	if rows, columns := covariance.Dims(); len(ais.Base.Mean) != dim || rows != dim || columns != dim {
		return ais, fmt.Errorf("the Base must have a Mean of %d numbers, and a Covariance of as many rows and columns", dim)
	}
	base := &mcmc.Gaussian{Mean: floats.SubTo(make([]float64, dim), ais.Base.Mean, m.units.Mean), Covariance: new(mat.Dense)}
	floats.Div(base.Mean, scale)
	base.Covariance.Apply(func(i, j int, c float64) float64 { return c / (scale[i] * scale[j]) }, covariance)
	ais.Base = base
	return ais, nil
}

// LogLikelihood returns the mean of log p(v) = −F(v) − log Z over the rows of data, in nats, with
// log Z as [Model.LogZ] finds it. By default that is from both sides, and the error also counts half the gap
// between them. It carries the estimate's warnings.
func (m *Model) LogLikelihood(ctx context.Context, data *mat.Dense, ais mcmc.Annealing) (learn.Estimate, error) {
	if err := m.check(data); err != nil {
		return learn.Estimate{}, err
	}
	if cfg, ok := unscheduled(ais); ok {
		s, err := m.score(ctx, cfg, data)
		s.Forward.StdErr = math.Hypot(s.Forward.StdErr, (s.Forward.Value-s.Reverse.Value)/2)
		return s.Forward, err
	}
	z, err := m.LogZ(ctx, ais)
	if err != nil {
		return learn.Estimate{}, err
	}
	return m.LogLikelihoodGiven(ctx, data, z.Estimate)
}

// LogLikelihoodGiven is LogLikelihood with a log Z that you have already: merged, reverse or exact.
func (m *Model) LogLikelihoodGiven(ctx context.Context, data *mat.Dense, logZ learn.Estimate) (learn.Estimate, error) {
	cases, err := m.FreeEnergy(ctx, data)
	if err != nil {
		return learn.Estimate{}, err
	}
	for i, f := range cases {
		cases[i] = -f - logZ.Value
	}
	e := learn.Mean(cases)
	e.StdErr, e.Warnings = math.Hypot(e.StdErr, logZ.StdErr), slices.Concat(logZ.Warnings, m.history.Warnings)
	return e, nil
}
