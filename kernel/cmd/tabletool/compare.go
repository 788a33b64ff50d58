package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/learn/predict"
)

const (
	mostPredicted = 2000 // of the held-out rows, for coverage and figures
	mostChained   = 400  // values of y likewise, where there are several outputs
	mostBlind     = 5000 // rows for the model without inputs
	mostShuffled  = 300_000

	mostLoss    = 6 // nats that a model can lose to the best on one row
	priceOfANet = 3 // nats over all the held-out rows or groups, by which a less simple model must also lead
)

type entry struct {
	candidate
	model      model
	score      learn.Estimate
	prediction predict.Prediction // of the first held-out rows
	seconds    float64
	capped     learn.Estimate // the score that chooses the winner
}

// sideBySide runs the jobs, as many at once as there are cores.
func sideBySide(jobs ...func() error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, job := range jobs {
		group.Go(job)
	}
	return group.Wait()
}

// compare trains and scores each candidate. One that fails is left out with a note, unless all do.
func (t tool) compare(ctx context.Context, s *study) (failure error) {
	names := slices.DeleteFunc(slices.Clone(request.Models), func(name string) bool { return !slices.Contains(s.Models, name) })
	entries, errs := make([]entry, len(names)), make([]error, len(names))
	var jobs []func() error
	for k, name := range slices.Backward(names) { // The slowest start first.
		if entries[k].candidate, errs[k] = newCandidate(name, s.outputs, s.Fit); errs[k] == nil {
			jobs = append(jobs, func() error {
				errs[k] = s.try(t.announce(ctx, entries[k].title, s.train), &entries[k], s.train, s.held)
				return ctx.Err()
			})
		}
	}
	if err := sideBySide(jobs...); err != nil {
		return err
	}
	for k, err := range errs {
		if failure = cmp.Or(failure, err); err == nil {
			s.entries = append(s.entries, entries[k])
		} else {
			s.note("%s was left out: %v", entries[k].title, err)
			t.tell("Note", s.notes[len(s.notes)-1])
		}
	}
	if len(s.entries) == 0 {
		return fmt.Errorf("no model could be fitted: %w", failure)
	}
	s.rank(s.entries)
	return nil
}

func (s *study) try(ctx context.Context, e *entry, train, held learn.Pairs) (err error) {
	began := time.Now()
	if e.model, err = e.train(ctx, s.Seed, learn.StopEarly, train); err != nil {
		return err
	}
	e.seconds = time.Since(began).Seconds()
	if e.score, err = e.model.LogProb(ctx, held); err == nil {
		e.score.StdErr = s.mean(e.score.Cases).StdErr
		e.prediction, err = e.model.Predict(ctx, held.Head(s.shown().Len()).X)
	}
	if err != nil {
		return errors.New(renumber(err.Error(), s.heldLine))
	}
	return nil
}

// rank takes entries with the simplest first, and puts the winner first: the simplest that no other plainly beats. The
// others follow by their scores. A row on which a model does far worse than another counts only so much against it.
func (s *study) rank(entries []entry) {
	for k := range entries {
		cases := slices.Clone(entries[k].score.Cases)
		for i := range cases {
			for _, other := range entries {
				cases[i] = max(cases[i], other.score.Cases[i]-mostLoss)
			}
		}
		entries[k].capped = learn.Mean(cases)
	}
	best := slices.MaxFunc(entries, func(a, b entry) int { return cmp.Compare(a.capped.Value, b.capped.Value) }).capped
	winner := slices.IndexFunc(entries, func(e entry) bool {
		lead := s.lead(best, e.capped)
		return lead.Value <= max(lead.StdErr, priceOfANet/float64(len(s.heldBlocks)))
	})
	entries[0], entries[winner] = entries[winner], entries[0]
	slices.SortStableFunc(entries[1:], func(a, b entry) int { return cmp.Compare(b.score.Value, a.score.Value) })
}

// conclude trains the winner's kind on all the rows, and a model without the inputs.
func (t tool) conclude(ctx context.Context, s *study) error {
	winner := s.entries[0].candidate
	return sideBySide(func() (err error) {
		s.final, err = winner.train(t.announce(ctx, winner.title, s.all), s.Seed, learn.Refit, s.all)
		return err
	}, func() error {
		rows := rand.New(rand.NewPCG(s.Seed, 2)).Perm(s.train.Len())
		blind := entry{candidate: winner.blind(s.outputs, s.Fit)}
		if s.try(ctx, &blind, withoutInputs(s.train.Rows(rows[:min(len(rows), mostBlind)]...)), withoutInputs(s.held)) == nil {
			s.blind = &blind
		}
		return ctx.Err()
	})
}

func withoutInputs(p learn.Pairs) learn.Pairs {
	p.X, p.Columns = mat.NewDense(p.Len(), 1, nil), &learn.Columns{X: make([]learn.Column, 1), Y: p.Columns.Y}
	return p
}

// An importance is what the winner loses on the held-out rows when one input is shuffled among them.
type importance struct {
	name string
	loss learn.Estimate
}

// importances returns each input's, the greatest first.
func (s *study) importances(ctx context.Context) (all []importance, err error) {
	columns, winner := s.held.Columns.X, s.entries[0]
	held := s.held.Head(min(mostPredicted, max(50, mostShuffled/len(columns)/len(s.outputs))))
	others := learn.Rows(held.X, rand.New(rand.NewPCG(s.Seed, 3)).Perm(held.Len())...)
	from := 0
	for _, c := range columns {
		shuffled := held
		shuffled.X = mat.DenseCopyOf(held.X)
		for j := from; j < from+c.Width(); j++ {
			shuffled.X.SetCol(j, mat.Col(nil, j, others))
		}
		score, err := winner.model.LogProb(ctx, shuffled)
		if err != nil {
			return nil, err
		}
		for i, after := range score.Cases {
			score.Cases[i] = math.Max(-mostLoss, math.Min(winner.score.Cases[i]-after, mostLoss))
		}
		all, from = append(all, importance{c.Name, s.mean(score.Cases)}), from+c.Width()
	}
	slices.SortStableFunc(all, func(a, b importance) int { return cmp.Compare(b.loss.Value, a.loss.Value) })
	return all, nil
}

// shown returns the held-out rows that each model predicts in full.
func (s *study) shown() learn.Pairs {
	if len(s.outputs) > 1 {
		return s.held.Head(max(2*reportRows, mostChained/len(s.outputs)))
	}
	return s.held.Head(min(mostPredicted, 1<<15/s.held.Y.RawMatrix().Cols))
}

// speaking keeps the lines of models that train side by side apart.
var speaking sync.Mutex

// announce says what is being fitted, and returns a context whose watcher speaks now and then in a long run.
func (t tool) announce(ctx context.Context, title string, rows learn.Pairs) context.Context {
	spoke := time.Now()
	say := func(format string, args ...any) {
		speaking.Lock()
		defer speaking.Unlock()
		_, _ = fmt.Fprintf(t.stderr, "%s: %s\n", title, fmt.Sprintf(format, args...))
	}
	say("fitting to %d rows", rows.Len())
	return learn.WithProgress(ctx, func(p learn.Progress) {
		if time.Since(spoke) > 15*time.Second {
			spoke = time.Now()
			say("step %d of at most %d", p.Done, p.Total)
		}
	})
}
