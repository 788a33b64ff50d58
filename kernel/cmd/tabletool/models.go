package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/baseline"
	"github.com/manymodes/manymodes/sfnn/ensemble"
)

type model interface {
	predict.Model
	Columns() *learn.Columns
	Warnings() []string
	Save(path string) error
}

// A candidate is a kind of model that fit compares.
type candidate struct {
	title   string
	goType  string // for Load
	members int
	fit     func(ctx context.Context, seed uint64, stopping learn.Stopping, train learn.Pairs) (model, error)
}

var errUnsuited = errors.New("it takes part only where each output is a number or a count")

// newCandidate returns the model of that name which suits the outputs. All give a discrete output a
// probability and not a density, so that their scores can be compared.
func newCandidate(name string, outputs []output, r request.Fit) (candidate, error) {
	scaling := learn.Scaling{MinDeviation: r.Precision}
	mdn := func(cfg baseline.MDNConfig) func(context.Context, uint64, learn.Stopping, learn.Pairs) (model, error) {
		return func(ctx context.Context, seed uint64, stopping learn.Stopping, train learn.Pairs) (model, error) {
			own := cfg
			own.Scaling, own.Seed, own.Stopping = scaling, seed, stopping
			return baseline.FitMDN(ctx, own, train)
		}
	}
	switch name {
	case "linear":
		if slices.ContainsFunc(outputs, func(o output) bool { return !o.isNumber() }) {
			return candidate{"Linear model", "baseline.MDN", 1, mdn(baseline.MDNConfig{Hidden: []int{}, Components: 1})}, nil
		}
		return candidate{"Linear Gaussian", "baseline.Gaussian", 1, func(ctx context.Context, _ uint64, _ learn.Stopping, train learn.Pairs) (model, error) {
			return baseline.FitGaussian(ctx, baseline.GaussianConfig{Scaling: scaling}, train)
		}}, nil
	case "mdn":
		return candidate{"Mixture density network", "baseline.MDN", r.Members, mdn(baseline.MDNConfig{})}, nil
	case "flow":
		c := candidate{"Spline flow", "baseline.Flow", r.Members, func(ctx context.Context, seed uint64, stopping learn.Stopping, train learn.Pairs) (model, error) {
			return baseline.FitFlow(ctx, baseline.FlowConfig{Scaling: scaling, Seed: seed, Stopping: stopping}, train)
		}}
		if slices.ContainsFunc(outputs, func(o output) bool { return !o.isNumber() }) {
			return c, errUnsuited
		}
		return c, nil
	}
	return candidate{"Stochastic feedforward net", "sfnn.Model", r.Members, func(ctx context.Context, seed uint64, stopping learn.Stopping, train learn.Pairs) (model, error) {
		return sfnn.Fit(ctx, sfnn.Config{Scaling: scaling, Seed: seed, Stopping: stopping}, train)
	}}, nil
}

// blind returns a model that is as free as this one in what it says of y alone. For a net of one output, a plain mixture is.
func (c candidate) blind(outputs []output, r request.Fit) candidate {
	if c.members = 1; len(outputs) == 1 && c.goType != "baseline.Gaussian" {
		c.fit = func(ctx context.Context, seed uint64, _ learn.Stopping, train learn.Pairs) (model, error) {
			return baseline.FitMDN(ctx, baseline.MDNConfig{Hidden: []int{}, Steps: 2000, ShapePrior: learn.Off, Scaling: learn.Scaling{MinDeviation: r.Precision}, Seed: seed}, train)
		}
	}
	return c
}

func (c candidate) train(ctx context.Context, seed uint64, stopping learn.Stopping, train learn.Pairs) (model, error) {
	if c.members == 1 {
		return c.fit(ctx, seed, stopping, train)
	}
	return ensemble.Fit(ctx, c.members, func(ctx context.Context, member uint64) (model, error) {
		return c.fit(ctx, seed*uint64(c.members)+member, stopping, train)
	})
}

// loadCall returns the Go that reads the model's file.
func (c candidate) loadCall(path string) string {
	switch {
	case c.members > 1:
		return fmt.Sprintf("ensemble.Load[%s](%q)", c.goType, path)
	case c.goType == "sfnn.Model":
		return fmt.Sprintf("sfnn.Load(%q)", path)
	}
	return fmt.Sprintf("baseline.Load[%s](%q)", c.goType, path)
}

func loader[M model](load func(string) (M, error)) func(string) (model, error) {
	return func(path string) (model, error) { return load(path) }
}

var loaders = []func(string) (model, error){
	loader(sfnn.Load), loader(baseline.Load[baseline.MDN]), loader(baseline.Load[baseline.Flow]), loader(baseline.Load[baseline.Gaussian]),
	loader(baseline.Load[baseline.CGRBM]), loader(baseline.Load[baseline.MFA]),
	loader(ensemble.Load[sfnn.Model]), loader(ensemble.Load[baseline.MDN]), loader(ensemble.Load[baseline.Flow]),
}

// modelPath returns the file that MODEL means.
func modelPath(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Join(path, request.ModelFile)
	}
	return path
}

// load reads any model of p(y|x) that knows its columns.
func load(path string) (model, error) {
	var other modelfile.KindError
	for _, load := range loaders {
		switch m, err := load(path); {
		case errors.As(err, &other):
		case err != nil:
			return nil, err
		case m.Columns() == nil:
			return nil, fmt.Errorf("%s was trained on bare matrices, so it knows no columns by name: train it with Pairs.Columns set, or with `manymodes fit`", path)
		default:
			return m, nil
		}
	}
	return nil, fmt.Errorf("%s holds a model of kind %q, which predicts no y from x: give one that `manymodes fit` wrote", path, other.Have)
}
