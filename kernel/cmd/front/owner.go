package main

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

// An owner is the notebook that a kernel has served. Its name alone will not do: a notebook is renamed, and
// the next one is Untitled.ipynb again.
type owner struct {
	Kernel string // Jupyter's id, which a restart keeps
	Path   string // when the kernel started, if Jupyter has said
	File   fileID
	Cells  []string // those that have run: see mark
}

// A fileID tells a file from others whatever it is called. Inodes are used again, so it also has the time at
// which the file was made, where the system keeps that. It is zero if there is no file.
type fileID struct {
	Inode uint64
	Born  int64
}

func newOwner(connection string) owner {
	o := owner{Kernel: step.Key(connection)}
	if name := os.Getenv("JPY_SESSION_NAME"); name != "" {
		o.Path, _ = filepath.Abs(name) // Without it, the kernel's id stands for the notebook.
		o.File = idOf(o.Path)
	}
	return o
}

// mark names a cell by its id, or if the front end has not given that, by its code.
func mark(id, code string) string {
	if id != "" {
		return id
	}
	return step.Key(code)
}

// follows reports whether an earlier kernel served this notebook.
func (o owner) follows(earlier owner) bool {
	sharesCells := func() bool {
		return slices.ContainsFunc(savedCells(o.Path), func(c pageCell) bool {
			return slices.Contains(earlier.Cells, c.ID) || slices.Contains(earlier.Cells, mark("", c.Source))
		})
	}
	switch {
	case o.Kernel == earlier.Kernel:
		return true
	case o.File != fileID{} && o.File == earlier.File:
		return o.File.Born != 0 || sharesCells()
	case o.Path == "" || o.Path != earlier.Path:
		return false
	case o.File == fileID{}:
		return earlier.File == fileID{}
	}
	// Git and some editors replace a file. But a copy of the course may also have taken a renamed one's place.
	neighbours, _ := os.ReadDir(filepath.Dir(o.Path))
	return sharesCells() && !slices.ContainsFunc(neighbours, func(other os.DirEntry) bool {
		return filepath.Ext(other.Name()) == ".ipynb" && earlier.File != fileID{} && idOf(filepath.Join(filepath.Dir(o.Path), other.Name())) == earlier.File
	})
}

func inodeOf(path string) fileID {
	info, err := os.Stat(path)
	if err != nil {
		return fileID{}
	}
	return fileID{Inode: info.Sys().(*syscall.Stat_t).Ino}
}
