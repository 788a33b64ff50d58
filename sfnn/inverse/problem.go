package inverse

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/learn"
)

// A Parameter is one unknown. Its prior is any of gonum's distuv that has a Quantile, and is independent of the others.
type Parameter struct {
	Name  string
	Prior distuv.Quantiler
	// Support is by default from the prior's least value to its greatest. Set it for an angle, or for whole numbers.
	Support learn.Support
}

// Uniform returns a parameter whose prior is flat between two bounds.
func Uniform(name string, low, high float64) Parameter {
	return Parameter{Name: name, Prior: distuv.Uniform{Min: low, Max: high}}
}

// A Problem is a prior and a simulator.
type Problem struct {
	Name       string
	Parameters []Parameter
	// Simulator returns an observation for some parameters, always of one length. It is called from several goroutines at once,
	// and must take its random numbers from rng. An error, a panic or a value that is not finite counts as a failure.
	Simulator func(parameters []float64, rng *rand.Rand) ([]float64, error)
}

// Simulations are the pairs that succeeded, with the observations as X and the parameters as Y. Leaving the failures out
// does not bias the posterior of an observation, since that is itself a success.
type Simulations struct {
	learn.Pairs
	Failed       int
	FirstFailure string
}

// String gives the counts.
func (s Simulations) String() string {
	text := fmt.Sprintf("%d simulations", s.Len())
	if s.Failed > 0 {
		text += fmt.Sprintf(", and %d more that failed, first with: %s", s.Failed, s.FirstFailure)
	}
	return text
}

const mostSimulations = 10_000_000

func (p Problem) columns() (columns []learn.Column, err error) {
	if len(p.Parameters) == 0 || p.Simulator == nil {
		return nil, errors.New("a problem needs Parameters and a Simulator")
	}
	for k, parameter := range p.Parameters {
		c := learn.Column{Name: parameter.Name, Support: parameter.Support}
		if c.Name == "" {
			c.Name = fmt.Sprint("parameter ", k)
		}
		if parameter.Prior == nil {
			return nil, fmt.Errorf("%s has no Prior: give it one, such as distuv.Normal{Sigma: 1}", c.Name)
		}
		low, high := parameter.Prior.Quantile(0), parameter.Prior.Quantile(1)
		if !(low < high) {
			return nil, fmt.Errorf("the prior of %s runs from %v to %v: give it a range, with the lower end first", c.Name, low, high)
		}
		if c.Support.Low == 0 && c.Support.High == 0 && !(math.IsInf(low, 0) && math.IsInf(high, 0)) {
			c.Support.Low, c.Support.High = low, high
		}
		if err := c.Support.Check(); err != nil {
			return nil, fmt.Errorf("in the support of %s, %w", c.Name, err)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// Simulate draws count parameters from the prior, and runs the simulator on each, on all cores. Each run has its own
// random stream, so the result depends on the seed alone, and a larger count begins with the same runs.
func (p Problem) Simulate(ctx context.Context, count int, seed uint64) (s Simulations, err error) {
	columns, err := p.columns()
	if err != nil {
		return s, err
	} else if count < 1 || count > mostSimulations {
		return s, fmt.Errorf("the count is %d: ask for 1 to %d simulations", count, mostSimulations)
	}
	parameters, observations, failures := mat.NewDense(count, len(columns), nil), make([][]float64, count), make([]error, count)
	var next atomic.Int64
	var workers errgroup.Group
	for worker := range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			for reported := time.Now(); ctx.Err() == nil; {
				i := int(next.Add(1)) - 1
				if i >= count {
					break
				}
				observations[i], failures[i] = p.run(parameters.RawRowView(i), rand.New(rand.NewPCG(seed, rand.NewPCG(uint64(i), 0).Uint64())))
				if worker == 0 && time.Since(reported) > 200*time.Millisecond {
					reported = time.Now()
					learn.Report(ctx, learn.Progress{Task: "simulations", Done: i, Total: count})
				}
			}
			return ctx.Err()
		})
	}
	if err := workers.Wait(); err != nil {
		return s, err
	}
	learn.Report(ctx, learn.Progress{Task: "simulations", Done: count, Total: count})
	var rows []int
	var x []float64
	for i, failure := range failures {
		switch {
		case failure != nil && s.Failed == 0:
			s.Failed, s.FirstFailure = 1, fmt.Sprintf("%v, at %.6g", failure, parameters.RawRowView(i))
		case failure != nil:
			s.Failed++
		case rows != nil && len(observations[i]) != len(observations[rows[0]]):
			return Simulations{}, fmt.Errorf("the simulator returned %d values, and then %d: make it return as many each time", len(observations[rows[0]]), len(observations[i]))
		default:
			rows, x = append(rows, i), append(x, observations[i]...)
		}
	}
	if rows == nil {
		return Simulations{}, fmt.Errorf("all %d simulations failed, the first with: %s", count, s.FirstFailure)
	}
	inputs := make([]learn.Column, len(x)/len(rows))
	for j := range inputs {
		inputs[j].Name = fmt.Sprint("x", j)
	}
	s.Pairs = learn.Pairs{Name: p.Name, X: mat.NewDense(len(rows), len(inputs), x), Y: learn.Rows(parameters, rows...), Columns: &learn.Columns{X: inputs, Y: columns}}
	return s, nil
}

// run draws the parameters in place, and simulates once.
func (p Problem) run(parameters []float64, rng *rand.Rand) (observation []float64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	for k, parameter := range p.Parameters {
		parameters[k] = parameter.Prior.Quantile((float64(rng.Uint64()>>12) + 0.5) / (1 << 52))
		if s := parameter.Support; s.Step > 0 {
			parameters[k] = s.Origin + s.Step*math.Round((parameters[k]-s.Origin)/s.Step)
		}
	}
	if observation, err = p.Simulator(slices.Clone(parameters), rng); err == nil && (len(observation) == 0 || !array.Finite(array.Vector(observation))) {
		err = fmt.Errorf("the observation is %v", observation)
	}
	return slices.Clone(observation), err
}
