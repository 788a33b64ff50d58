package predict

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/manymodes/manymodes/learn"
)

// A Chain is a model that gives its outputs in turn: p(y|x) = Πⱼ p(yⱼ | x, y before j).
type Chain interface {
	learn.LogProber
	// PredictNext returns the distribution of the output that follows the columns of earlier, which is nil for the first.
	PredictNext(ctx context.Context, x, earlier *mat.Dense) (Prediction, error)
}

const (
	paths      = 256  // of each case, through a chain or from a mixture
	kernelMass = 0.04 // the share of a marginal's mass that each of its components spans, at the least
	pathRipple = 0.03 // the prominence that so few paths can give by chance
)

// A chained is one case of a Chain. The marginals of the later outputs have no closed form, so each is the mean of its
// conditionals along quasi-random paths. They are worked out when they are first needed.
type chained struct {
	model Chain
	x     []float64
	first *Mixture

	ctx   context.Context `keep:"-"`
	once  sync.Once       `keep:"-"`
	draws *mat.Dense      `keep:"-"`
	parts [][]part        `keep:"-"` // for each column of y
	err   error           `keep:"-"`
}

// Chained returns the distributions under a chain whose y has so many columns. Their densities are exact. They go on
// calling the model, and a method that returns no error panics if the model's device then fails.
func Chained(ctx context.Context, model Chain, x *mat.Dense, outputs int) (Prediction, error) {
	p, err := model.PredictNext(ctx, x, nil)
	if err != nil {
		return Prediction{}, err
	}
	var columns []Output
	y, ripple := mat.NewDense(1, outputs, nil), pathRipple
	for link := p.Cases[0]; ; { // One path shows each output's family.
		for _, o := range link.columns {
			if len(columns) > 0 { // An output inherits the ripples of those before it.
				o.Ripple = max(ripple, o.Ripple)
			}
			columns, ripple = append(columns, o), max(ripple, o.Ripple)
		}
		if link.draw(y.RawRowView(0)[len(columns)-link.Outputs():], 0.5); len(columns) >= outputs {
			break
		}
		next, err := model.PredictNext(ctx, learn.Rows(x, 0), mat.DenseCopyOf(y.Slice(0, 1, 0, len(columns))))
		if err != nil {
			return Prediction{}, err
		}
		link = next.Cases[0]
	}
	for i, first := range p.Cases {
		c := &chained{model: model, x: slices.Clone(x.RawRowView(i)), first: first, ctx: context.WithoutCancel(ctx)}
		p.Cases[i] = &Mixture{columns: columns, groups: []group{{chain: c, factor: 1}}}
	}
	return p, nil
}

// draw writes the value of a table's one column whose CDF is the level.
func (m *Mixture) draw(y []float64, level float64) {
	if m.Outputs() == 1 {
		y[0] = m.Marginal(0).Quantile(level)
	} else {
		choose(y, m.Mean(), level)
	}
}

// quasiRandom returns evenly spread points in the open unit cube.
func quasiRandom(points, dim int) *mat.Dense {
	levels := mat.NewDense(points, dim, nil)
	samplemv.Halton{Kind: samplemv.Owen, Q: distmv.NewUnitUniform(dim, nil), Src: rand.NewPCG(1, 1)}.Sample(levels)
	return levels
}

// pathLevels has the quasiRandom levels of each number of outputs that has been asked for.
var pathLevels sync.Map

func levelsOf(outputs int) *mat.Dense {
	levels, ok := pathLevels.Load(outputs)
	if !ok {
		levels, _ = pathLevels.LoadOrStore(outputs, quasiRandom(paths, outputs))
	}
	return levels.(*mat.Dense)
}

func (c *chained) context() context.Context { return cmp.Or(c.ctx, context.Background()) }

func (c *chained) repeated(rows int) *mat.Dense {
	return mat.NewDense(rows, len(c.x), slices.Repeat(c.x, rows))
}

// walk draws the paths, once.
func (c *chained) walk(outputs int) error {
	c.once.Do(func() {
		c.draws, c.parts = mat.NewDense(paths, outputs, nil), nil
		links, levels := slices.Repeat([]*Mixture{c.first}, paths), levelsOf(outputs)
		for done := 0; c.err == nil; {
			for k, link := range links {
				link.draw(c.draws.RawRowView(k)[done:], levels.At(k, done))
			}
			for j := range links[0].Outputs() {
				if done == 0 {
					c.parts = append(c.parts, nil)
				} else {
					c.parts = append(c.parts, meanOf(links, j))
				}
			}
			if done += links[0].Outputs(); done == outputs {
				return
			}
			var next Prediction
			next, c.err = c.model.PredictNext(c.context(), c.repeated(paths), mat.DenseCopyOf(c.draws.Slice(0, paths, 0, done)))
			links = next.Cases
		}
	})
	return c.err
}

// meanOf returns as many parts as there are paths, which stand for the mean of some conditionals.
func meanOf(links []*Mixture, column int) (kept []part) {
	if o := links[0].columns[column]; o.isBinary() {
		mean := 0.0
		for _, link := range links {
			mean += link.Marginal(column).Mean() / float64(len(links))
		}
		return []part{newPart(o, 1, min(mean, 1), 0, nil)}
	}
	var all []*part
	for _, link := range links {
		parts := link.parts(column)
		for k := range parts {
			all = append(all, &parts[k])
		}
	}
	centre := func(p *part) float64 { return min(max(p.location+p.scale*p.flow.inverse(0), p.low), p.high) }
	slices.SortFunc(all, func(a, b *part) int { return cmp.Compare(centre(a), centre(b)) })
	var centres []float64
	mass := 0.0
	for _, p := range all { // Systematic resampling, in the order of their centres.
		for mass += p.weight / float64(len(links)); float64(len(kept))+0.5 < mass*paths; {
			kept, centres = append(kept, *p), append(centres, centre(p))
		}
	}
	// An output that the earlier ones all but fix would have a spike for each path. The nearer side sets the width, so modes stay apart.
	span := int(math.Round(kernelMass * paths))
	for k, p := range kept {
		width := math.Inf(1)
		for _, other := range []int{k - span, k + span} {
			if other >= 0 && other < len(kept) {
				width = min(width, math.Abs(centres[other]-centres[k]))
			}
		}
		if width /= 2; width > p.scale {
			p.location, p.scale, p.flow = centres[k], width, nil
		}
		p.weight = 1 / float64(len(kept))
		kept[k] = p.cut(p.low, p.high)
	}
	return kept
}

func (c *chained) marginalParts(output, outputs int) []part {
	if output < c.first.Outputs() {
		return c.first.parts(output)
	}
	panicOn(c.walk(outputs))
	return slices.Clone(c.parts[output])
}

func (c *chained) logProbs(y *mat.Dense) ([]float64, error) {
	score, err := c.model.LogProb(c.context(), learn.Pairs{X: c.repeated(y.RawMatrix().Rows), Y: y})
	return score.Cases, err
}

func panicOn(err error) {
	if err != nil {
		panic(fmt.Errorf("the model behind this prediction failed: %w", err))
	}
}
