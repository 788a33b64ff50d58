package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/engine/warm"
)

type compiler struct{ program, plugin string }

// vet checks the plugin's API, and finds which flags a cell would pass it.
func (c compiler) vet(card string, p *program) error {
	layouts := exec.Command(c.program, c.plugin)
	layouts.Stdout, layouts.Stderr = os.Stdout, os.Stderr
	if err := layouts.Run(); err != nil {
		return fmt.Errorf("go-xla cannot call this plugin: %w", err)
	}
	err := plugins.VetFlags(c.plugin, func(flags string) error {
		_, err := c.compile(card, p, flags)
		return err
	})
	fmt.Println("Its flags are", plugins.CUDAFlags(c.plugin))
	return err
}

func (c compiler) compile(card string, p *program, flags string) (seconds float64, err error) {
	target, err := os.ReadFile(card)
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(c.program, c.plugin, string(target))
	cmd.Stdin, cmd.Env = strings.NewReader(p.StableHLO), append(os.Environ(), plugins.FlagsVar+"="+flags)
	said, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return 0, err
	} else if err != nil {
		return 0, fmt.Errorf("%.3000s", warm.Explain(cmd.ProcessState, said))
	}
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), nil
}

var (
	loopPattern = regexp.MustCompile(`(?m)^.* while\(.*$`)
	// A product is left to a library, to Triton or to XLA's own emitter, or has become a multiply and a sum.
	productPattern = regexp.MustCompile(`(?m)^.*( dot\(| convolution\(|custom_call_target="__(cublas|cudnn\$conv)).*$`)
)

// A tally counts what XLA has made of programs.
type tally struct {
	programs, products, reduced, loops, uncounted int
	seconds                                       float64
}

func (t *tally) add(o tally) {
	*t = tally{t.programs + o.programs, t.products + o.products, t.reduced + o.reduced, t.loops + o.loops, t.uncounted + o.uncounted, t.seconds + o.seconds}
}

// check compiles a program as a cell would, and reads the precision of its products and the lengths of its loops.
func (c compiler) check(card string, p *program) (t tally, err error) {
	dump, err := os.MkdirTemp("", "manymodes-dump-")
	if err != nil {
		return t, err
	}
	defer os.RemoveAll(dump) //nolint:errcheck // Scratch.
	if t.seconds, err = c.compile(card, p, fmt.Sprintf("%s --xla_dump_to=%q", plugins.CUDAFlags(c.plugin), dump)); err != nil {
		return t, err
	}
	hlo, ptx := readAll(dump, "*gpu_after_optimizations.txt"), readAll(dump, "*.ptx")
	if hlo == "" {
		return t, errors.New("XLA left no optimised program to read")
	}
	t.programs = 1
	for _, product := range productPattern.FindAllString(hlo, -1) {
		if t.products++; !strings.Contains(strings.ToLower(product), "highest") {
			t.reduced++
		}
	}
	for _, loop := range loopPattern.FindAllString(hlo, -1) {
		if t.loops++; !strings.Contains(loop, "known_trip_count") {
			t.uncounted++
		}
	}
	if !p.through("AllowTF32") && (t.reduced > 0 || strings.Contains(ptx, ".tf32")) {
		err = errors.New("a product is below full precision")
	}
	// ChEES learns the length of its trajectories.
	if t.uncounted > 0 && p.through("train.Job.step") && !p.through("/chees.go") {
		err = errors.Join(err, errors.New("a job's update has a loop with no known trip count"))
	}
	return t, err
}

func readAll(dir, pattern string) string {
	var text strings.Builder
	files, _ := filepath.Glob(filepath.Join(dir, pattern)) // The pattern is well formed.
	for _, file := range files {
		content, _ := os.ReadFile(file) // The caller notices if there is none.
		text.Write(content)
	}
	return text.String()
}
