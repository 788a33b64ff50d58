package server

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/gomlx/go-xla/pkg/pjrt"

	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
)

// The bounds on the programs that no cell is using. A program's text holds its constants.
const (
	mostPrograms = 128
	mostText     = 64 << 20
)

type key [sha256.Size]byte

// keyOf leaves out the module's name, in which GoMLX numbers a process's graphs.
func keyOf(s *protocol.Source) key {
	text := s.StableHLO
	if named, ok := bytes.CutPrefix(text, []byte("module @")); ok {
		_, text, _ = bytes.Cut(named, []byte(" "))
	}
	h := sha256.New()
	_, _ = fmt.Fprintln(h, s.SPMD, s.Shardy, s.Assignment)
	_, _ = h.Write(text)
	return key(h.Sum(nil))
}

type program struct {
	key      key
	text     int
	users    int
	compiled func() (*pjrt.LoadedExecutable, error)
}

// programs is the cache. It drops the one that has been unused the longest.
type programs struct {
	client *pjrt.Client

	mu           sync.Mutex
	byKey        map[key]*program
	unused       []*program
	unusedText   int
	compilations int
}

// get returns a compiled program, which the caller must release.
func (ps *programs) get(source *protocol.Source) (*program, error) {
	k := keyOf(source)
	ps.mu.Lock()
	p := ps.byKey[k]
	if p == nil {
		p = &program{key: k, text: len(source.StableHLO), compiled: sync.OnceValues(func() (*pjrt.LoadedExecutable, error) { return ps.compile(source) })}
		ps.byKey[k] = p
		ps.compilations++
	} else if p.users == 0 {
		ps.unused, ps.unusedText = slices.DeleteFunc(ps.unused, func(other *program) bool { return other == p }), ps.unusedText-p.text
	}
	p.users++
	ps.mu.Unlock()
	if _, err := p.compiled(); err != nil {
		ps.release(p)
		return nil, err
	}
	return p, nil
}

func (ps *programs) compile(s *protocol.Source) (*pjrt.LoadedExecutable, error) {
	text := append(slices.Clip(s.StableHLO), 0) // MLIR's parser reads on to a zero, whatever length it is given.
	config := ps.client.Compile().WithStableHLO(text[:len(text)-1])
	if s.SPMD > 0 {
		config = config.WithSPMD(s.SPMD)
	}
	if s.Shardy > 0 {
		config = config.WithShardy(s.Shardy)
	}
	if len(s.Assignment) > 0 {
		config = config.WithDeviceAssignment(s.Assignment)
	}
	return config.Done()
}

func (ps *programs) release(p *program) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p.users--; p.users > 0 {
		return
	}
	if _, err := p.compiled(); err != nil { // It may have failed for want of memory.
		delete(ps.byKey, p.key)
		return
	}
	if ps.unusedText += p.text; p.text > mostText { // It alone goes, and not all before it.
		ps.unused = slices.Insert(ps.unused, 0, p)
	} else {
		ps.unused = append(ps.unused, p)
	}
	for len(ps.unused) > mostPrograms || ps.unusedText > mostText {
		oldest := ps.unused[0]
		ps.unused, ps.unusedText = slices.Delete(ps.unused, 0, 1), ps.unusedText-oldest.text
		delete(ps.byKey, oldest.key)
		executable, _ := oldest.compiled()
		_ = executable.Destroy() // There is nothing else to do with it.
	}
}

func (ps *programs) count() (compilations, held int) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.compilations, len(ps.byKey)
}
