// Package watch learns what a cached function depends on besides its code and its arguments: the
// program's package-level variables, and the files that the library reads or writes for it.
package watch

import (
	"path/filepath"
	"slices"
	"sync"
)

var variables sync.Map // a name → a pointer

// Variable gives the address of a package-level variable of package main. The kernel calls it for
// each one, so that a result can be named by the value that the variable has at the time.
func Variable(name string, pointer any) { variables.Store(name, pointer) }

// Address returns what Variable was given for a name, or nil.
func Address(name string) any {
	pointer, _ := variables.Load(name)
	return pointer
}

// A Read is a file or folder, and its [Fingerprint] when it was read.
type Read struct{ Path, Fingerprint string }

var log struct {
	sync.Mutex
	recorders int
	reads     []Read
}

// File notes that a file or folder of the user's is about to be read or looked for, or has just been
// written. Either way, a result holds only while the file is as it is now. It costs nothing outside [Record].
func File(path string) {
	if ext := filepath.Ext(path); ext == ".checkpoint" || ext == ".result" && len(filepath.Base(path)) == 32+len(ext) { // The cache's own.
		return
	}
	log.Lock()
	recording := log.recorders > 0
	log.Unlock()
	if recording {
		Replay(Read{path, Fingerprint(path)})
	}
}

// Replay notes the reads behind a result that came from the cache.
func Replay(reads ...Read) {
	log.Lock()
	defer log.Unlock()
	if log.recorders > 0 {
		log.reads = append(log.reads, reads...)
	}
}

// Record runs work, and returns all that any goroutine read meanwhile.
func Record(work func()) (reads []Read) {
	log.Lock()
	start := len(log.reads)
	log.recorders++
	log.Unlock()
	defer func() {
		log.Lock()
		defer log.Unlock()
		for _, read := range log.reads[start:] {
			if !slices.Contains(reads, read) {
				reads = append(reads, read)
			}
		}
		if log.recorders--; log.recorders == 0 {
			log.reads = nil
		}
	}()
	work()
	return nil
}
