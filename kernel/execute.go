package kernel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

// A cellReport is one line from driver.py.
type cellReport struct {
	Cell    int // among all cells, from 1
	Count   int // among code cells: the number that Jupyter shows in brackets
	Source  string
	Seconds float64
	Failure string
	Detail  string
}

var colourCodes = regexp.MustCompile("\x1b\\[[0-9;]*m")

// opening is the first line of the cell that helps to find it.
func (c cellReport) opening() string {
	for line := range strings.Lines(c.Source) {
		if line = strings.TrimSpace(line); line != "" && line != "%%" {
			return fmt.Sprintf("%.60s", line)
		}
	}
	return ""
}

func (c cellReport) err() error {
	if c.Failure == "" {
		return nil
	}
	// A panic says what matters first, and most else says it last.
	lines := strings.Split(strings.TrimSpace(colourCodes.ReplaceAllString(c.Detail, "")), "\n")
	if len(lines) > 40 {
		lines = append(append(lines[:25:25], "..."), lines[len(lines)-14:]...)
	}
	return fmt.Errorf("cell %d, shown as [%d] (%s): %s\n    %s", c.Cell, c.Count, c.opening(), c.Failure, strings.Join(lines, "\n    "))
}

// execute returns the notebook with its outputs, if it got far enough to have any.
func (r runner) execute(ctx context.Context, n notebook) (executed []byte, failure error) {
	source, target := r.file(n.name+".source"), r.file(n.name+".executed")
	if err := os.WriteFile(source, n.content, 0o600); err != nil {
		return nil, err
	}
	// Cells start in their notebook's folder, as they do in the lab, but write nothing among the originals.
	folder := r.out
	if n.path != "" && !sameFile(filepath.Dir(n.path), filepath.Join(r.Module, courseDir)) {
		folder = filepath.Dir(n.path)
	}
	cmd := r.python(ctx, r.file("driver.py"), "execute", source, target, folder, fmt.Sprint(r.timeout.Seconds()))
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	for reports := json.NewDecoder(stdout); ; {
		var cell cellReport
		if reports.Decode(&cell) != nil {
			break
		}
		if r.verbose {
			r.warn("%8.2f s  [%d] %s", cell.Seconds, cell.Count, cell.opening())
		}
		failure = cell.err()
	}
	if err := cmd.Wait(); err != nil && failure == nil {
		failure = fmt.Errorf("the kernel could not be run (%w); try `manymodes doctor`\n%s", err, step.Tail(log.String(), 20))
		if ctx.Err() != nil {
			failure = errors.New("interrupted")
		}
	}
	executed, _ = os.ReadFile(target) // Absent only after a failure.
	return executed, failure
}
