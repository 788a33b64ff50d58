package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTheWarmDevice(t *testing.T) {
	in := needSetUp(t)
	if !strings.HasPrefix(in.Backend, "xla:") || !exists("/proc/self/maps") {
		t.Skip("needs XLA, on Linux")
	}
	t.Parallel()
	dir := t.TempDir()
	lab := startLab(t, in.command(t, "lab", dir))
	for name, test := range map[string]func(*testing.T, installation, *session){
		"bits": testSameBits, "endings": testDeviceEndings, "fall-back": testFallBack,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			writeNotebook(t, dir, name, "1")
			test(t, in, openSession(t, lab, name+".ipynb"))
		})
	}
}

// A workload is a line that testdata/calls has printed.
type workload struct {
	name, digest string
	seconds      float64
}

func parseWorkloads(t *testing.T, printed string) (all []workload) {
	t.Helper()
	for _, match := range regexp.MustCompile(`workload (\S+) (\S+) (\S+)`).FindAllStringSubmatch(printed, -1) {
		seconds, err := strconv.ParseFloat(match[2], 64)
		must(t, err)
		all = append(all, workload{match[1], match[3], seconds})
	}
	if len(all) == 0 {
		t.Fatalf("no workload ran:\n%s", printed)
	}
	return all
}

// runCalls runs testdata/calls as a plain program and as a cell, which take turns, and compares their bits.
func runCalls(t *testing.T, in installation, s *session, rounds int) (plain, warm []workload) {
	dir := t.TempDir()
	finish(t, exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+"/calls", "./testdata/calls"), 0)
	_, source, _ := strings.Cut(readFile(t, "testdata/calls/calls.go"), "package main")
	source, _, _ = strings.Cut(source, "func main")
	s.runs(source)
	for _, name := range []string{"/plain", "/warm"} {
		must(t, syscall.Mkfifo(dir+name, 0o600))
		pipe, err := os.OpenFile(dir+name, os.O_RDWR, 0) // This keeps a turn that is passed before the other has started.
		must(t, err)
		defer pipe.Close() //nolint:errcheck // Scratch.
	}
	must(t, os.WriteFile(dir+"/plain", []byte{0}, 0))
	cmd := exec.CommandContext(t.Context(), dir+"/calls", fmt.Sprint(rounds), dir+"/plain", dir+"/warm")
	var printed strings.Builder
	cmd.Env = append(os.Environ(), "GOMLX_NO_AUTO_INSTALL=1", "GOMLX_BACKEND="+in.Backend, "PJRT_PLUGIN_LIBRARY_PATH="+filepath.Dir(in.Plugin))
	cmd.Stdout, cmd.Stderr = &printed, os.Stderr
	must(t, cmd.Start())
	warm = parseWorkloads(t, s.runs(fmt.Sprintf("measure(%d, %q, %q)", rounds, dir+"/warm", dir+"/plain")))
	must(t, cmd.Wait())
	plain = parseWorkloads(t, printed.String())
	for i := range plain {
		if plain[i].digest != warm[i].digest {
			t.Errorf("%s gives other bits in a cell than in a plain program", plain[i].name)
		}
	}
	return plain, warm
}

func testSameBits(t *testing.T, in installation, s *session) {
	dump := t.TempDir()
	compiled := func() int {
		files, _ := filepath.Glob(dump + "/*before_optimizations.txt")
		return len(files)
	}
	s.runs("%env XLA_FLAGS=--xla_dump_to=" + dump)
	runCalls(t, in, s, 1)
	first := compiled()
	s.runs(`measure(1)
fmt.Println("XLA is in the cell:", strings.Contains(string(nb.Must(os.ReadFile("/proc/self/maps"))), "plugin.so"))`, "XLA is in the cell: false")
	s.runs(`onDevice := nb.Must(graph.ExecOnce(nb.Must(compute.Backend()), graph.Square, 3.0))`, "an array on the device")
	if first++; first < 3 || compiled() != first {
		t.Errorf("the first cell compiled %d programs, and the second %d", first, compiled()-first)
	}
}

const (
	squareCell = `nb.Must(compute.Eval(nb.Context(), func(in []*graph.Node) []*graph.Node { return []*graph.Node{graph.Square(in[0])} }, kept))[0].At(0, 0)`

	// Each of these would take many minutes.
	longCall = `kept.Set(0, 0, 5)
f := compute.Compile(func(in []*graph.Node) []*graph.Node {
	return compute.Loop(1<<30, in, func(_ *graph.Node, s []*graph.Node) []*graph.Node { return []*graph.Node{graph.Cos(graph.MatMul(s[0], s[0]))} })
})
fmt.Println("begun")
f.Call(context.Background(), mat.NewDense(200, 200, nil))`
	longCompilation = `compute.Eval(nb.Context(), func(in []*graph.Node) []*graph.Node {
	x := in[0]
	for i := range 15000 {
		x = graph.Cos(graph.AddScalar(graph.MatMul(x, x), i))
	}
	fmt.Println("begun")
	return []*graph.Node{x}
}, mat.NewDense(20, 20, nil))`
)

// processOf returns the state of a process, the clock ticks that it has used, and its parent.
func processOf(id int) (alive bool, ticks, parent int) {
	stat, _ := os.ReadFile(fmt.Sprint("/proc/", id, "/stat"))
	_, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	if len(fields) < 12 || fields[0] == "Z" {
		return false, 0, 0
	}
	ticks, _ = strconv.Atoi(fields[11])
	parent, _ = strconv.Atoi(fields[1])
	return true, ticks, parent
}

// deviceOf returns the id of a kernel's one device process.
func deviceOf(t *testing.T, kernel int) int {
	t.Helper()
	var found []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		if _, _, parent := processOf(id); parent == kernel {
			if command, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); strings.HasSuffix(string(command), "device\x00serve\x00") {
				found = append(found, id)
			}
		}
	}
	if len(found) != 1 {
		t.Fatalf("the kernel has the device processes %v", found)
	}
	return found[0]
}

func testDeviceEndings(t *testing.T, _ installation, s *session) {
	kernel, err := strconv.Atoi(strings.TrimSpace(s.runs("kept := mat.NewDense(1, 1, []float64{3})\nfmt.Println(os.Getppid())")))
	must(t, err)
	s.runs(squareCell, "9")
	ended := func(id int) func() bool {
		return func() bool { alive, _, _ := processOf(id); return !alive }
	}
	interrupt := func(int) { s.lab.request(t, "POST", s.kernel+"/interrupt", nil) }
	for _, c := range []struct {
		code, want string
		end        func(device int)
	}{
		{longCall, "Interrupted", interrupt},
		{longCompilation, "Interrupted", interrupt},
		{longCall, "line 6: the device's process has ended: it was killed, which may mean that it ran out of memory", func(device int) { must(t, syscall.Kill(device, syscall.SIGKILL)) }},
		{longCall, "SIGABRT", func(device int) { must(t, syscall.Kill(device, syscall.SIGABRT)) }},
	} {
		device, running := deviceOf(t, kernel), s.start(c.code)
		s.until(func() bool { return running.replied || strings.Contains(running.output, "begun") })
		_, before, _ := processOf(device)
		waitFor(t, "the device to be busy", func() bool { _, ticks, _ := processOf(device); return running.replied || ticks > before+30 })
		start := time.Now()
		c.end(device)
		contains(t, s.wait(running).output, c.want)
		waitFor(t, "the device's process to end", ended(device))
		if t.Logf("%s in %v", c.want, time.Since(start)); running.Status != "error" || time.Since(start) > longestStop {
			t.Errorf("after %v: %+v", time.Since(start), running)
		}
		s.runs(squareCell, "9")
	}
	device := deviceOf(t, kernel)
	s.restart()
	waitFor(t, "the device's process to end with its kernel", ended(device))
}

func testFallBack(t *testing.T, in installation, s *session) {
	if in.Backend != "xla:cpu" {
		t.Skip("stands in for a GPU")
	}
	dir := t.TempDir()
	source := writeFile(t, dir+"/dies.c", []byte("#include <stdio.h>\n#include <stdlib.h>\n"+
		`__attribute__((constructor)) static void die(void) { fputs("the driver is broken\n", stderr); abort(); }`))
	finish(t, exec.Command("cc", "-shared", "-fPIC", "-o", dir+"/xla_cuda_plugin.so", source), 0)
	must(t, os.WriteFile(dir+"/nvidia-smi", []byte("#!/bin/sh\necho H100\n"), 0o755))
	path := strings.TrimSpace(s.runs(`fmt.Print(os.Getenv("PATH"))`)) // The kernel's own holds its tools.
	s.runs(fmt.Sprintf("%%env PATH=%s:%s\n%%env PJRT_PLUGIN_LIBRARY_PATH=%[1]s:%[3]s\n%%env MANYMODES_HOME=%[1]s\n%%env CUDA_VISIBLE_DEVICES=0\nkept := mat.NewDense(1, 1, []float64{3})",
		dir, path, filepath.Dir(in.Plugin)))
	for _, c := range []struct {
		backend, status string
		wants           []string
	}{
		{"xla", "ok", []string{"CUDA does not work, so this runs on the CPU", "the driver is broken", "9"}},
		{"xla:cuda", "error", []string{"GOMLX_BACKEND=xla:cuda", "the driver is broken"}},
	} {
		s.expect(c.status, "%env GOMLX_BACKEND="+c.backend+"\n"+squareCell, c.wants)
	}
}
