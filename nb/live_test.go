package nb

import (
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/manymodes/manymodes/learn"
)

func TestTimeLeftLeavesOutCompilation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cell(false, func() {
			l, fit := &live{}, new(task)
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
				if l.update(fit, p); fit.status(p) != step.want {
					t.Errorf("got %q, want %q", fit.status(p), step.want)
				}
			}
		})
	})
}

func TestTasksThatRunAtOnceTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		output, _ := cell(true, func() {
			short, long := cellDisplay.watcher(), cellDisplay.watcher()
			for step := range 5 {
				if step <= 2 {
					short(learn.Progress{Task: "short", Done: step, Total: 2})
				}
				time.Sleep(time.Second)
				long(learn.Progress{Task: "long", Done: step, Total: 4})
				time.Sleep(time.Second)
			}
		})
		want := []string{"short: 0 of 2", "short: 1 of 2", "short: 2 of 2, done in 4s",
			"long: 2 of 4, 4s left, task 2 of this cell", "long: 3 of 4, 2s left, task 2 of this cell",
			"long: 4 of 4, done in 8s, task 2 of this cell"}
		if got := regexp.MustCompile(`(short|long): [^<]*`).FindAllString(output, -1); !slices.Equal(got, want) {
			t.Errorf("the display showed %q, want %q", got, want)
		}
	})
}

func TestASilentTaskGivesUpTheDisplay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		output, _ := cell(true, func() {
			cellDisplay.watcher()(learn.Progress{Task: "abandoned", Total: 9})
			time.Sleep(heldFor)
			cellDisplay.watcher()(learn.Progress{Task: "next", Done: 1, Total: 9})
		})
		expectAll(t, output, "next: 1 of 9, task 2 of this cell")
	})
}
