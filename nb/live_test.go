package nb

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/manymodes/manymodes/learn"
)

func TestTimeLeftLeavesOutCompilation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cell(false, func() {
			l := &live{}
			for _, step := range []struct {
				after time.Duration
				done  int
				want  string
			}{
				{0, 0, "fit: 0 of 1001"},
				{time.Minute, 1, "fit: 1 of 1001"},
				{2 * time.Second, 101, "fit: 101 of 1001, 18s left"},
				{18 * time.Second, 1001, "fit: 1001 of 1001, done in 1m20s"},
			} {
				time.Sleep(step.after)
				p := learn.Progress{Task: "fit", Done: step.done, Total: 1001}
				if l.update(p); l.status(p) != step.want {
					t.Errorf("got %q, want %q", l.status(p), step.want)
				}
			}
		})
	})
}
