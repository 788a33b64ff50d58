package learn

import "context"

// Progress is a report from a long call.
type Progress struct {
	Task        string // what is running, such as "SFNN on bishop"
	Done, Total int
	Curves      []Curve // the learning curves so far, if there are any
	Note        string  // something to say once, such as "resumed at step 300"
}

// A Curve is a quantity measured as training goes.
type Curve struct {
	Name   string
	Steps  []float64
	Values []float64
}

type progressKey struct{}

// WithProgress returns a context under which long calls report to watch, a few times a second.
func WithProgress(ctx context.Context, watch func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, watch)
}

// Report passes p to the context's watcher, if it has one. A loop of your own calls it to get a
// notebook's live display.
func Report(ctx context.Context, p Progress) {
	if watch, ok := ctx.Value(progressKey{}).(func(Progress)); ok && watch != nil {
		watch(p)
	}
}
