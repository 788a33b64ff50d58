package codehash

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

const header = `package main

import (
	"math/rand/v2"
	"os"
	"time"
	"example.com/lab/helper"
	"example.com/stranger"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)
`

const helper = `package helper
import "os"
var Rate = 1
func One() int { return 1 }
func Two() int { return 2 }
func Scaled() int { return Rate }
func Read(name string) { os.ReadFile(name) }
`

// userProgram writes a module, as if the running program had been built from it.
func userProgram(t *testing.T, source, helper string) (*digest, string) {
	t.Helper()
	dir, before := t.TempDir(), built
	for path, text := range map[string]string{"go.mod": "module example.com/lab", "main.go": header + source, "helper/h.go": helper} {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	built = time.Now
	t.Cleanup(func() { built = before })
	file := filepath.Join(dir, "main.go")
	return newDigest(function{pkg: "main", file: file}), file
}

func (d *digest) String() string { return fmt.Sprintf("%q", slices.Sorted(maps.Keys(d.parts))) }

// digestOf digests main's function f, or else the literal on the line marked "here".
func digestOf(t *testing.T, source, helper string) (string, error) {
	t.Helper()
	d, file := userProgram(t, source, helper)
	target := function{"main", "f", file, 0}
	if before, _, found := strings.Cut(header+source, "// here"); found {
		target.name, target.line = "main.func1", strings.Count(before, "\n")+1
	}
	_, err := d.addFunction(target)
	return d.String(), cmp.Or(err, d.unwatchable())
}

func TestOnlyReachableCodeCounts(t *testing.T) {
	const cell = `
var rate, unused = 0.1, 1
var sizes = []int{16, 32}
type box struct{ n int }
func (b box) twice() int { return 2 * b.n }
func inner() float64 { return rate * float64(box{sizes[0]}.twice()+helper.One()) }
func f() float64 { return inner() + 4 }
func other() int { return 5 }
func main() {
	local := 6
	_ = func() float64 { return f() } // there
}`
	for _, cell := range []string{cell, strings.Replace(cell, "there", "here", 1)} {
		base, err := digestOf(t, cell, helper)
		if err != nil {
			t.Fatal(err)
		}
		for _, edit := range []struct {
			old, new string
			counts   bool
		}{
			{"+ 4", "+ 7", true}, {"0.1", "0.2", true}, {"2 * b.n", "3 * b.n", true}, {"return 1 }", "return 2 }", true}, {"16", "8", true},
			{"return 5", "return 8", false}, {"+ 4", "+   /* why */ 4", false}, {":= 6", ":= 9", false}, {"return 2 }", "return 3 }", false},
		} {
			got, _ := digestOf(t, strings.Replace(cell, edit.old, edit.new, 1), strings.Replace(helper, edit.old, edit.new, 1))
			if (got != base) != edit.counts {
				t.Errorf("changing %q to %q counts: %v", edit.old, edit.new, !edit.counts)
			}
		}
	}
}

func TestWhatCannotBeWatchedIsNamed(t *testing.T) {
	for source, want := range map[string]string{
		"func main() { k := 1\n_ = func() int { return k } // here\n}":                                "variable k",
		"var r = 1\nfunc f() int { return r }\nfunc main() { r = 2 }":                                 "variable r",
		"var r = 1\nfunc f() int { return r }\nfunc main() { for r = range 3 {} }":                    "variable r",
		"var v = []float64{1}\nfunc f() float64 { return v[0] }\nfunc main() { floats.Scale(10, v) }": "variable v",
		"var v = []float64{1}\nfunc f() float64 { return v[0] }\nfunc main() { copy(v[:1], nil) }":    "variable v",
		"var v = [][]int{{1}}\nfunc f() int { return v[0][0] }\nfunc main() { clear(v[0]) }":          "variable v",
		"var m = map[int]int{}\nfunc f() int { return m[0] }\nfunc main() { fill(m) }":                "variable m",
		"var m = newMatrix()\nfunc f() int { return m.At(0, 0) }\nfunc main() { m.Set(0, 0, 1) }":     "variable m",
		"//go:embed a.txt\nvar text string\nfunc f() string { return text }":                          "variable text",
		"func f() int { return helper.Scaled() }":                                                     "variable Rate",
		"func f() any { return floats.Limit }\nfunc main() { floats.Limit = 2 }":                      "floats.Limit",
		"func f(name string) { os.ReadFile(name) }":                                                   "os.ReadFile",
		"func f(name string) { os.Getenv(name) }":                                                     "os.Getenv",
		"func f() { helper.Read(\"a\") }":                                                             "os.ReadFile",
		"func f(name string) { os.WriteFile(name, nil, 0) }":                                          "os.WriteFile",
		"func f() { os.OpenFile(\"log\", os.O_WRONLY|os.O_APPEND, 0) }":                               "os.OpenFile",
		"func f(p chart) { p.Save(4, 3, \"a.png\") }":                                                 "p.Save",
		"func f() { stranger.Load() }":                                                                "example.com/stranger",
		"func f[T any](n int) int { var t T; return size(t) }":                                        "type argument",
	} {
		if _, err := digestOf(t, source, helper); !errors.Is(err, ErrHiddenInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for\n%s", err, want, source)
		}
	}
	if _, err := Of(new(strings.Builder).Len); !errors.Is(err, ErrHiddenInput) {
		t.Errorf("a bound method gave %v", err)
	}
	if _, err := Of(strings.ToUpper, os.DirFS(".")); !errors.Is(err, ErrHiddenInput) {
		t.Errorf("a folder as an argument gave %v", err)
	}
}

func TestSourceEditedSinceTheBuildIsNotBelieved(t *testing.T) {
	d, file := userProgram(t, "func f() {}", helper)
	built = func() time.Time { return time.Now().Add(-time.Minute) }
	if _, err := d.addFunction(function{"main", "f", file, 0}); !errors.Is(err, ErrHiddenInput) {
		t.Errorf("got %v", err)
	}
}

func TestStateCountsAsItIsAtTheCall(t *testing.T) {
	t.Chdir(t.TempDir())
	w, once := []float64{1, 2}, sync.OnceValue(func() []int { return []int{1} })
	watch.Variable("w", &w)
	watch.Variable("once", &once)
	const source = `var w = []float64{1, 2}
var once = sync.OnceValue(load)
func f() { use(w, once(), os.Getenv("WEIGHT")); os.ReadFile("a.txt") }`
	for name, change := range map[string]func(){
		"a slice":                 func() { w[0] *= 10 },
		"what a function returns": func() { once()[0]++ },
		"the environment":         func() { t.Setenv("WEIGHT", "2") },
		"a file":                  func() { _ = os.WriteFile("a.txt", []byte("a"), 0o644) },
	} {
		before, _ := digestOf(t, source, helper)
		change()
		after, err := digestOf(t, source, helper)
		if again, _ := digestOf(t, source, helper); err != nil || after == before || again != after {
			t.Errorf("a change to %s: %v\n%s\n%s\n%s", name, err, before, after, again)
		}
	}
}

func TestAValueBringsItsMethods(t *testing.T) {
	digestWith := func(method string) string {
		d, _ := userProgram(t, "type unit struct{}\nfunc (*unit) Size() int { return "+method+" }", helper)
		if err := d.addType("main", "unit"); err != nil {
			t.Fatal(err)
		}
		return d.String()
	}
	if digestWith("1") == digestWith("2") {
		t.Error("an edited method does not count")
	}
	d := newDigest(function{})
	if err := d.Type(reflect.TypeFor[[]*sync.Map]()); err != nil || len(d.parts) != 0 {
		t.Errorf("a standard type gave %v and %v", d, err)
	}
}

func TestUnseededDrawsAreFound(t *testing.T) {
	for body, want := range map[string]string{
		"return rand.Float64()":                                        "rand.Float64",
		"return distuv.UnitNormal.Rand()":                              "distuv.UnitNormal with no Src",
		"n := distuv.Normal{Sigma: 1}; return n.Rand()":                "distuv.Normal with no Src",
		"return rand.New(rand.NewPCG(time.Now().Unix(), 1)).Float64()": "a seed from time.Now",
		"draw := rand.NormFloat64; return draw()":                      "rand.NormFloat64",
		"return distuv.NewCategorical(w, nil).Rand()":                  "distuv.NewCategorical with no Src",
		"for _, n := range []distuv.Normal{{Sigma: 1}} { n.Rand() }":   "distuv.Normal with no Src",
		"return distuv.UnitNormal.Quantile(0.9)":                       "",
		"start := time.Now(); return time.Since(start).Seconds()":      "",
		"return rand.New(rand.NewPCG(1, 1)).Float64()":                 "",
		"return distuv.Normal{Sigma: 1, Src: source}.Rand()":           "",
	} {
		d, file := userProgram(t, "func draw() float64 { "+body+" }\nfunc f() { rand.Int() }\nfunc main() { cache(f, draw()) }", helper)
		p, err := d.userPackage("main")
		if err != nil {
			t.Fatal(err)
		}
		if got := p.unseeded(function{"main", "f", file, 0}); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
		if _, err := digestOf(t, "func draw() float64 { "+body+" }\nfunc f() { draw() }", helper); errors.Is(err, ErrUnseeded) != (want != "") {
			t.Errorf("inside a cached function, %s gave %v", body, err)
		}
	}
}
