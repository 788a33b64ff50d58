// Keepcheck tries all that package keep assumes of the Go runtime, and that no release promises. Set-up
// builds it as it would a cell, and refuses a toolchain under which it fails.
//
// It saves some values in a folder, and starts itself again to load them, as a later cell would.
package main

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/manymodes/manymodes/internal/cell/keep"
)

// counter is a closure as the kernel writes one.
type counter struct{ step, total *int }

func (c counter) call() int {
	*c.total += *c.step
	return *c.total
}

// wide is too large to be passed in registers.
type wide [40]int

func (w wide) Last() int { return w[len(w)-1] }

func twice(n int) int { return 2 * n }

type values struct {
	count, again, last func() int
	own                func(int) int
	library            func(float64) float64
	bound              func() string
	hidden             any // of a type that this program does not list
	began              time.Time
	address            netip.Addr
	word               unique.Handle[string]
	latest             atomic.Pointer[int]
	lock               sync.Mutex
	table              sync.Map
}

var code = keep.Code{
	Types:     []any{(*wide)(nil), (*counter)(nil)},
	Funcs:     map[string]any{"twice": twice, "counter": counter{}.call},
	Captures:  map[string]any{"counter": counter{}},
	Interners: []any{unique.Make[string]},
}

func main() {
	var err error
	if len(os.Args) > 1 {
		err = load(os.Args[1])
	} else {
		err = errors.Join(refuseClosures(), save())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// early is made before the program starts, if the compiler can manage that.
var early = slices.Values([]int{1})

// refuseClosures checks that none is taken for a plain function, which would lose what it has captured.
func refuseClosures() error {
	dir, err := os.MkdirTemp("", "manymodes-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Scratch.
	for i, closure := range []any{sync.OnceFunc(func() {}), strings.Lines(dir), early, func() string { return dir }} {
		if stored, err := keep.Save(dir, code, []keep.Variable{{Name: "f", Pointer: &closure}}); err != nil || stored[0].Problem == "" {
			return errors.Join(fmt.Errorf("closure %d is taken for a plain function", i+1), err)
		}
	}
	return nil
}

func save() error {
	dir, err := os.MkdirTemp("", "manymodes-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // Scratch.
	step, total := 2, 10
	v := &values{count: counter{&step, &total}.call, again: counter{&step, &total}.call, last: wide{39: 7}.Last, own: twice, library: math.Cbrt,
		bound: time.Minute.String, hidden: color.Gray16{Y: 3}, began: time.Now(), address: netip.MustParseAddr("10.0.0.1"), word: unique.Make("x")}
	v.latest.Store(&total)
	v.lock.Lock()
	v.table.Store("k", 4)
	stored, err := keep.Save(dir, code, []keep.Variable{{Name: "v", Pointer: &v}})
	if err != nil {
		return err
	}
	if stored[0].Problem != "" {
		return errors.New("a value is refused for holding " + stored[0].Problem)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if out, err := exec.Command(self, filepath.Join(dir, stored[0].File)).CombinedOutput(); err != nil {
		return fmt.Errorf("loading in a new process: %w\n%s", err, out)
	}
	return nil
}

func load(file string) (err error) {
	var v *values
	if err := keep.Load(file, code, []keep.Variable{{Name: "v", Pointer: &v}}); err != nil {
		return err
	}
	entry, _ := v.table.Load("k")
	for what, holds := range map[string]bool{
		"a function":             v.own(2) == 4 && v.library(8) == 2,
		"a bound method":         v.bound() == "1m0s" && v.last() == 7,
		"a closure":              v.count() == 12 && v.again() == 14 && *v.latest.Load() == 14,
		"a type in an interface": v.hidden == color.Gray16{Y: 3},
		"a time.Time":            v.began == v.began.Round(0) && !v.began.IsZero() && v.began.Location() == time.Local, //nolint:staticcheck // == sees the monotonic reading.
		"a unique.Handle":        v.word == unique.Make("x") && v.address == netip.MustParseAddr("10.0.0.1"),
		"a type of package sync": v.lock.TryLock() && entry == 4,
	} {
		if !holds {
			err = errors.Join(err, errors.New(what+" comes back wrong"))
		}
	}
	return err
}
