package keep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"image/color"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unique"

	"gonum.org/v1/gonum/mat"
)

var testCode = Code{Interners: []any{unique.Make[string]}, Globals: map[string]any{"color.GrayModel": color.GrayModel}}

// carry saves the variables that the pointers lead to, and loads them into new ones.
func carry(t *testing.T, pointers ...any) (loaded []any, stored []Stored) {
	t.Helper()
	dir := t.TempDir()
	var variables []Variable
	for i, pointer := range pointers {
		variables = append(variables, Variable{fmt.Sprint("v", i), pointer})
	}
	stored, err := Save(dir, testCode, variables)
	if err != nil {
		t.Fatal(err)
	}
	byFile := map[string][]Variable{}
	for i, s := range stored {
		loaded = append(loaded, reflect.New(reflect.TypeOf(pointers[i]).Elem()).Interface())
		if s.Problem == "" {
			byFile[s.File] = append(byFile[s.File], Variable{s.Name, loaded[i]})
		}
	}
	for file, group := range byFile {
		if err := Load(filepath.Join(dir, file), testCode, group); err != nil {
			t.Fatal(err)
		}
	}
	return loaded, stored
}

func carryOne[T any](t *testing.T, value T) T {
	t.Helper()
	loaded, stored := carry(t, &value)
	if stored[0].Problem != "" {
		t.Fatalf("%T holds %s", value, stored[0].Problem)
	}
	return *loaded[0].(*T)
}

type node struct {
	name  string
	next  *node
	row   []float64
	kids  map[string]*node
	extra any
	grid  [2][2]*int
}

func TestValuesComeBackEqual(t *testing.T) {
	seven := 7
	for _, value := range []any{
		3, "σ²", 1 + 2i, []int(nil), []int{}, struct{}{}, new(struct{}), [0]int{}, make([]struct{}, 3), [3]string{"a", "", "c"},
		map[[2]int][]string{{1, 2}: {"x"}}, map[any]any{1: nil, "k": []any{2.5, node{name: "n"}}}, map[int]int{},
		&node{name: "a", grid: [2][2]*int{1: {&seven}}, extra: errors.New("private type")},
		mat.NewDense(2, 2, []float64{1, 2, 3, 4}), make([]byte, 3*largeChunk+1), time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC),
	} {
		if got := carryOne(t, value); !reflect.DeepEqual(got, value) {
			t.Errorf("%#v came back as %#v", value, got)
		}
	}
}

func TestSharedMemoryStaysShared(t *testing.T) {
	m := mat.NewDense(3, 2, nil)
	view, row, count, lone := m.Slice(1, 3, 0, 2), m.RawRowView(2), 5, []int{1}
	n := &node{}
	n.next = n
	name, pointer := &n.name, &count
	loaded, stored := carry(t, &m, &view, &row, &n, &name, &count, &pointer, &lone)
	(*loaded[2].(*[]float64))[1] = 9
	if whole, part := *loaded[0].(**mat.Dense), *loaded[1].(*mat.Matrix); whole.At(2, 1) != 9 || part.At(1, 1) != 9 {
		t.Error("a matrix, its view and its row have parted")
	}
	if n := *loaded[3].(**node); n.next != n || *loaded[4].(**string) != &n.name || *loaded[6].(**int) != loaded[5] {
		t.Error("a cycle, a pointer to a field or a pointer to a variable has been lost")
	}
	files := map[string]bool{}
	for _, s := range stored {
		files[s.File] = true
	}
	if len(files) != 4 {
		t.Errorf("four groups share nothing, but there are %d files", len(files))
	}
}

// Random windows on one array, and random links, must overlap afterwards exactly as before.
func TestRandomGraphsKeepTheirShape(t *testing.T) {
	for seed := range uint64(50) {
		random, numbers, nodes := rand.New(rand.NewPCG(seed, 0)), make([]float64, 30), make([]node, 8)
		var picked []*node
		for i := range nodes {
			from := random.IntN(25)
			to := from + 1 + random.IntN(5)
			nodes[i] = node{next: &nodes[random.IntN(8)], row: numbers[from:to:to], kids: map[string]*node{"k": &nodes[random.IntN(8)]}}
			picked = append(picked, &nodes[random.IntN(8)])
		}
		loaded := carryOne(t, picked)
		for _, graph := range [][]*node{picked, loaded} {
			for i, n := range graph {
				n.row[0] += float64(i + 1)
				n.next.name += fmt.Sprint(i)
				n.kids["k"].row[len(n.kids["k"].row)-1] *= 2
			}
		}
		if !reflect.DeepEqual(picked, loaded) {
			t.Fatalf("with seed %d, the same changes have different effects", seed)
		}
	}
}

func TestFunctionsLocksAndCaches(t *testing.T) {
	type holder struct {
		sync.Mutex
		f, g    func(float64) float64
		table   sync.Map
		latest  atomic.Pointer[node]
		err     error
		running chan int `keep:"-"`
	}
	h := &holder{f: math.Sqrt, g: func(x float64) float64 { return -x }, err: io.EOF, running: make(chan int)}
	h.Lock()
	h.table.Store("k", 2)
	h.latest.Store(&node{name: "last"})
	got := carryOne(t, carryOne(t, h))
	value, _ := got.table.Load("k")
	if !got.TryLock() || got.f(9) != 3 || got.g(1) != -1 || value != 2 || got.latest.Load().name != "last" || got.err != io.EOF || got.running != nil {
		t.Errorf("%+v", got)
	}
}

func TestBoundMethodsKeepTheirReceivers(t *testing.T) {
	type methods struct {
		m         *mat.Dense
		set       func(int, int, float64)
		at        func(int, int) float64
		formatted func() string
	}
	m := mat.NewDense(1, 1, nil)
	got := carryOne(t, carryOne(t, methods{m, m.Set, mat.Matrix(m).At, time.Minute.String}))
	if got.set(0, 0, 4); got.m.At(0, 0) != 4 || got.at(0, 0) != 4 || m.At(0, 0) != 0 || got.formatted() != "1m0s" {
		t.Error("a method is bound to another value")
	}
}

type compiled struct {
	text    string
	program chan int
}

func (c *compiled) MarshalBinary() ([]byte, error)    { return []byte(c.text), nil }
func (c *compiled) UnmarshalBinary(text []byte) error { c.text = string(text); return nil }

func TestAMarshalerIsTheFallBack(t *testing.T) {
	c := &compiled{"source", make(chan int)}
	if got := carryOne(t, []*compiled{c, c}); got[0].text != "source" || got[0] != got[1] {
		t.Errorf("%+v", got)
	}
}

func TestWhatCannotBeKeptIsNamed(t *testing.T) {
	count := 0
	type partial struct {
		time.Time // Its MarshalBinary would drop the channel.
		jobs      chan int
	}
	for want, value := range map[string]any{
		"a channel": partial{jobs: make(chan int)}, "an open file": []io.Writer{os.Stdout}, "a closure": map[int]func(){1: func() { count++ }},
		"a maphash.Seed": maphash.MakeSeed(), "a slog.Value": slog.String("k", "text"), "a unique.Handle": unique.Make(binary.BigEndian),
		"in the field in.c": struct{ in struct{ c chan int } }{struct{ c chan int }{make(chan int)}},
	} {
		fine := 1
		_, stored := carry(t, &value, &fine)
		if !strings.Contains(stored[0].Problem, want) || stored[0].File != "" || stored[1].File == "" {
			t.Errorf("want %q, got %+v", want, stored)
		}
	}
}

func TestValuesThatDependOnTheirProcess(t *testing.T) {
	type stamp time.Time
	now := time.Now()
	if got := carryOne(t, []any{now, stamp(now), map[time.Time]int{now: 1}}); got[0] != now.Round(0) || got[1] != stamp(now.Round(0)) || got[2].(map[time.Time]int)[now.Round(0)] != 1 {
		t.Errorf("a monotonic reading has been kept: %v", got)
	}
	for _, address := range []any{netip.Addr{}, netip.MustParseAddr("10.0.0.1"), netip.MustParseAddrPort("[fe80::1%eth0]:80"), netip.MustParsePrefix("::ffff:1.2.3.0/120")} {
		if got := carryOne(t, address); got != address {
			t.Errorf("%v came back as %v", address, got)
		}
	}
	cond := sync.NewCond(new(sync.Mutex))
	cond.Broadcast()
	carryOne(t, cond).Broadcast() // It panics if it finds that it was copied.
	if got := carryOne(t, []any{unique.Make("x"), unique.Handle[string]{}, color.GrayModel}); got[0] != unique.Make("x") || got[1] != (unique.Handle[string]{}) || got[2] != color.GrayModel {
		t.Errorf("%v is no longer equal", got)
	}
}

func TestAChangedTypeOrFileIsRefused(t *testing.T) {
	dir, before := t.TempDir(), struct{ a, b int }{1, 2}
	stored, err := Save(dir, Code{}, []Variable{{"v", &before}})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(dir, stored[0].File)
	if err := Load(file, Code{}, []Variable{{"v", new(struct{ b, a int })}}); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("swapped fields gave %v", err)
	}
	if err := os.Truncate(file, stored[0].Bytes-1); err != nil {
		t.Fatal(err)
	}
	if err := Load(file, Code{}, []Variable{{"v", &before}}); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a short file gave %v", err)
	}
}

func TestDigestFollowsEveryChange(t *testing.T) {
	n := &node{row: []float64{1}, kids: map[string]*node{"a": {}, "b": {}, "c": {}}}
	seen := map[uint64]bool{}
	for i, change := range []func(){func() {}, func() { n.row[0]++ }, func() { n.kids["b"].name = "x" }, func() { n.extra = 0 }, func() { n.next = n }} {
		change()
		digest := Digest(&n)
		if seen[digest] || digest != Digest(&n) {
			t.Errorf("after change %d the digest is old, or unsteady", i)
		}
		seen[digest] = true
	}
}
