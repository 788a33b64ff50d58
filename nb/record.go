package nb

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/google/renameio/v2"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

// A recorded is a result as a headless run receives it, and as the cache keeps it.
type recorded struct {
	ID      string
	Line    []byte // of JSON
	Shard   []byte // the file of its AIS runs, if it has any
	Refusal string // why a sweep cannot pool those
}

func record(entry results.Entry, logZ encoding.BinaryMarshaler, estimate learn.Estimate) (err error) {
	if entry.ID == "" {
		return errors.New("a result has no ID")
	}
	if sum := entry.Value + entry.StdErr; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return fmt.Errorf("result %s is %v ± %v, and only finite numbers can be recorded", entry.ID, entry.Value, entry.StdErr)
	}
	entry.Warnings = append([]string{}, entry.Warnings...) // [] rather than null
	r := recorded{ID: entry.ID}
	if r.Line, err = json.Marshal(entry); err != nil {
		return err
	}
	if z, ok := logZ.(fmt.Stringer); logZ != nil && (!ok || z.String() != estimate.String()) {
		r.Refusal = fmt.Sprintf("result %s is %v, which is not its LogZ: give LogZ only with that same estimate", r.ID, estimate)
	} else if logZ != nil {
		if r.Shard, err = logZ.MarshalBinary(); err != nil {
			r.Refusal = fmt.Sprintf("the LogZ of result %s cannot be saved: %v", r.ID, err)
		}
	}
	return r.write()
}

func (r recorded) write() error {
	if recordings.Lock(); recordings.open > 0 {
		recordings.made = append(recordings.made, madeOn{r, goroutine()})
	}
	recordings.Unlock()
	if name := os.Getenv(env.ResultsVar); name != "" {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(file, "%s\n", r.Line)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	dir := os.Getenv(env.ShardsVar)
	switch file := filepath.Join(dir, results.ShardName(r.ID)); {
	case dir == "":
		return nil
	case r.Refusal != "":
		return errors.New(r.Refusal)
	case r.Shard == nil:
		return os.RemoveAll(file) // Of several results with one ID, the last counts.
	default:
		return renameio.WriteFile(file, r.Shard, 0o644, renameio.WithTempDir(dir))
	}
}

// recordings holds what has been recorded while any cached function runs.
var recordings struct {
	sync.Mutex
	open int
	made []madeOn
}

type madeOn struct {
	recorded
	goroutine string
}

// goroutine names the caller's.
func goroutine() string {
	heading := make([]byte, 40)
	name, _, _ := bytes.Cut(heading[:runtime.Stack(heading, false)], []byte(" ["))
	return string(name)
}

// recordedDuring runs work. It returns what that has recorded on this goroutine, and whether anything was on another.
func recordedDuring(work func()) (here []recorded, elsewhere bool) {
	recordings.Lock()
	start := len(recordings.made)
	recordings.open++
	recordings.Unlock()
	defer func() {
		recordings.Lock()
		defer recordings.Unlock()
		for _, made := range recordings.made[start:] {
			if made.goroutine == goroutine() {
				here = append(here, made.recorded)
			} else {
				elsewhere = true
			}
		}
		if recordings.open--; recordings.open == 0 {
			recordings.made = nil
		}
	}()
	work()
	return nil, false
}
