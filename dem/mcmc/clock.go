package mcmc

import "time"

// A clock measures work against a Budget: by the wall, or by counting transitions if it has a Pace.
// A nil clock never runs out.
type clock struct {
	budget, pace time.Duration
	began        time.Time
	transitions  int // of one run each
}

func (c *clock) count(transitions int) {
	if c != nil {
		c.transitions += transitions
	}
}

func (c *clock) spent() time.Duration {
	switch {
	case c == nil:
		return 0
	case c.pace > 0:
		return time.Duration(c.transitions) * c.pace
	}
	return time.Since(c.began)
}

func (c *clock) affords(more time.Duration) bool { return c == nil || c.spent()+more < c.budget }
