package data

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

const (
	maxValues = 1 << 28 // in one set: 2 GiB of float64
	maxFiles  = 300_000 // under one folder; all of ALOI's views and masks are 147,000
)

func checkValues(cases, each int) error {
	if each > 0 && cases > maxValues/each {
		return fmt.Errorf("%d cases of %d values pass the limit of %d values; ask for fewer or smaller ones", cases, each, maxValues)
	}
	return nil
}

// A source is every file under a folder, with zip archives opened in place, in name order. One that
// could not be opened has no files, and gives its error when any is asked for.
type source struct {
	root     string
	files    []file
	archives []io.Closer
	visited  map[string]bool
	err      error
}

type absentError struct{ message string }

func (e absentError) Error() string        { return e.message }
func (e absentError) Is(target error) bool { return target == fs.ErrNotExist }

func absent(format string, args ...any) error {
	return absentError{"data: " + fmt.Sprintf(format, args...)}
}

// openSet opens the set's own folder under the data folder.
func openSet(dir, folder string) *source {
	if dir == "" {
		return &source{err: absent("no data folder was given to find %s in; pass --data DIR", folder)}
	}
	return openSource(filepath.Join(dir, folder))
}

func openSource(root string) *source {
	watch.File(root)
	s := &source{root: root, visited: map[string]bool{}}
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		s.err = absent("%s does not exist", root)
	} else if s.err = s.walk(root, ""); s.err != nil {
		s.files = nil
	}
	slices.SortStableFunc(s.files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	return s
}

func (s *source) close() {
	for _, archive := range s.archives {
		_ = archive.Close() // only read
	}
}

func (s *source) walk(where, name string) error {
	f := onDisk(cmp.Or(name, filepath.Base(where)), where)
	info, err := os.Stat(where)
	switch {
	case err != nil: // a broken link matters only if it is read
		return s.add(f)
	case info.IsDir():
		return s.walkFolder(f, name)
	case !info.Mode().IsRegular():
		return nil
	case f.ext() == ".zip":
		return s.walkArchive(f)
	}
	f.size = info.Size()
	return s.add(f)
}

func (s *source) walkFolder(folder file, name string) error {
	target, err := filepath.EvalSymlinks(folder.where)
	if err != nil {
		return folder.fail(err)
	}
	if s.visited[target] {
		return nil
	}
	s.visited[target] = true
	entries, err := os.ReadDir(folder.where)
	if err != nil {
		return folder.fail(err)
	}
	for _, entry := range entries {
		if stray(entry.Name()) {
			continue
		}
		if err := s.walk(filepath.Join(folder.where, entry.Name()), path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) walkArchive(f file) error {
	archive, err := zip.OpenReader(f.where)
	if err != nil {
		return f.fail(fmt.Errorf("%w; fetch or copy it again", err))
	}
	s.archives = append(s.archives, archive)
	for _, entry := range archive.File {
		name := path.Clean(strings.ReplaceAll(entry.Name, `\`, "/"))
		if entry.FileInfo().IsDir() || slices.ContainsFunc(strings.Split(name, "/"), stray) {
			continue
		}
		member := file{path.Join(path.Dir(f.name), name), f.where + ": " + name, int64(entry.UncompressedSize64), entry.Open}
		if err := s.add(member); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) add(f file) error {
	if len(s.files) == maxFiles {
		return fmt.Errorf("data: %s holds more than %d files; give a smaller folder", s.root, maxFiles)
	}
	s.files = append(s.files, f)
	return nil
}

// stray reports whether a file or folder is an operating system's litter.
func stray(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir"
}

// pick returns the files that keep accepts. An archive beside its unpacked copy counts once.
func (s *source) pick(keep func(file) bool) []file {
	var files []file
	for _, f := range s.files {
		last := len(files) - 1
		if keep(f) && (last < 0 || files[last].name != f.name || files[last].size != f.size) {
			files = append(files, f)
		}
	}
	return files
}

// lacks is the error for a folder without the wanted files: an absent set if the folder is empty,
// and otherwise a mistake that the user should hear of.
func (s *source) lacks(what string) error {
	if len(s.files) == 0 {
		return cmp.Or(s.err, absent("%s is empty", s.root))
	}
	return fmt.Errorf("data: %s has no %s; unpack any archive other than a zip", s.root, what)
}

// spread returns at most limit of the items, evenly spaced.
func spread[T any](items []T, limit int) []T {
	if len(items) <= limit {
		return items
	}
	kept := make([]T, limit)
	for i := range kept {
		kept[i] = items[i*len(items)/limit]
	}
	return kept
}

// title names a user's set after its folder, without the rest of the path.
func (s *source) title() string {
	if whole, err := filepath.Abs(s.root); err == nil {
		return filepath.Base(whole)
	}
	return filepath.Base(s.root)
}

// match returns the files whose name matches the pattern in any letter case. For each of the
// pattern's groups, it also returns what that matched in each file.
func (s *source) match(pattern string) (files []file, groups [][]string) {
	re := regexp.MustCompile(`(?:^|/)(?:` + pattern + `)$`)
	files, groups = s.pick(func(f file) bool { return re.MatchString(strings.ToLower(f.name)) }), make([][]string, re.NumSubexp())
	for _, f := range files {
		for g, text := range re.FindStringSubmatch(strings.ToLower(f.name))[1:] {
			groups[g] = append(groups[g], text)
		}
	}
	return files, groups
}

// one returns the first file that matches the pattern; what describes it.
func (s *source) one(pattern, what string) (file, error) {
	files, _ := s.match(pattern)
	if len(files) == 0 {
		return file{}, s.lacks(what)
	}
	return files[0], nil
}

// readParts reads the training and the test part of a set, by the names that its files give them.
func readParts[T any](dir, folder, first, second string, read func(s *source, part string) (T, error)) (train, test T, err error) {
	s := openSet(dir, folder)
	defer s.close()
	if train, err = read(s, first); err == nil {
		test, err = read(s, second)
	}
	return train, test, err
}
