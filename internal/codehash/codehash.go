// Package codehash digests the source code that a function depends on, so that a cache can tell
// when to compute again. Comments, layout and unrelated declarations do not count.
package codehash

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"hash"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// ErrHiddenInput marks a function whose result depends on a value that its source does not show.
var ErrHiddenInput = errors.New("the function has a hidden input")

// Code describes what a function depends on.
type Code struct {
	Digest string
	names  map[string]bool // nil if the source could not be read
}

// Mentions reports whether the code, outside this module's own packages, may use one of the names.
func (c Code) Mentions(names ...string) bool {
	return c.names == nil || slices.ContainsFunc(names, func(name string) bool { return c.names[name] })
}

var (
	known       sync.Map // a function's address → its Code
	closureName = regexp.MustCompile(`\.func\d+(\.\d+)*$`)
)

// Of digests f. In package main that is f and the declarations that it reaches; elsewhere it is
// f's whole package. The packages that these import from f's module or from manymodes count too.
// Where the source is not on this machine, the executable stands in for it.
func Of(f any) (Code, error) {
	address := reflect.ValueOf(f).Pointer()
	if code, ok := known.Load(address); ok {
		return code.(Code), nil
	}
	info := runtime.FuncForPC(address)
	if info == nil {
		return Code{}, errors.New("the function is nil")
	}
	name := info.Name()
	file, line := info.FileLine(address)
	_, missing := os.Stat(file)
	inMain := strings.HasPrefix(name, "main.") && missing == nil
	if strings.HasSuffix(name, "-fm") {
		return Code{}, fmt.Errorf("%w, the receiver of method %s", ErrHiddenInput, strings.TrimSuffix(name, "-fm"))
	}
	d := newDigest(file)
	var err error
	switch {
	case inMain:
		err = d.addReachable(file, line, name)
	case closureName.MatchString(name):
		err = fmt.Errorf("%w: %s may use the variables around it", ErrHiddenInput, name)
	case missing == nil:
		d.add(name)
		err = d.addPackage(filepath.Dir(file))
	default:
		d.add(name)
		d.names, err = nil, d.addExecutable()
	}
	if err != nil {
		return Code{}, err
	}
	code := Code{hex.EncodeToString(d.Sum(nil)), d.names}
	known.Store(address, code)
	return code, nil
}

type digest struct {
	hash.Hash
	names   map[string]bool
	modules []module // whose packages' source is followed; manymodes first
	visited map[string]bool
}

func newDigest(file string) *digest {
	_, here, _, _ := runtime.Caller(0)
	return &digest{sha256.New(), map[string]bool{}, []module{moduleOf(here), moduleOf(file)}, map[string]bool{}}
}

func (d *digest) add(text string) { _, _ = fmt.Fprintf(d, "%s\x00", text) }

// addTokens adds source less its comments and layout, and notes its names if asked.
func (d *digest) addTokens(source []byte, noteNames bool) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var text []byte
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if kind == token.SEMICOLON && literal == "\n" {
			literal = ";"
		}
		text = append(append(text, byte(kind)), literal...)
		if noteNames && kind == token.IDENT {
			d.names[literal] = true
		}
	}
	_, _ = d.Write(text)
}

func (d *digest) addExecutable() error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(path)
	_, _ = d.Write(program)
	return err
}
