package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/program"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

const (
	stateFile = "state.json"
	lockFile  = "lock"
	// keptFor is how long the variables of a notebook that is not opened can be restored.
	keptFor = 14 * 24 * time.Hour
)

// A store is the folder of one kernel's variables. Those of one notebook's kernels lie side by
// side, named by when they started, and each is locked while its kernel lives.
type store struct {
	notebook string // its file, if Jupyter has said
	dir      string
	lock     *flock.Flock
}

func openStore(connection, scratch string) (*store, error) {
	s := new(store)
	if name := os.Getenv("JPY_SESSION_NAME"); name != "" {
		s.notebook, _ = filepath.Abs(name) // Without it, the connection names the notebook.
	}
	// A home that was set up for many users may not be theirs to write to.
	usersCache, _ := os.UserCacheDir()
	parents := []string{env.Home(), filepath.Join(cmp.Or(usersCache, scratch), "manymodes"), scratch}
	if os.Getenv(env.ResultsVar) != "" { // Nobody restarts a headless run.
		parents = []string{scratch}
	}
	var err error
	for _, parent := range parents {
		root := filepath.Join(parent, "variables")
		s.dir = filepath.Join(root, step.Key(cmp.Or(s.notebook, connection)), fmt.Sprintf("%020d", time.Now().UnixNano()))
		if err = os.MkdirAll(s.dir, 0o700); err == nil {
			s.lock = flock.New(filepath.Join(s.dir, lockFile))
			defer s.prune(root)
			return s, s.lock.Lock()
		}
	}
	return nil, err
}

// ended lists the folders that match a pattern and whose kernels have ended, the latest first.
func ended(pattern string) []string {
	dirs, _ := filepath.Glob(pattern) // The home may have a name that matches nothing.
	slices.Reverse(dirs)
	return slices.DeleteFunc(dirs, func(dir string) bool {
		lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
		defer lock.Close() //nolint:errcheck // It was only a test.
		free, _ := lock.TryRLock()
		return !free
	})
}

// prune leaves of this notebook what %restore would bring back, and of others what is recent.
func (s *store) prune(root string) {
	restorable, _ := s.earlier()
	for _, dir := range ended(filepath.Join(root, "*", "*")) {
		info, err := os.Stat(dir)
		if dir != restorable && (filepath.Dir(dir) == filepath.Dir(s.dir) || (err == nil && time.Since(info.ModTime()) > keptFor)) {
			_, _ = os.RemoveAll(dir), os.Remove(filepath.Dir(dir)) // The second fails unless it is empty.
		}
	}
}

// earlier returns the last state of this notebook's last kernel that had variables, or nil.
func (s *store) earlier() (dir string, state *program.State) {
	for _, dir := range ended(filepath.Join(filepath.Dir(s.dir), "*")) {
		state := program.NewState()
		content, err := os.ReadFile(filepath.Join(dir, stateFile))
		if err == nil && json.Unmarshal(content, state) == nil && len(state.Variables) > 0 {
			return dir, state
		}
	}
	return "", nil
}

func (s *store) save(state *program.State) error {
	content, err := json.Marshal(state)
	if name := filepath.Join(s.dir, stateFile); err == nil { // It is whole or old, but no cell waits for the disk.
		if err = os.WriteFile(name+".new", content, 0o600); err == nil {
			err = os.Rename(name+".new", name)
		}
	}
	if err != nil {
		return errors.Join(errors.New("the cell has run, but %restore will not know of it"), err)
	}
	return nil
}

func (s *store) close(state *program.State) {
	if len(state.Variables) == 0 {
		_, _ = os.RemoveAll(s.dir), os.Remove(filepath.Dir(s.dir))
	}
	_ = s.lock.Close() // The process is ending.
}
