package regress

import (
	"context"
	"encoding"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

// A Link is a model of one of a table's outputs.
type Link interface {
	predict.Model
	encoding.BinaryMarshaler
	Warnings() []string
}

// A Chain gives each output a model of its own, whose inputs are x and the outputs before it:
//
//	log p(y|x) = Σⱼ log p(yⱼ | x, y before j)
type Chain struct {
	Coding Coding // of the whole table. It checks cases, and no link uses it.
	Links  []Link
}

// LinksOf returns a chain's links as what they are. A Chain is not generic itself, since every cell that holds one would then compile its methods.
func LinksOf[M Link](c *Chain) (links []M) {
	for _, link := range c.Links {
		links = append(links, link.(M))
	}
	return links
}

// fillings is how many draws integrate out a missing output on which a later one depends.
const fillings = 256

// CountOutputs returns how many outputs the cases have, with a category as one.
func CountOutputs(p learn.Pairs) int {
	if c := columnsOf(p); c != nil {
		return len(c.Y)
	}
	return p.Y.RawMatrix().Cols
}

// NewChain checks the training data, and has no links yet.
func NewChain(data learn.Pairs) (c *Chain, err error) {
	c = new(Chain)
	if c.Coding, err = NewCoding(data, &learn.Scaling{Whiten: false, Robust: false}, Options{Discrete: true, checksOnly: true}); err == nil {
		_, err = c.Coding.Cases(data, nil)
	}
	return c, err
}

// Span returns the columns of Y that link j models.
func (c *Chain) Span(j int) (from, to int) {
	columns := c.Coding.outputColumns(c.Coding.Outputs())
	return width(columns[:j]), width(columns[:j+1])
}

// Len returns how many links the chain needs.
func (c *Chain) Len() int { return len(c.Coding.outputColumns(c.Coding.Outputs())) }

// Inputs returns those of link j: x, and the columns of y before its own.
func (c *Chain) Inputs(j int, x, y *mat.Dense) *mat.Dense {
	from, _ := c.Span(j)
	if from == 0 {
		return x
	}
	return Beside(x, y.Slice(0, x.RawMatrix().Rows, 0, from).(*mat.Dense))
}

// Beside returns the columns of a, which may be nil, and then those of b.
func Beside(a, b *mat.Dense) *mat.Dense {
	if a == nil {
		return b
	}
	var both mat.Dense
	both.Augment(a, b)
	return &both
}

// Cases returns those of link j, from cases that have been checked. Empty ones stay empty.
func (c *Chain) Cases(j int, p learn.Pairs) learn.Pairs {
	if p.X == nil {
		return p
	}
	from, to := c.Span(j)
	p.X, p.Y, p.Columns = c.Inputs(j, p.X, p.Y), mat.DenseCopyOf(p.Y.Slice(0, p.Len(), from, to)), nil
	if all := c.Coding.Columns; all != nil {
		p.Columns = &learn.Columns{X: slices.Concat(all.X, all.Y[:j]), Y: all.Y[j : j+1]}
	}
	return p
}

// Fit trains the links, as many at a time as there are cores. The context's watcher is told of one at a time.
func (c *Chain) Fit(ctx context.Context, data learn.Pairs, fit func(ctx context.Context, j int, cases learn.Pairs) (Link, error)) error {
	c.Links = make([]Link, c.Len())
	var turn sync.Mutex
	watched := -1
	group, stoppable := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for j := range c.Links {
		group.Go(func() (err error) {
			watch := func(p *learn.Progress) {
				turn.Lock()
				defer turn.Unlock()
				switch {
				case p == nil && watched == j:
					watched = -1
				case p != nil && (watched < 0 || watched == j):
					watched, p.Task = j, fmt.Sprintf("%s, output %d of %d", p.Task, j+1, c.Len())
					learn.Report(ctx, *p)
				}
			}
			defer watch(nil)
			c.Links[j], err = fit(learn.WithProgress(stoppable, func(p learn.Progress) { watch(&p) }), j, c.Cases(j, data))
			return err
		})
	}
	return group.Wait()
}

// Warnings returns those of all the links.
func (c *Chain) Warnings() (warnings []string) {
	for _, link := range c.Links {
		warnings = Union(warnings, link.Warnings())
	}
	return warnings
}

// Union adds the warnings that are new.
func Union(have, more []string) []string {
	return append(have, slices.DeleteFunc(slices.Clone(more), func(w string) bool { return slices.Contains(have, w) })...)
}

// Walk returns the y whose outputs next gives in turn, for each row of x.
func (c *Chain) Walk(x *mat.Dense, next func(j int, inputs *mat.Dense) (*mat.Dense, error)) (*mat.Dense, error) {
	if _, err := c.Coding.X(x); err != nil {
		return nil, err
	}
	y := mat.NewDense(x.RawMatrix().Rows, c.Coding.Outputs(), nil)
	for j := range c.Links {
		own, err := next(j, c.Inputs(j, x, y))
		if err != nil {
			return nil, err
		}
		from, to := c.Span(j)
		y.Slice(0, x.RawMatrix().Rows, from, to).(*mat.Dense).Copy(own)
	}
	return y, nil
}

// LinkSeed returns a seed for link j, so that the links draw independently.
func LinkSeed(seed uint64, j int) uint64 { return rand.NewPCG(seed, uint64(j)).Uint64() }

// Sample draws one y for each row of x.
func (c *Chain) Sample(ctx context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return c.Walk(x, func(j int, inputs *mat.Dense) (*mat.Dense, error) {
		return c.Links[j].Sample(ctx, inputs, LinkSeed(seed, j))
	})
}

// PredictNext is that of predict.Chain.
func (c *Chain) PredictNext(ctx context.Context, x, earlier *mat.Dense) (predict.Prediction, error) {
	done, err := Earlier(c.Coding, x, earlier)
	if err != nil {
		return predict.Prediction{}, err
	}
	j := slices.Index(starts(c.Coding.outputColumns(c.Coding.Outputs())), done)
	if j < 0 {
		return predict.Prediction{}, errors.New("the earlier outputs end amid a category's columns: give all of them, or none")
	}
	p, err := c.Links[j].Predict(ctx, c.Inputs(j, x, earlier))
	p.Warnings = Union(c.Warnings(), p.Warnings)
	return p, err
}

// Earlier checks the arguments of PredictNext, and returns how many columns of y are given.
func Earlier(s Coding, x, earlier *mat.Dense) (int, error) {
	if err := check.Shape("X", x, s.Inputs()); err != nil || earlier == nil {
		return 0, err
	}
	rows, done := earlier.Dims()
	if rows != x.RawMatrix().Rows || done >= s.Outputs() {
		return 0, fmt.Errorf("the earlier outputs are %d×%d: give a row for each of X's %d, and fewer columns than y's %d", rows, done, x.RawMatrix().Rows, s.Outputs())
	}
	return done, nil
}

// Filled is some cases with their missing outputs drawn from the chain. A case has one row, or many if it needs them.
type Filled struct {
	learn.Pairs
	Known  *mat.Dense
	Starts []int // case i has the rows Starts[i]:Starts[i+1]
}

// Fill draws the missing outputs: many times for a case that lacks one on which a seen one depends or, with all, any.
func (c *Chain) Fill(ctx context.Context, data learn.Pairs, known *mat.Dense, all bool, seed uint64) (f Filled, err error) {
	cases, err := c.Coding.Cases(data, known)
	if err != nil {
		return f, err
	}
	var rows []int
	for i := range cases.Len() {
		f.Starts, rows = append(f.Starts, len(rows)), append(rows, i)
		if seen := cases.SeenOutputs(i); len(seen) < c.Coding.Outputs() && (all || len(seen) > 0 && seen[len(seen)-1] >= len(seen)) {
			rows = append(rows, slices.Repeat([]int{i}, fillings-1)...)
		}
	}
	if f.Starts, f.Pairs = append(f.Starts, len(rows)), data; !present(cases.Known) {
		return f, nil
	}
	f.Pairs, f.Known = data.Rows(rows...), learn.Rows(cases.Known.Matrix(), rows...)
	f.Y, err = c.Walk(f.X, func(j int, inputs *mat.Dense) (*mat.Dense, error) {
		own, err := c.Links[j].Sample(ctx, inputs, LinkSeed(seed, j))
		for i, from := 0, inputs.RawMatrix().Cols-c.Coding.Inputs(); err == nil && i < len(rows); i++ {
			if f.Known.At(i, from) == 1 {
				own.SetRow(i, f.Y.RawRowView(i)[from:from+own.RawMatrix().Cols])
			}
		}
		return own, err
	})
	return f, err
}

// LogWeights returns, for each row, the sum of the links' scores over the outputs that were seen.
func (c *Chain) LogWeights(f Filled, score func(j int, cases learn.Pairs) (learn.Estimate, error)) (logWeights []float64, warnings []string, err error) {
	logWeights, warnings = make([]float64, f.Len()), c.Warnings()
	for j := range c.Links {
		own, err := score(j, c.Cases(j, f.Pairs))
		if err != nil {
			return nil, nil, err
		}
		from, _ := c.Span(j)
		for i, logProb := range own.Cases {
			if f.Known == nil || f.Known.At(i, from) == 1 {
				logWeights[i] += logProb
			}
		}
		warnings = Union(warnings, own.Warnings)
	}
	return logWeights, warnings, nil
}

// LogLikelihood sums the links' scores. It integrates the missing outputs out, by draws where a later one depends on them.
func (c *Chain) LogLikelihood(ctx context.Context, data learn.Pairs, known *mat.Dense, seed uint64,
	score func(j int, cases learn.Pairs) (learn.Estimate, error)) (learn.Estimate, error) {
	f, err := c.Fill(ctx, data, known, false, seed)
	if err != nil {
		return learn.Estimate{}, err
	}
	logWeights, warnings, err := c.LogWeights(f, score)
	if err != nil {
		return learn.Estimate{}, err
	}
	cases := make([]float64, data.Len())
	for i := range cases {
		own := logWeights[f.Starts[i]:f.Starts[i+1]]
		cases[i] = floats.LogSumExp(own) - math.Log(float64(len(own)))
	}
	estimate := learn.Mean(cases)
	estimate.Warnings = warnings
	return estimate, nil
}

// Files returns each link's own.
func (c *Chain) Files() (files [][]byte, err error) {
	files = make([][]byte, len(c.Links))
	for j := 0; j < len(files) && err == nil; j++ {
		files[j], err = c.Links[j].MarshalBinary()
	}
	return files, err
}

// LoadChain undoes Files. read returns a link with its coding.
func LoadChain(coding Coding, files [][]byte, read func(file []byte) (Link, Coding, error)) (*Chain, error) {
	c := &Chain{Coding: coding}
	if !coding.Whole() || len(files) != c.Len() {
		return nil, ErrInconsistent
	}
	for j, file := range files {
		link, own, err := read(file)
		if err != nil {
			return nil, err
		}
		if from, to := c.Span(j); own.Inputs() != coding.Inputs()+from || own.Outputs() != to-from {
			return nil, ErrInconsistent
		}
		c.Links = append(c.Links, link)
	}
	return c, nil
}
