package warm_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"

	realpjrt "github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/go-xla/pkg/types/dtypes"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/internal/engine/warm/pjrt"
	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
	"github.com/manymodes/manymodes/internal/engine/warm/server"
)

// The test binary is also the device's process, each cell, and a kernel to kill.
func TestMain(m *testing.M) {
	switch role := os.Args[len(os.Args)-1]; {
	case role == "serve":
		check(server.Serve(os.NewFile(3, "kernel"), func(path string, options realpjrt.NamedValuesMap) (*realpjrt.Client, bool, error) {
			if options["die"] == true {
				fmt.Fprintln(os.Stderr, "Unknown flag in XLA_FLAGS")
				os.Exit(1)
			}
			client, err := must(realpjrt.GetPlugin(path)).NewClient(nil)
			return client, options["off the host"] != true, err
		}))
	case role == "kernel":
		c := start(warm.NewKeeper(os.Args[0], "serve"), "waiting")
		fmt.Println(c.line())
		time.Sleep(time.Hour)
	case cells[role] != nil:
		cells[role]()
	default:
		os.Exit(m.Run())
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		panic(fmt.Sprintf("got %v, want %v", got, want))
	}
}

type client struct{ *pjrt.Client }

func open(options pjrt.NamedValuesMap) client {
	return client{must(must(pjrt.GetPlugin("cpu")).NewClient(options))}
}

// adder compiles x + constant for vectors of a size. One named "update" writes over x.
func (c client) adder(name string, size int, constant float32) *pjrt.LoadedExecutable {
	alias := map[string]string{"update": "{tf.aliasing_output = 0 : i32}"}[name]
	return must(c.Compile().WithStableHLO(fmt.Appendf(nil, `module @%s {
  func.func @main(%%x: %[2]s %[4]s) -> %[2]s {
    %%c = stablehlo.constant dense<%.1[3]f> : %[2]s
    %%y = stablehlo.add %%x, %%c : %[2]s
    return %%y : %[2]s
  }
}`, name, fmt.Sprintf("tensor<%dxf32>", size), constant, alias)).Done())
}

func (c client) put(values ...float32) *pjrt.Buffer {
	return must(c.BufferFromHost().FromFlatDataWithDimensions(values, []int{len(values)}).Done())
}

func run(e *pjrt.LoadedExecutable, x *pjrt.Buffer) *pjrt.Buffer { return must(e.Execute(x).Done())[0] }

func get(b *pjrt.Buffer) []float32 {
	values := make([]float32, must(b.Dimensions())[0])
	check(b.ToHost(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))))
	return values
}

// pause tells the test the id of the device's process, and waits for it to go on.
func pause() {
	for _, task := range must(os.ReadDir(fmt.Sprint("/proc/", os.Getppid(), "/task"))) {
		children, _ := os.ReadFile(fmt.Sprint("/proc/", os.Getppid(), "/task/", task.Name(), "/children"))
		for _, child := range strings.Fields(string(children)) {
			if command, _ := os.ReadFile("/proc/" + child + "/cmdline"); bytes.HasSuffix(command, []byte("serve\x00")) {
				fmt.Println(child)
			}
		}
	}
	_, _ = os.Stdin.Read(make([]byte, 1))
}

const large = 32 << 20 // floats

func arrays(c client) {
	add := c.adder("first", 2, 1)
	for n := range 3 { // After the first, results come back unasked.
		i := float32(n)
		expect(get(run(add, c.put(i, 5))), []float32{i + 1, 6})
	}
	shared, flat, err := c.NewSharedBuffer(dtypes.Float32, []int{2}, c.AddressableDevices()[0])
	check(err)
	for n := range 2 {
		i := float32(n)
		flat.([]float32)[0] = 7 * i
		expect(must(run(add, shared).Data()), []float32{7*i + 1, 1})
	}
	state := c.put(0, 0)
	next := must(c.adder("update", 2, 1).Execute(state).SetDonate([]bool{true}).Done())[0]
	_, err = add.Execute(state).Done()
	expect([]any{get(next), err != nil}, []any{[]float32{1, 1}, true})
	expect(get(run(c.adder("empty", 0, 1), c.put())), []float32{})

	var all sync.WaitGroup
	fresh := c.put(1, 2)
	for k := range 8 {
		all.Go(func() {
			own := c.adder("own", 2, float32(k%2))
			for range 50 {
				expect(get(run(own, run(add, fresh)))[0], 2+k%2)
				runtime.GC()
			}
		})
	}
	all.Wait()
}

var cells = map[string]func(){
	"arrays":              func() { arrays(open(nil)) },
	"arrays off the host": func() { arrays(open(pjrt.NamedValuesMap{"off the host": true})) },
	"many programs": func() {
		c := open(nil)
		kept := c.adder("kept", 1, -1)
		for i := range 140 {
			check(c.adder("each", 1, float32(i)).Destroy())
		}
		expect(get(run(kept, c.put(3))), []float32{2})
	},
	"mistakes": func() {
		c := open(nil)
		_, err := c.Compile().WithStableHLO([]byte("module @m { nonsense")).Done()
		expect(err != nil, true)
		_, err = c.adder("m", 2, 1).Execute(c.put(1, 2, 3)).Done()
		expect(err != nil, true)
		expect(get(run(c.adder("m", 2, 1), c.put(1, 2))), []float32{2, 3})
	},
	"large": func() {
		c := open(nil)
		x, flat, err := c.NewSharedBuffer(dtypes.Float32, []int{large}, c.AddressableDevices()[0])
		check(err)
		for i := range large {
			flat.([]float32)[i] = 1
		}
		add := c.adder("large", large, 1)
		pause()
		y := run(add, x)
		expect(get(y)[large-1], 2)
		pause()
		runtime.KeepAlive([]any{x, y})
	},
	"waiting": func() {
		c := open(nil)
		add, given := c.adder("waiting", 1, 1), c.put(1)
		made := run(add, given)
		pause()
		expect(get(run(add, given)), []float32{2})
		_, err := add.Execute(made).Done()
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", " "))
	},
	"dies": func() {
		_, err := must(pjrt.GetPlugin("cpu")).NewClient(pjrt.NamedValuesMap{"die": true})
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", " "))
		c := open(nil)
		expect(get(run(c.adder("after", 1, 1), c.put(1))), []float32{2})
	},
}

type cell struct {
	*warm.Cell
	cmd  *exec.Cmd
	in   io.Writer
	out  *bufio.Reader
	said bytes.Buffer
}

func start(keeper *warm.Keeper, name string, vars ...string) *cell {
	c := &cell{cmd: exec.Command(os.Args[0], name)}
	c.in, c.out = must(c.cmd.StdinPipe()), bufio.NewReader(must(c.cmd.StdoutPipe()))
	c.cmd.Stderr, c.cmd.Env = &c.said, append(os.Environ(), vars...)
	c.Cell = must(keeper.Start(c.cmd))
	return c
}

func (c *cell) line() string {
	line, _ := c.out.ReadString('\n')
	return strings.TrimSpace(line)
}

func (c *cell) goOn() { must(c.in.Write([]byte{0})) }

func (c *cell) finish(t *testing.T) protocol.Usage {
	t.Helper()
	if err := c.cmd.Wait(); err != nil {
		t.Errorf("%v: %s", err, &c.said)
	}
	return c.End()()
}

func newKeeper(t *testing.T) *warm.Keeper {
	if len(plugins.Find("cpu")) == 0 && os.Getenv("MANYMODES_REQUIRE_XLA") == "" || runtime.GOOS != "linux" {
		t.Skip("needs XLA, on Linux")
	}
	t.Setenv("TF_CPP_MIN_LOG_LEVEL", "3")
	keeper := warm.NewKeeper(os.Args[0], "serve")
	t.Cleanup(keeper.Close)
	return keeper
}

func TestProgramsOutliveCellsAndBuffersDoNot(t *testing.T) {
	keeper := newKeeper(t)
	for _, c := range []struct {
		cell, setting string
		want          protocol.Usage
	}{
		{"arrays", "A=1", protocol.Usage{Compilations: 4, Programs: 4}}, // Two that differ only in name are one.
		{"arrays", "A=2", protocol.Usage{Compilations: 4, Programs: 4}},
		{"many programs", "A=2", protocol.Usage{Compilations: 145, Programs: 128}},
		{"arrays", "XLA_FLAGS=--xla_cpu_enable_fast_math=false", protocol.Usage{Compilations: 4, Programs: 4}},
		{"mistakes", "A=2", protocol.Usage{Unfit: "it was ended after the device had failed in another cell"}},
		{"arrays off the host", "A=2", protocol.Usage{Compilations: 4, Programs: 4}},
	} {
		if got := start(keeper, c.cell, c.setting).finish(t); got != c.want {
			t.Errorf("%s with %s: %+v", c.cell, c.setting, got)
		}
	}
}

// megabytes reads a field of a process's status.
func megabytes(process, field string) int {
	status := must(os.ReadFile("/proc/" + process + "/status"))
	return must(strconv.Atoi(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]))) >> 10
}

func eventually(happened func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !happened() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return happened()
}

func TestALargeArrayIsNotCopiedAndIsFreedWhenItsCellIsKilled(t *testing.T) {
	c := start(newKeeper(t), "large")
	device := c.line()
	before := megabytes(device, "VmRSS")
	c.goOn()
	c.line()
	const array, slack = 4 * large >> 20, 40
	// The input, which is the cell's own memory, and the result.
	if grown := megabytes(device, "VmHWM") - before; grown > 2*array+slack || megabytes(device, "RssShmem") < array {
		t.Errorf("an array of %d MB and its result took %d MB", array, grown)
	}
	check(c.cmd.Process.Kill())
	_ = c.cmd.Wait() // It was killed.
	if usage := c.End()(); usage.Buffers != 0 || !eventually(func() bool { return megabytes(device, "VmRSS") < before+slack }) {
		t.Errorf("left %+v, and %d MB", usage, megabytes(device, "VmRSS")-before)
	}
}

func ended(process string) func() bool {
	return func() bool {
		stat, err := os.ReadFile("/proc/" + process + "/stat")
		tasks, _ := os.ReadDir("/proc/" + process + "/task") // It may be reaped at any moment, and then has none.
		return errors.Is(err, os.ErrNotExist) || (bytes.Contains(stat, []byte(") Z")) && len(tasks) <= 1)
	}
}

func TestACellGoesOnWithWhatItGaveAndIsToldWhatWasLost(t *testing.T) {
	c := start(newKeeper(t), "waiting")
	device := c.line()
	check(syscall.Kill(must(strconv.Atoi(device)), syscall.SIGKILL))
	eventually(ended(device))
	c.goOn()
	if said := c.line(); !strings.Contains(said, "an array was lost") || !strings.Contains(said, "ran out of memory") {
		t.Errorf("it said %q", said)
	}
	c.finish(t)
}

func TestAProcessThatDiesAsItOpensGivesItsReason(t *testing.T) {
	c := start(newKeeper(t), "dies")
	if said := c.line(); !strings.Contains(said, "ended as it opened") || !strings.Contains(said, "Unknown flag in XLA_FLAGS") {
		t.Errorf("it said %q", said)
	}
	c.finish(t)
}

func TestTheProcessHasNoAddressAndEndsWithAKilledKernel(t *testing.T) {
	newKeeper(t)
	kernel := exec.Command(os.Args[0], "kernel")
	out := bufio.NewReader(must(kernel.StdoutPipe()))
	check(kernel.Start())
	device := strings.TrimSpace(must(out.ReadString('\n')))
	var unnamed []string // Such a socket's row has no eighth column.
	for row := range strings.Lines(string(must(os.ReadFile("/proc/net/unix")))) {
		if fields := strings.Fields(row); len(fields) == 7 {
			unnamed = append(unnamed, "socket:["+fields[6]+"]")
		}
	}
	for _, fd := range must(os.ReadDir("/proc/" + device + "/fd")) {
		if target, _ := os.Readlink("/proc/" + device + "/fd/" + fd.Name()); strings.HasPrefix(target, "socket:") && !slices.Contains(unnamed, target) {
			t.Errorf("%s has an address", target)
		}
	}
	check(kernel.Process.Kill())
	_ = kernel.Wait() // It was killed.
	if !eventually(ended(device)) {
		t.Error("the device's process outlived its kernel")
	}
}
