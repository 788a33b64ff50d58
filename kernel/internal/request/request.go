// Package request is what `manymodes fit` and `manymodes predict` pass to the program that does their
// work. It does not link GoMLX.
package request

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

// ModelFile and ReportFile are what fit writes in its folder.
const (
	ModelFile  = "best.model"
	ReportFile = "report.html"
)

// Models names those that fit can compare, the simplest first.
var Models = []string{"linear", "mdn", "flow", "sfnn"}

// A Request has one of its two fields.
type Request struct {
	Fit     *Fit
	Predict *Predict
}

// A Table is a file, with what settles its layout. What is left empty is inferred.
type Table struct {
	File                                        string
	Header, Separator, Decimal, Sheet, Encoding string
	Skip                                        int
	Summaries                                   bool
}

// Fit holds the flags of fit.
type Fit struct {
	Table
	X, Y, Categories, Counts string
	Supports, Group, Time    string
	Test                     string
	Out                      string
	Models                   []string
	Members                  int
	Precision                float64
	Seed                     uint64
}

// Predict holds the flags of predict.
type Predict struct {
	Table
	Model, Out string
	Quantiles  []float64
	Modes      int
}

const maxMembers, maxModes = 20, 20

// Check finds the mistakes that need no look inside a file.
func (r Request) Check() error {
	if r.Fit != nil {
		return r.Fit.check()
	}
	return r.Predict.check()
}

// SeparatorRune returns the separator, or 0 if there is none.
func (t Table) SeparatorRune() rune {
	if named, ok := map[string]rune{"": 0, "tab": '\t', `\t`: '\t', "space": ' '}[t.Separator]; ok {
		return named
	}
	if r, size := utf8.DecodeRuneInString(t.Separator); size == len(t.Separator) {
		return r
	}
	return utf8.RuneError
}

func (t Table) check() error {
	info, err := os.Stat(t.File)
	switch {
	case err != nil || info.IsDir():
		return fmt.Errorf("there is no file %s", t.File)
	case !slices.Contains([]string{"", "yes", "no"}, t.Header):
		return fmt.Errorf("--header %s: use yes or no", t.Header)
	case !slices.Contains([]string{"", "point", "comma", ".", ","}, t.Decimal):
		return fmt.Errorf("--decimal %s: use point or comma", t.Decimal)
	case t.SeparatorRune() == utf8.RuneError:
		return fmt.Errorf("--separator %s: give one character, tab or space", t.Separator)
	case t.Skip < 0:
		return fmt.Errorf("--skip %d: give a number of lines", t.Skip)
	}
	return nil
}

func (f Fit) check() error {
	switch {
	case f.Out == "":
		return errors.New("say where the model and the report go, with --out DIR")
	case len(f.Models) == 0 || slices.ContainsFunc(f.Models, func(name string) bool { return !slices.Contains(Models, name) }):
		return fmt.Errorf("--models %s: choose among %s", strings.Join(f.Models, ","), strings.Join(Models, ", "))
	case f.Members < 1 || f.Members > maxMembers:
		return fmt.Errorf("--members %d: give from 1 to %d", f.Members, maxMembers)
	case !(f.Precision >= 0 && f.Precision < 1e100):
		return fmt.Errorf("--precision %v: give a positive number, in y's units", f.Precision)
	}
	if info, err := os.Stat(f.Test); f.Test != "" && (err != nil || info.IsDir()) {
		return fmt.Errorf("--test %s: there is no such file", f.Test)
	}
	return f.Table.check()
}

func (p Predict) check() error {
	if _, err := os.Stat(p.Model); err != nil {
		return fmt.Errorf("there is no model %s: give the folder that `manymodes fit` wrote, or the file in it", p.Model)
	}
	if i := slices.IndexFunc(p.Quantiles, func(q float64) bool { return !(q > 0 && q < 1) }); i >= 0 {
		return fmt.Errorf("--quantiles %v: give probabilities between 0 and 1, such as 0.05,0.5,0.95", p.Quantiles[i])
	}
	if p.Modes < 1 || p.Modes > maxModes {
		return fmt.Errorf("--modes %d: give from 1 to %d", p.Modes, maxModes)
	}
	return p.Table.check()
}
