package store

import (
	"sync"
	"sync/atomic"
)

var warm atomic.Pointer[sync.Map]

// maxWarm bounds the programs that are kept, since a slider whose value is a constant of a graph
// makes a new one at every move.
const maxWarm = 64

// KeepWarm runs work, during which compiled programs are kept in pool and taken from it, whatever
// their context. A live figure thus compiles at its first frame only.
func KeepWarm(pool *sync.Map, work func()) {
	kept := 0
	for range pool.Range {
		kept++
	}
	if kept > maxWarm {
		pool.Clear()
	}
	defer warm.Store(warm.Swap(pool))
	work()
}

// Warm returns the pool of the KeepWarm that is running, or nil.
func Warm() *sync.Map { return warm.Load() }
