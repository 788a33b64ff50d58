package mcmc

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/modelfile"
)

// A Posterior is samples of a [Model], in its parameters' own names and units.
type Posterior struct {
	// Draws has a column for each of a parameter's values, the last axis fastest. Its rows are the first
	// draw of every chain, then the second, and so on.
	Draws       map[string]*mat.Dense
	Shapes      map[string][]int
	Chains      int
	Divergences int // as in [Chains]

	Summary  []Statistics // of each value, in the order of the parameters
	Evidence *Bracket     // log Z; nil unless it comes from [Model.Infer]
	Warnings []string
}

// Statistics describe one value of a parameter.
type Statistics struct {
	Name            string // such as "theta[0]"
	Mean, StdDev    float64
	Q5, Median, Q95 float64

	RHat, BulkESS, TailESS float64 // of the ranks, as in [Chains]; zero with fewer than four draws a chain
}

// Posterior names and summarises chains that a sampler has drawn from the model's Target.
func (m Model) Posterior(ctx context.Context, chains *Chains) (*Posterior, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	if chains == nil || chains.Samples == nil || chains.Count < 1 || chains.Samples.RawMatrix().Rows%chains.Count != 0 {
		return nil, errors.New("there are no whole chains to summarise: pass the result of Sample or ParallelTempering")
	}
	if err := check.Matrix("the chains' Samples", chains.Samples, m.Target().Dim); err != nil {
		return nil, err
	}
	values, err := device.Eval(ctx, func(in []*graph.Node) []*graph.Node {
		values, _ := m.constrain(in[0])
		return values
	}, array.FromMatrix(chains.Samples).AsDouble())
	if err != nil {
		return nil, err
	}
	p := &Posterior{Draws: map[string]*mat.Dense{}, Shapes: map[string][]int{}, Chains: chains.Count,
		Divergences: chains.Divergences, Warnings: slices.Clone(chains.Warnings)}
	for i, parameter := range m.Params {
		own := &Chains{Samples: values[i].Matrix(), Count: chains.Count}
		own.measure()
		p.Draws[parameter.Name], p.Shapes[parameter.Name] = own.Samples, slices.Clone(parameter.Shape)
		for j := range own.Samples.RawMatrix().Cols {
			column := mat.Col(nil, j, own.Samples)
			slices.Sort(column)
			quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, column, nil) }
			s := Statistics{Name: parameter.Name + subscript(j, parameter.Shape), Q5: quantile(0.05), Median: quantile(0.5), Q95: quantile(0.95)}
			if s.Mean, s.StdDev = stat.MeanStdDev(column, nil); own.RankRHat != nil {
				s.RHat, s.BulkESS, s.TailESS = own.RankRHat[j], own.BulkESS[j], own.TailESS[j]
			}
			p.Summary = append(p.Summary, s)
		}
	}
	return p, nil
}

// subscript gives the place of an array's j-th value, such as "[1,0]".
func subscript(j int, shape []int) string {
	if len(shape) == 0 {
		return ""
	}
	places := make([]string, len(shape))
	for axis, size := range slices.Backward(shape) {
		places[axis], j = fmt.Sprint(j%size), j/size
	}
	return "[" + strings.Join(places, ",") + "]"
}

// String gives the summary as a table, with the evidence and the warnings.
func (p *Posterior) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprint(table, "\tmean\tsd\t5%\tmedian\t95%\tR-hat\tbulk ESS\ttail ESS\t\n") // A Builder never fails.
	for _, s := range p.Summary {
		_, _ = fmt.Fprintf(table, "%s\t%.4g\t%.3g\t%.4g\t%.4g\t%.4g\t%.3f\t%.0f\t%.0f\t\n", s.Name, s.Mean, s.StdDev, s.Q5, s.Median, s.Q95, s.RHat, s.BulkESS, s.TailESS)
	}
	_ = table.Flush()
	fmt.Fprintf(&text, "%d chains%s", p.Chains, withDivergences(p.Divergences))
	if p.Evidence != nil {
		fmt.Fprintf(&text, ", log evidence = %v", p.Evidence.Estimate)
	}
	return withWarnings(text.String(), p.Warnings)
}

// Save writes the draws to a NumPy .npz file, atomically. Each parameter is an array [chain, draw, Shape…], which
// is the layout that ArviZ reads.
func (p *Posterior) Save(path string) error {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(p.Draws)) {
		draws := &Chains{Samples: p.Draws[name], Count: p.Chains}
		var shape string
		for _, size := range slices.Concat([]int{p.Chains, draws.Samples.RawMatrix().Rows / p.Chains}, p.Shapes[name]) {
			shape += fmt.Sprint(size, ", ")
		}
		// npyio writes no array of more than two axes. The header is padded to a multiple of 64 bytes.
		header := "{'descr': '<f8', 'fortran_order': False, 'shape': (" + shape + ")}"
		header += strings.Repeat(" ", 63-(len(header)+10)%64) + "\n"
		content := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
		for chain := range p.Chains {
			content, _ = binary.Append(content, binary.LittleEndian, draws.Chain(chain).RawMatrix().Data) // It takes any []float64.
		}
		entry, err := archive.Create(name + ".npy")
		if err == nil {
			_, err = entry.Write(content)
		}
		if err != nil {
			return fmt.Errorf("saving %s: %w", path, err)
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return modelfile.WriteAtomic(path, file.Bytes())
}
