package dem

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Anomalies says how unusual each row is under a model. Neither measure needs log Z.
type Anomalies struct {
	// Scores are F(v) less the median F of the model's own samples: the nats by which a row is less
	// likely than a typical case. Higher is stranger.
	Scores []float64
	// PValues are the chances that a sample of the model has an energy as high. They are uniform on
	// data from the model, and never below 1/(Samples + 1).
	PValues []float64

	Warnings []string
}

// String describes the result in a line.
func (a *Anomalies) String() string {
	rare := slices.DeleteFunc(slices.Clone(a.PValues), func(p float64) bool { return p >= 0.01 })
	return fmt.Sprintf("%d rows of %d have p < 0.01, with %d warnings", len(rare), len(a.PValues), len(a.Warnings))
}

// Anomalies scores each row of data against samples of the model.
func (m *Model) Anomalies(ctx context.Context, data *mat.Dense, cfg Sampling) (*Anomalies, error) {
	energies, err := m.FreeEnergy(ctx, data)
	if err != nil {
		return nil, err
	}
	drawn, err := m.Draw(ctx, cfg)
	if err != nil {
		return nil, err
	}
	usual, err := m.FreeEnergy(ctx, drawn.Samples)
	if err != nil {
		return nil, err
	}
	slices.Sort(usual)
	a := &Anomalies{Warnings: drawn.Warnings}
	for _, f := range energies {
		if math.IsNaN(f) { // outside a custom energy's support
			f = math.Inf(1)
		}
		lower, _ := slices.BinarySearch(usual, f)
		a.Scores = append(a.Scores, f-usual[len(usual)/2])
		a.PValues = append(a.PValues, float64(1+len(usual)-lower)/float64(1+len(usual)))
	}
	return a, nil
}
