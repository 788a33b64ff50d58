package codehash

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

// addLibrary takes in a whole package of this module with all that it imports, since a checkout can
// be edited. Any other package counts by its version.
func (d *digest) addLibrary(pkg string) error {
	if !d.first(pkg) || isStandard(pkg) {
		return nil
	}
	if !isOurs(pkg) {
		d.add(pkg, versionOf(pkg))
		return nil
	}
	found, ok := libraries.Load(pkg)
	if !ok {
		read, err := readLibrary(pkg)
		if err != nil { // The source has gone, or has moved on.
			if read.digest, err = executableDigest(); err != nil {
				return err
			}
		}
		found, _ = libraries.LoadOrStore(pkg, read)
	}
	d.add(pkg, found.(library).digest)
	for _, imported := range found.(library).imports {
		if err := d.addLibrary(imported); err != nil {
			return err
		}
	}
	return nil
}

type library struct {
	digest  string
	imports []string
}

var (
	libraries sync.Map // an import path → its library
	embedLine = regexp.MustCompile(`\n//go:embed (.+)`)
	ownDir    = sync.OnceValue(func() string {
		_, here, _, _ := runtime.Caller(0)
		return moduleOf(filepath.Dir(here)).dir
	})
)

func readLibrary(pkg string) (l library, err error) {
	if ownDir() == "" {
		return l, errors.New("the library's source is not on this machine")
	}
	dir := filepath.Join(ownDir(), strings.TrimPrefix(pkg, ownModule))
	sources, err := readSources(dir, false)
	if err != nil {
		return l, err
	}
	h := sha256.New()
	for _, source := range sources {
		_, _ = h.Write(digestTokens(source.text))
		for _, line := range embedLine.FindAllSubmatch(source.text, -1) {
			for pattern := range strings.FieldsSeq(string(line[1])) {
				names, _ := filepath.Glob(filepath.Join(dir, pattern)) // It has compiled.
				for _, name := range names {
					_, _ = fmt.Fprint(h, watch.Outline(name))
				}
			}
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), source.name, source.text, parser.ImportsOnly)
		if err != nil {
			return library{}, err
		}
		for _, spec := range parsed.Imports {
			l.imports = append(l.imports, strings.Trim(spec.Path.Value, "\"`"))
		}
	}
	l.digest = string(h.Sum(nil))
	return l, nil
}

type source struct {
	name string
	text []byte
}

// readSources fails if a file is newer than the program, which then need not do what the file says.
func readSources(dir string, withTests bool) (sources []source, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		name := filepath.Join(dir, e.Name())
		if !strings.HasSuffix(name, ".go") || e.Name()[0] == '.' || (!withTests && strings.HasSuffix(name, "_test.go")) {
			continue
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(name); err != nil || info.ModTime().After(built()) {
			return nil, fmt.Errorf("%s has changed since the program was built", e.Name())
		}
		sources = append(sources, source{name, text})
	}
	return sources, err
}

var started = time.Now()

// built returns when the program was last known to match its source. Tests replace it.
var built = sync.OnceValue(func() time.Time {
	path, _ := os.Executable()
	info, err := os.Stat(executable())
	// The kernel and `go run` check the source and then start the program, which may be an old file.
	if err != nil || os.Getenv(cellDirVar) != "" || strings.Contains(path, "go-build") {
		return started
	}
	return info.ModTime()
})

// executable names the running program's file, even if a later build has taken its place.
func executable() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	path, _ := os.Executable()
	return path
}

var executableDigest = sync.OnceValues(func() (string, error) {
	program, err := os.ReadFile(executable())
	return fmt.Sprintf("%x", sha256.Sum256(program)), err
})

// digestTokens digests source less its comments and layout.
func digestTokens(source []byte) []byte {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	var text []byte
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if kind == token.SEMICOLON {
			literal = ""
		}
		text = append(append(append(text, byte(kind)), literal...), 0)
	}
	sum := sha256.Sum256(text)
	return sum[:]
}
