package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/manymodes/manymodes/internal/env"
)

// entryName matches the cache's own files. Nothing else in its folder is ever listed or removed.
var entryName = regexp.MustCompile(`^[0-9a-f]{32}\.(result|checkpoint)$`)

// draftName matches what a process that was killed while it saved leaves behind.
var draftName = regexp.MustCompile(`^\.[0-9a-f]{32}\.(result|checkpoint)`)

const (
	labelSuffix = ".label"
	// Listing the folder after every small write would slow a loop of cached calls.
	evictEvery    = 5 * time.Second
	abandonedTime = time.Hour
)

// An Entry is a result or a checkpoint in the cache.
type Entry struct {
	Path  string
	Bytes int64
	Used  time.Time
}

// Kind returns "result" or "checkpoint".
func (e Entry) Kind() string { return strings.TrimPrefix(filepath.Ext(e.Path), ".") }

// Label returns what the entry's writer called it, or "".
func (e Entry) Label() string {
	label, _ := os.ReadFile(e.Path + labelSuffix)
	return string(label)
}

// Remove deletes the entry. Another process may have done so first.
func (e Entry) Remove() error {
	if err := os.Remove(e.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(e.Path + labelSuffix)
	return nil
}

// List returns the entries of a cache, the most recently used first.
func List(dir string) ([]Entry, error) { return matching(dir, entryName) }

func matching(dir string, name *regexp.Regexp) (entries []Entry, err error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the cache: %w", err)
	}
	for _, file := range files {
		if !name.MatchString(file.Name()) {
			continue
		}
		if info, err := file.Info(); err == nil && info.Mode().IsRegular() {
			entries = append(entries, Entry{filepath.Join(dir, file.Name()), info.Size(), info.ModTime()})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(b.Used.Compare(a.Used), cmp.Compare(a.Path, b.Path)) })
	return entries, nil
}

// Beyond returns the least recently used of a List that must go for the rest to fit in limit bytes.
func Beyond(entries []Entry, limit int64) []Entry {
	for i, e := range entries {
		if limit -= e.Bytes; limit < 0 {
			return entries[i:]
		}
	}
	return nil
}

// RemoveDrafts deletes the half-written files that nothing is still writing.
func RemoveDrafts(dir string) {
	drafts, _ := matching(dir, draftName)
	for _, draft := range drafts {
		if time.Since(draft.Used) > abandonedTime {
			_ = draft.Remove()
		}
	}
}

// Used marks an entry as recently used. Access times will not do, since many disks keep none.
func Used(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now) // A cache that cannot be written to still serves.
}

// room is how many more bytes fitted in dir when this process last looked.
var room struct {
	sync.Mutex
	dir     string
	bytes   int64
	checked time.Time
}

// Wrote labels an entry that has just been saved, and evicts the least recently used ones beyond the
// cache's limit. The new entry stays even if it alone is too large.
func Wrote(path, label string) {
	Used(path)
	_ = os.WriteFile(path+labelSuffix, []byte(label), 0o644)
	info, err := os.Stat(path)
	limit, badLimit := env.CacheLimit()
	if err != nil || badLimit != nil { // The command refuses a bad limit. Nothing is evicted on a guess.
		return
	}
	dir := filepath.Dir(path)
	room.Lock()
	defer room.Unlock()
	if room.bytes -= info.Size(); room.dir == dir && room.bytes >= 0 && time.Since(room.checked) < evictEvery {
		return
	}
	entries, _ := List(dir)
	surplus := Beyond(entries, limit)
	for _, e := range surplus {
		if e.Path != filepath.Clean(path) {
			_ = e.Remove()
		}
	}
	room.dir, room.bytes, room.checked = dir, limit-Total(entries), time.Now()
	RemoveDrafts(dir)
}

// Total returns the bytes that the entries take.
func Total(entries []Entry) (bytes int64) {
	for _, e := range entries {
		bytes += e.Bytes
	}
	return bytes
}
