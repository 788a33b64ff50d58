package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/lock"
	"github.com/manymodes/manymodes/kernel/internal/program"
)

const (
	// storeFormat is the folder that stores lie in. It changes whenever package keep or a state is written differently.
	storeFormat = "2"

	ownerFile   = "owner.json"
	stateFile   = "state.json"
	earlierFile = "earlier.json"
	lockFile    = "lock"
	// keptFor is how long the variables of a notebook that is not opened can be restored.
	keptFor = 14 * 24 * time.Hour
)

// A store is the folder of one kernel's variables, named by when it started and locked while it lives. It
// takes over all that the notebook's earlier kernels have left, and holds that for %restore.
type store struct {
	owner   owner
	dir     string
	release func()
	earlier legacy
}

// A legacy is what earlier kernels have left. Of each name it has the latest.
type legacy struct {
	State   *program.State
	Notices []string // of variables that a later declaration has outdated
}

func openStore(connection, scratch string) (*store, error) {
	// A home that was set up for many users may not be theirs to write to.
	usersCache, _ := os.UserCacheDir()
	roots := []string{cmp.Or(os.Getenv(env.VariablesVar), filepath.Join(env.Home(), "variables")),
		filepath.Join(cmp.Or(usersCache, scratch), "manymodes", "variables"), filepath.Join(scratch, "variables")}
	if os.Getenv(env.ResultsVar) != "" { // Nobody restarts a headless run.
		roots = roots[2:]
	}
	var failures error
	for _, root := range roots {
		s, err := newStore(root, newOwner(connection))
		if err == nil {
			return s, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func newStore(root string, o owner) (s *store, err error) {
	s = &store{owner: o, earlier: legacy{State: program.NewState()}}
	if root, err = filepath.Abs(root); err != nil { // %cd must not move it.
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(root, storeFormat), 0o755); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(filepath.Join(root, storeFormat), fmt.Sprintf("%020d-", time.Now().UnixNano())); err != nil {
		return nil, err
	}
	if s.release, err = lock.Try(filepath.Join(s.dir, lockFile)); s.release == nil {
		return nil, errors.Join(errors.New("cannot lock "+s.dir), err)
	}
	if err := s.write(ownerFile, s.owner); err != nil {
		return nil, err
	}
	s.restorable()
	prune(root)
	return s, nil
}

// ifEnded calls f while it has the lock of a store whose kernel has ended.
func ifEnded(dir string, f func()) {
	if release, _ := lock.Try(filepath.Join(dir, lockFile)); release != nil {
		defer release()
		f()
	}
}

// prune removes the stores that have not been used for long, in any format.
func prune(root string) {
	dirs, _ := fs.Glob(os.DirFS(root), "*/*") // The pattern is well formed.
	for _, dir := range dirs {
		dir = filepath.Join(root, dir)
		// A folder that no kernel has made has no state.
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > keptFor && (exists(dir, stateFile) || exists(dir, ownerFile)) {
			ifEnded(dir, func() { _, _ = os.RemoveAll(dir), os.Remove(filepath.Dir(dir)) }) // The second fails unless it is empty.
		}
	}
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// restorable returns what %restore would bring back. It looks each time, since a kernel may be slow to end.
func (s *store) restorable() *program.State {
	entries, _ := os.ReadDir(filepath.Dir(s.dir)) // If it is gone, so are they.
	for _, entry := range entries {
		var o owner
		if dir := filepath.Join(filepath.Dir(s.dir), entry.Name()); dir != s.dir && read(dir, ownerFile, &o) && s.owner.follows(o) {
			ifEnded(dir, func() { _ = s.inherit(dir, o) }) // What cannot be taken over now stays where it is.
		}
	}
	return s.earlier.State
}

// inherit takes over a store that is newer than those before it.
func (s *store) inherit(dir string, o owner) error {
	next, theirs, last := s.earlier, legacy{State: program.NewState()}, program.NewState()
	read(dir, earlierFile, &theirs)
	read(dir, stateFile, last)
	next.Notices = slices.Concat(next.Notices, theirs.Notices)
	for _, newer := range []*program.State{theirs.State, last} {
		var notices []string
		next.State, notices = newer.Over(next.State)
		next.Notices = append(next.Notices, notices...)
	}
	for _, v := range next.State.Variables {
		from, to := filepath.Join(dir, v.File), filepath.Join(s.dir, v.File)
		if !exists(s.dir, v.File) && exists(dir, v.File) && os.Link(from, to) != nil { // Some disks have no links.
			if err := os.Rename(from, to); err != nil {
				return err
			}
		}
	}
	s.earlier, s.owner.Cells = next, slices.Compact(slices.Sorted(slices.Values(append(o.Cells, s.owner.Cells...))))
	if err := errors.Join(s.write(ownerFile, s.owner), s.write(earlierFile, s.earlier)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// restored forgets of the earlier kernels what is now this one's, so that it stays away if it is removed.
func (s *store) restored(names []string) error {
	state, _ := s.earlier.State.Remove(names)
	if s.earlier = (legacy{State: state}); len(state.Variables) == 0 {
		s.earlier.State = program.NewState()
	}
	return s.write(earlierFile, s.earlier)
}

func (s *store) noteCell(id, code string) {
	if !slices.Contains(s.owner.Cells, mark(id, code)) {
		s.owner.Cells = append(s.owner.Cells, mark(id, code))
		_ = s.write(ownerFile, s.owner) // Saving the state will meet any error again.
	}
}

func read(dir, name string, value any) bool {
	content, err := os.ReadFile(filepath.Join(dir, name))
	return err == nil && json.Unmarshal(content, value) == nil
}

// write leaves a file whole or old, but no cell waits for the disk.
func (s *store) write(name string, value any) error {
	content, err := json.Marshal(value)
	if name = filepath.Join(s.dir, name); err == nil {
		if err = os.WriteFile(name+".new", content, 0o600); err == nil {
			err = os.Rename(name+".new", name)
		}
	}
	return err
}

// save also removes the files that no variable needs any more, and those of a cell that failed.
func (s *store) save(state *program.State) error {
	if err := s.write(stateFile, state); err != nil {
		return errors.Join(errors.New("the cell has run, but %restore will not know of it"), err)
	}
	needed := map[string]bool{}
	for _, state := range []*program.State{state, s.earlier.State} {
		for _, v := range state.Variables {
			needed[v.File] = true
		}
	}
	entries, _ := os.ReadDir(s.dir) // If it is gone, so are they.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".value" && !needed[entry.Name()] {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
	return nil
}

func (s *store) close(state *program.State) {
	if state.IsEmpty() && s.earlier.State.IsEmpty() {
		_ = os.RemoveAll(s.dir)
	}
	s.release()
}
