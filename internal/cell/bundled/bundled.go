// Package bundled is the main of a program that kernel/cmd/bundle has built from notebooks. The program
// starts itself again to run the cells, and stands in for their kernel.
package bundled

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/engine/warm"
	"github.com/manymodes/manymodes/internal/engine/warm/protocol"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
)

// A Notebook is an .ipynb file without outputs, and its cells as functions.
type Notebook struct {
	Source string
	Cells  []func()
}

// nextCell is the id of the display that says that a cell begins.
const nextCell = "next cell"

// Main runs the notebook that the arguments name, and writes it and its results.json to a folder.
func Main(notebooks map[string]Notebook) {
	if cell.InKernel() {
		for _, run := range notebooks[os.Args[1]].Cells {
			cell.Show(nextCell, nil)
			cell.Reset()
			run()
		}
		return
	}
	if err := run(notebooks); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(notebooks map[string]Notebook) error {
	out := pflag.String("out", "", "the folder for the executed notebook and results.json")
	scale := pflag.String("scale", "quick", "smoke, quick or paper")
	data := pflag.String("data", "", "the folder of full data sets, as an absolute path")
	params := pflag.StringToString("set", nil, "a parameter, as name=value")
	device := pflag.String("device", "", "the program that holds XLA, for a bundle that was built with -warm")
	repeat := pflag.Int("repeat", 1, "run the notebook this often with one such process, and no cached model")
	pflag.Parse()
	name := pflag.Arg(0)
	if notebooks[name].Cells == nil || *out == "" || pflag.NArg() != 1 || *repeat < 1 {
		return fmt.Errorf("give --out and one of %s", strings.Join(slices.Sorted(maps.Keys(notebooks)), ", "))
	}
	program, err := filepath.Abs(*device) // It starts in the cells' folder.
	j := job{name, *out, *scale, *data, *params, *repeat > 1, warm.NewKeeper(program, "serve")}
	defer j.keeper.Close()
	for i := 0; i < *repeat && err == nil; i++ {
		err = j.run(notebooks[name])
	}
	return err
}

// A job is what the flags ask for.
type job struct {
	name, out, scale, data string
	params                 map[string]string
	afresh                 bool
	keeper                 *warm.Keeper
}

func (j job) run(notebook Notebook) error {
	d, err := parse([]byte(notebook.Source))
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "manymodes-")
	if err = errors.Join(err, os.MkdirAll(j.out, 0o755)); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	given, _ := json.Marshal(j.params) // Strings always encode.
	records, start := filepath.Join(scratch, "records"), time.Now()
	vars := []string{env.ScaleVar + "=" + j.scale, env.DataVar + "=" + j.data, env.ParamsVar + "=" + string(given), env.ResultsVar + "=" + records}
	if j.afresh {
		vars = append(vars, env.CacheVar+"="+filepath.Join(scratch, "cache"))
	}
	failure := j.execute(scratch, &transcript{document: d}, vars)
	entries, err := results.ReadRecords(j.name, records)
	status := results.Run{Name: j.name, OK: failure == nil, Seconds: math.Round(time.Since(start).Seconds()*10) / 10, Params: j.params}
	if failure != nil {
		status.Error = failure.Error()
	}
	report := results.Report{Backend: backend(), Scale: j.scale, Notebooks: []results.Run{status}, Results: entries}
	return errors.Join(failure, err, results.Save(filepath.Join(j.out, j.name+".ipynb"), d.whole), results.Save(filepath.Join(j.out, "results.json"), report))
}

// execute runs the cells, and prints the text of what they show.
func (j job) execute(scratch string, t *transcript, vars []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ours, theirs, err := protocol.Pair()
	if err != nil {
		return err
	}
	defer protocol.Close(ours)
	// A cell waits after each display, so all that it has printed before is in this file by then.
	printed, err := os.Create(filepath.Join(scratch, "printed"))
	if err != nil {
		return err
	}
	unread := io.NewSectionReader(printed, 0, math.MaxInt64)
	flush := func() {
		text, _ := io.ReadAll(io.TeeReader(unread, os.Stdout))
		t.print(text)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cells := exec.CommandContext(ctx, self, j.name)
	cells.Dir, cells.Env = j.out, slices.Concat(os.Environ(), vars, []string{cell.LineVar + "=3"})
	cells.Stdout, cells.Stderr, cells.ExtraFiles = printed, os.Stderr, []*os.File{theirs}
	cells.Cancel, cells.WaitDelay = func() error { return cells.Process.Signal(os.Interrupt) }, 2*time.Second
	guest, err := j.keeper.Start(cells)
	if err = errors.Join(err, theirs.Close()); err != nil {
		return err
	}
	defer func(start time.Time) {
		if usage := guest.End()(); usage.Compilations > 0 {
			fmt.Printf("The run took %.1f s. The device's process has made %d compilations, and holds %d buffers.\n",
				time.Since(start).Seconds(), usage.Compilations, usage.Buffers)
		}
	}(time.Now())
	ended := make(chan error)
	go func() { ended <- cells.Wait() }()
	var failure error
	for messages, start := json.NewDecoder(ours), time.Now(); ; {
		var m cell.Message
		err := messages.Decode(&m)
		if flush(); err != nil {
			break
		}
		switch {
		case m.Failure != nil && m.Failure.Text != "":
			failure = errors.New(m.Failure.Text)
		case m.Display == nil:
		case m.Display.ID == nextCell:
			t.nextCell()
			fmt.Printf("cell [%d], at %.1f s\n", t.begun, time.Since(start).Seconds())
		default:
			t.show(m.Display.ID, m.Display.Data)
			if text, ok := m.Display.Data.(object)["text/plain"]; ok {
				fmt.Println(text)
			}
		}
		_, _ = ours.WriteString("{}\n") // It fails only if the cells have ended.
	}
	if err := cmp.Or(failure, <-ended); err != nil {
		return fmt.Errorf("cell [%d]: %w", t.begun, err)
	}
	return nil
}

// backend names the one that GOMLX_BACKEND asks for, without its plugin's path.
func backend() string {
	if config := os.Getenv("GOMLX_BACKEND"); strings.Contains(config, "cuda") {
		return "xla:cuda"
	} else if strings.HasPrefix(config, "xla:") {
		return "xla:cpu"
	}
	return cmp.Or(os.Getenv("GOMLX_BACKEND"), "default")
}
