package dem

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
)

// Sampling holds the settings of [Model.Draw], [Model.Condition] and [Model.Anomalies]. The zero value works.
type Sampling struct {
	Samples      int // if zero, 100 for each row of Condition, and otherwise 2,000
	Temperatures int // of the annealing; if zero, chosen by the model and by the values that a row lacks
	Seed         uint64
}

// A Conditional is the distribution of each row's unknown values, given its known ones.
type Conditional struct {
	// Samples[i] holds draws of the whole of row i, one a row. It is nil if the row lacks nothing.
	Samples []*mat.Dense

	// Mean is the data with each missing value filled in by the mean of its draws, and Deviation is their
	// standard deviation, or 0 for a known value. Where there are several modes the mean may lie between them.
	Mean, Deviation *mat.Dense

	Warnings []string
}

// String describes the result in a line.
func (c *Conditional) String() string {
	filled := slices.DeleteFunc(slices.Clone(c.Samples), func(draws *mat.Dense) bool { return draws == nil })
	return fmt.Sprintf("conditional samples for %d rows of %d, with %d warnings", len(filled), len(c.Samples), len(c.Warnings))
}

// checkDrawn refuses more samples than fit in 2 GB.
func checkDrawn(samples, rows, dim int) error {
	if float64(rows)*float64(samples)*float64(dim) > 1<<28 {
		return fmt.Errorf("%d samples for each of %d rows would take over 2 GB: ask for fewer Samples, or pass fewer rows at a time", samples, rows)
	}
	return nil
}

// Condition draws from p(unknown | known) for each row of data, in which NaN marks an unknown
// value. That is both conditional sampling and the imputation of missing values.
//
// The draws are annealed from the conditionals of the model's base, or of a mixture around its persistent chains. They
// are resampled by their importance weights, so separate modes get their right shares.
func (m *Model) Condition(ctx context.Context, data *mat.Dense, cfg Sampling) (*Conditional, error) {
	if m.empty() {
		return nil, errEmpty
	}
	if err := check.Shape("data", data, m.arch.Dim); err != nil {
		return nil, err
	}
	cases, err := m.units.Standardize("data", data)
	if err != nil {
		return nil, err
	}
	rows, most := incomplete(data)
	if err := errors.Join(check.Setting("Samples", &cfg.Samples, 100), check.Setting("Temperatures", &cfg.Temperatures, max(min(2000, 100+20*most), 2*m.arch.Temperatures))); err != nil {
		return nil, err
	}
	n, dim := data.Dims()
	if err := checkDrawn(cfg.Samples, len(rows), dim); err != nil {
		return nil, err
	}
	c := &Conditional{Samples: make([]*mat.Dense, n), Mean: mat.DenseCopyOf(data), Deviation: mat.NewDense(n, dim, nil), Warnings: m.Warnings()}
	s, err := m.newConditioner(ctx, cfg, len(rows))
	if err != nil {
		return nil, err
	}
	var done int
	var degenerate []int
	for block := range slices.Chunk(rows, max(1, s.block/s.runs)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		drawn, err := s.draw(ctx, learn.Rows(cases.Matrix(), block...))
		if err != nil {
			return nil, err
		}
		for i, row := range block {
			if drawn[i].weights.LogMean < -noDensity*1e-10 {
				return nil, fmt.Errorf("the model has no density at the known values of row %d (counted from 0), or too little to compute with", row)
			}
			if drawn[i].weights.TooFew() {
				degenerate = append(degenerate, row)
			}
			c.fill(row, m.units.Restore(drawn[i].cases))
		}
		done += len(block)
		learn.Report(ctx, learn.Progress{Task: "Sampling " + m.String(), Done: done, Total: len(rows)})
	}
	if len(degenerate) > 0 {
		var which string
		if n > 1 {
			which = fmt.Sprintf(" for %d of %d rows, the first being row %d,", len(degenerate), len(rows), degenerate[0])
		}
		c.Warnings = append(c.Warnings, fmt.Sprintf("the draws%s descend from too few annealing runs, so they may miss modes or misweigh them: "+
			"raise Temperatures above %d", which, cfg.Temperatures))
	}
	return c, nil
}

// incomplete returns the rows that have a NaN, and the most that any has.
func incomplete(data *mat.Dense) (rows []int, most int) {
	for i := range data.RawMatrix().Rows {
		if count := floats.Count(math.IsNaN, data.RawRowView(i)); count > 0 {
			rows, most = append(rows, i), max(most, count)
		}
	}
	return rows, most
}

// fill records one row's draws, with its known values exactly as they were given.
func (c *Conditional) fill(row int, draws *mat.Dense) {
	given := c.Mean.RawRowView(row)
	draws.Apply(func(_, j int, v float64) float64 {
		if math.IsNaN(given[j]) {
			return v
		}
		return given[j]
	}, draws)
	mean, variance := tabular.Moments(draws)
	c.Samples[row] = draws
	c.Mean.SetRow(row, mean)
	for j, v := range variance {
		c.Deviation.Set(row, j, math.Sqrt(v))
	}
}
