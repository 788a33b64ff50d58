package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/manymodes/manymodes/internal/formats/sheet"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/kernel/internal/request"
)

func (t tool) fit(ctx context.Context, r request.Fit) error {
	s, err := newStudy(r)
	t.tell("Note", s.notes...)
	if err != nil {
		return err
	}
	s.heldBlocks = s.held.Blocks(rand.New(rand.NewPCG(0, 0)))
	if err := checkWritable(r.Out); err != nil {
		return fmt.Errorf("--out %s: %w", r.Out, err)
	}
	if err := t.compare(ctx, s); err != nil {
		return err
	}
	if err := t.conclude(ctx, s); err != nil {
		return err
	}
	page, err := s.report(ctx)
	if err != nil {
		return err
	}
	modelFile, reportFile := filepath.Join(r.Out, request.ModelFile), filepath.Join(r.Out, request.ReportFile)
	if err := t.setAside(r.Out); err != nil {
		return err
	}
	if err := errors.Join(s.final.Save(modelFile), modelfile.WriteAtomic(reportFile, page)); err != nil {
		return err
	}
	t.tell("Warning", s.warnings()...)
	out := tabwriter.NewWriter(t.stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(out, "Model\tLog-likelihood on %d held-out rows, in nats\n", s.held.Len())
	for _, e := range s.entries {
		_, _ = fmt.Fprintf(out, "%s\t%v\n", e.title, e.score)
	}
	if s.blind != nil {
		_, _ = fmt.Fprintf(out, "%s\t%v\n", blindTitle, s.blind.score)
	}
	_, _ = fmt.Fprintf(out, "\nThe held-out rows are %s.\nThe first model wins. %s\nIt then learned from all %d rows of %s.\nWrote it as %s, and the report as %s.\n",
		s.split, s.verdict(), s.all.Len(), s.name, modelFile, reportFile)
	return out.Flush()
}

// warnings returns those of the winner, after that of the outliers.
func (s *study) warnings() (warnings []string) {
	if s.outliers != nil {
		warnings = []string{"these rows have a value far beyond all the others, and were left out: " + sheet.List(s.outliers)}
	}
	best := s.entries[0]
	for _, warning := range slices.Concat(best.score.Warnings, best.prediction.Warnings) {
		if slices.Contains(best.model.Warnings(), warning) { // Its rows are counted among the training ones.
			warning = rowNumber.ReplaceAllString(warning, "a row$3")
		}
		if warning = renumber(warning, s.heldLine); !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	for _, o := range s.outputs {
		covered, err := best.prediction.Coverage(o.from, s.shown().Y, 0.9)
		if chance := math.Sqrt(0.9 * 0.1 / float64(min(len(covered.Cases), len(s.heldBlocks)))); err == nil && o.isNumber() && covered.Value < 0.9-max(0.04, 2.5*chance) {
			warnings = append(warnings, fmt.Sprintf("the 90%% intervals of %q hold only %.0f%% of the held-out values, so they are too narrow: try --members 5", o.Name, 100*covered.Value))
		}
	}
	return warnings
}

// checkWritable fails now, rather than after training.
func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// setAside moves an earlier fit's files into a new folder within dir.
func (t tool) setAside(dir string) error {
	exists := func(path string) bool { _, err := os.Lstat(path); return !errors.Is(err, fs.ErrNotExist) }
	var earlier string
	for n := 1; earlier == "" || exists(earlier); n++ {
		earlier = filepath.Join(dir, fmt.Sprint("earlier-", n))
	}
	for _, name := range []string{request.ModelFile, request.ReportFile} {
		if !exists(filepath.Join(dir, name)) {
			continue
		}
		if err := errors.Join(os.MkdirAll(earlier, 0o755), os.Rename(filepath.Join(dir, name), filepath.Join(earlier, name))); err != nil {
			return err
		}
	}
	if exists(earlier) {
		t.tell("Note", "the earlier fit is now in "+earlier)
	}
	return nil
}
