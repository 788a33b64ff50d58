package pjrt

import (
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

const (
	smallestBlock = 64       // XLA's alignment
	page          = 64 << 10 // a multiple of every system's
	largestSlab   = 16 << 20 // of a region that is cut into blocks
	mostIdle      = 64 << 20 // bytes of free blocks that keep their pages, since a new page costs more than a copy

	madviseRemove = 9 // Linux's
)

// A memory is the file in which a cell leaves arrays for the device's process. Both map it. It is
// sparse, so the part of a block that is never written costs nothing.
type memory struct {
	mu   sync.Mutex
	file *os.File
	size int
	free [bits.UintSize][]*block // by the logarithm of their size
	idle int
}

var shared memory

// A block's size is a power of two.
type block struct {
	bytes  []byte
	region protocol.Region
	offset int
	dirty  bool
}

// adopt takes the file, of which a copy comes with every line.
func (m *memory) adopt(file *os.File) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.file == nil {
		m.file = file
	} else {
		protocol.Close(file)
	}
}

// get returns a block whose first size bytes are zero.
func (m *memory) get(size int) (*block, error) {
	class := bits.Len(uint(max(size, smallestBlock) - 1))
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.free[class]) == 0 {
		if err := m.grow(class); err != nil {
			return nil, fmt.Errorf("there is no memory for an array of %d bytes: %w", size, err)
		}
	}
	last := len(m.free[class]) - 1
	b := m.free[class][last]
	if m.free[class] = m.free[class][:last]; b.dirty {
		m.idle -= len(b.bytes)
		clear(b.bytes[:size])
	}
	return b, nil
}

func (m *memory) grow(class int) error {
	size := 1 << class
	region := protocol.Region{Start: m.size, Size: max(size, page, min(64*size, largestSlab))}
	if err := m.file.Truncate(int64(region.Start + region.Size)); err != nil {
		return err
	}
	mapped, err := syscall.Mmap(int(m.file.Fd()), int64(region.Start), region.Size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return err
	}
	m.size += region.Size
	for offset := 0; offset < region.Size; offset += size {
		m.free[class] = append(m.free[class], &block{bytes: mapped[offset : offset+size], region: region, offset: offset})
	}
	return nil
}

func (m *memory) put(b *block) {
	m.mu.Lock()
	defer m.mu.Unlock()
	surplus := m.idle+len(b.bytes) > mostIdle && len(b.bytes) >= page
	if b.dirty = !surplus || !removePages(b.bytes); b.dirty {
		m.idle += len(b.bytes)
	}
	class := bits.Len(uint(len(b.bytes) - 1))
	m.free[class] = append(m.free[class], b)
}

// removePages gives memory back to the system, after which it reads as zeros.
func removePages(mapped []byte) bool {
	if runtime.GOOS != "linux" {
		return false
	}
	_, _, failure := syscall.Syscall(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), madviseRemove)
	return failure == 0
}
