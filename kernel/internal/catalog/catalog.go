// Package catalog lists the data sets that the notebooks can use, and downloads those whose files
// have pinned checksums.
package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Set is one data set.
type Set struct {
	Name        string // as `data get` takes it
	Folder      string // under the data folder; "" for a set that is built in
	Description string
	Terms       string
	Page        string // where its makers offer it
	Files       []File // none unless it can be downloaded
	Mirror      string // a second address of the folder that holds the files
}

// File is one download.
type File struct {
	URL    string
	Bytes  int64
	SHA256 string
}

// State says whether a set can be used.
type State string

// The states of a set.
const (
	BuiltIn    State = "built in"
	Present    State = "present"
	Incomplete State = "incomplete"
	Absent     State = "absent"
)

// Find returns the set of that name or folder, in any letter case.
func Find(name string) (Set, error) {
	var names []string
	for _, set := range Sets() {
		if strings.EqualFold(name, set.Name) || (name != "" && strings.EqualFold(name, set.Folder)) {
			return set, nil
		}
		if len(set.Files) > 0 {
			names = append(names, set.Name)
		}
	}
	return Set{}, fmt.Errorf("no data set is called %q; those that can be downloaded are %s", name, strings.Join(names, ", "))
}

// Bytes returns the size of the download.
func (s Set) Bytes() (total int64) {
	for _, f := range s.Files {
		total += f.Bytes
	}
	return total
}

// State looks for the set under the data folder. It goes by names, and reads no file.
func (s Set) State(dir string) State {
	if s.Folder == "" {
		return BuiltIn
	}
	if dir == "" {
		return Absent
	}
	entries, _ := os.ReadDir(filepath.Join(dir, s.Folder))
	names, nested := map[string]bool{}, false
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") {
			names[strings.TrimSuffix(name, ".gz")] = true
			nested = nested || entry.IsDir() || strings.EqualFold(filepath.Ext(name), ".zip")
		}
	}
	if len(names) == 0 {
		return Absent
	}
	for _, f := range s.Files {
		if !nested && !names[strings.TrimSuffix(f.name(), ".gz")] {
			return Incomplete
		}
	}
	return Present
}

func (f File) name() string { return f.URL[strings.LastIndex(f.URL, "/")+1:] }
