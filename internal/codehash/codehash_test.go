package codehash

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const cell = `package main

import "example.com/lab/helper"

var rate, unused = 0.1, 1
type box struct{ n int }
func (b box) twice() int { return 2 * b.n }
func inner() float64 { return rate * float64(box{3}.twice()+helper.One()) }
func outer() float64 { return inner() + 4 }
func other() int { return 5 }
func main() {
	local := 6
	_ = func() float64 { return outer() }
	_ = func() int { return local }
}
`

func digestOf(t *testing.T, source, helper string, line int, name string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	for path, text := range map[string]string{"go.mod": "module example.com/lab", "main.go": source, "helper/h.go": helper} {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	file := filepath.Join(dir, "main.go")
	d := newDigest(file)
	err := d.addReachable(file, line, name)
	return string(d.Sum(nil)), err
}

const helper = "package helper\nfunc One() int { return 1 }\n"

func TestOnlyReachableCodeCounts(t *testing.T) {
	for name, line := range map[string]int{"main.outer": 9, "main.main.func1": 13} {
		base, err := digestOf(t, cell, helper, line, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, edit := range []struct {
			old, new string
			counts   bool
		}{
			{"+ 4", "+ 7", true}, {"0.1", "0.2", true}, {"2 * b.n", "3 * b.n", true}, {"return 1 }", "return 2 }", true},
			{"return 5", "return 8", false}, {"+ 4", "+   /* why */ 4", false}, {":= 6", ":= 9", false},
		} {
			got, _ := digestOf(t, strings.Replace(cell, edit.old, edit.new, 1), strings.Replace(helper, edit.old, edit.new, 1), line, name)
			if (got != base) != edit.counts {
				t.Errorf("%s: changing %q to %q counts: %v", name, edit.old, edit.new, !edit.counts)
			}
		}
	}
}

func TestHiddenInputsAreRefused(t *testing.T) {
	_, captured := digestOf(t, cell, helper, 14, "main.main.func2")
	_, assigned := digestOf(t, strings.Replace(cell, "local := 6", "local := 6; rate = 1", 1), helper, 9, "main.outer")
	_, method := Of(new(strings.Builder).Len)
	for _, err := range []error{captured, assigned, method} {
		if !errors.Is(err, ErrHiddenInput) {
			t.Errorf("got %v", err)
		}
	}
}
