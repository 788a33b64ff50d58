package train

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
)

const checkpointKind = "checkpoint"

// A checkpoint is all that a run has made after Step updates. The random state is the job's seed
// and Step. Its file's arrays are State, then those of Best, then those of each snapshot.
type checkpoint struct {
	Step      int
	Seconds   float64
	Sum       float64 // of the metric over the steps after SumFrom
	SumFrom   int
	Curves    []learn.Curve
	Best      *Snapshot
	Snapshots []Snapshot
	Params    int // arrays in a snapshot

	State []array.Array `json:"-"`
}

func (c *checkpoint) metricCurve() *learn.Curve { return &c.Curves[0] }
func (c *checkpoint) scoreCurve() *learn.Curve  { return &c.Curves[1] }

func (c *checkpoint) kept() []*Snapshot {
	var kept []*Snapshot
	if c.Best != nil {
		kept = append(kept, c.Best)
	}
	for i := range c.Snapshots {
		kept = append(kept, &c.Snapshots[i])
	}
	return kept
}

func (c *checkpoint) MarshalBinary() ([]byte, error) {
	arrays := slices.Clone(c.State)
	for _, s := range c.kept() {
		arrays = append(arrays, s.Arrays...)
	}
	return modelfile.Encode(checkpointKind, c, arrays)
}

func (c *checkpoint) UnmarshalBinary(file []byte) error {
	arrays, err := modelfile.Decode(file, checkpointKind, c)
	if err != nil {
		return err
	}
	states := len(arrays) - c.Params*len(c.kept())
	if c.Params < 0 || states < c.Params {
		return errors.New("the file's arrays do not match its header")
	}
	c.State, arrays = arrays[:states], arrays[states:]
	for _, s := range c.kept() {
		s.Arrays, arrays = arrays[:c.Params], arrays[c.Params:]
	}
	return nil
}

// resume starts from the job's checkpoint if it has a whole one, and says which way it went.
func (r *runner) resume() error {
	job := r.job
	r.checkpoint = checkpoint{State: job.State, Params: job.Params, Curves: []learn.Curve{{Name: job.Metric}}}
	if job.Score != nil {
		r.Curves = append(r.Curves, learn.Curve{Name: "validation"})
	}
	if job.Snapshots > 0 {
		r.Snapshots = []Snapshot{{Arrays: job.State[:job.Params]}}
	}
	dir := store.Dir(r.ctx)
	if dir == "" {
		return nil
	}
	key, err := job.identify()
	if err != nil {
		return err
	}
	r.path = filepath.Join(dir, key+".checkpoint")
	var found checkpoint
	switch err := modelfile.Load(r.path, &found); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil || !array.SameShapes(found.State, job.State) || len(found.Curves) != len(r.Curves):
		r.report(fmt.Sprintf("The checkpoint of %s is damaged, so it starts again.", job.Task))
	default:
		r.checkpoint = found
		store.Used(r.path)
		if !r.finished() {
			r.report(fmt.Sprintf("%s resumes at step %d of %d.", job.Task, r.Step, job.Steps))
		}
	}
	return nil
}

// save warns rather than fails: a full disk should not cost the run.
func (r *runner) save() {
	if r.path == "" {
		return
	}
	if err := modelfile.Save(r.path, &r.checkpoint); err != nil {
		r.report(fmt.Sprintf("%s goes on with no checkpoint: %v.", r.job.Task, err))
		r.path = ""
	} else if filepath.Dir(r.path) == env.Cache() { // Only the cache has a limit: a user's own folder loses nothing.
		store.Wrote(r.path, r.job.Task)
	}
	r.saved = time.Now()
}
