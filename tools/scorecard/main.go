// Scorecard writes docs/scorecard.md from the files of results in docs. Given one of those files and
// then some runs' results.json, it first puts the runs into that file, combined over their seeds.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
)

// The files in docs, from the shortest runs to the longest, and the flags that made them.
var sources = []struct{ file, flags string }{
	{"results.json", ""},
	{"results-data.json", " --data DATA"},
	{"results-paper.json", " --scale paper --data DATA"},
}

// A section is one table or figure of a paper. It gathers the results whose ids start with its prefix.
type section struct{ prefix, title string }

var sections = []section{
	{"sfnn/figure1", "SFNN, Figure 1: completing a face"},
	{"sfnn/figure2", "SFNN, Figure 2: the estimate against enumeration"},
	{"sfnn/figure3", "SFNN, Figure 3: samples on the synthetic sets"},
	{"sfnn/table1", "SFNN, Table 1: synthetic sets, test nats"},
	{"sfnn/table2", "SFNN, Table 2: faces, test nats"},
	{"sfnn/table2-seconds", "SFNN, Table 2: seconds to train"},
	{"sfnn/figure4", "SFNN, Figure 4: samples of faces"},
	{"sfnn/figure6", "SFNN, Figure 6: samples and units"},
	{"sfnn/table3", "SFNN, Table 3: accuracy under noise and occlusion"},
	{"sfnn/figure7", "SFNN, Figure 7: denoising, squared error of a hidden pixel"},
	{"sfnn/figure8", "SFNN, Figure 8: appearance from a mask"},
	{"sfnn/figure9", "SFNN, Figure 9: head rotation"},
	{"dem/table1", "DEM, Table 1: natural image patches, test nats"},
	{"dem/reverse", "DEM, Table 1 by reverse AIS, test nats"},
	{"dem/convergence", "DEM, Table 1 with longer training, test nats by the number of updates"},
	{"dem/figure2", "DEM, Figure 2: likelihood through the stages"},
	{"dem/figure3", "DEM, Figure 3: what the second layer pools"},
	{"dem/figure4", "DEM, Figure 4: samples of patches"},
	{"dem/table2", "DEM, Table 2: object recognition, accuracy"},
	{"dem/few-labels", "DEM, Table 2 with 300 labels, accuracy"},
	{"dem/few-labels-100", "DEM, Table 2 with 100 labels, accuracy"},
	{"dem/few-labels-1000", "DEM, Table 2 with 1,000 labels, accuracy"},
	{"dem/norb-binary", "DEM, Table 2 on two classes, accuracy"},
	{"dem/norb-binary-100", "DEM, Table 2 on two classes with 100 labels, accuracy"},
	{"dem/figure5", "DEM, Figure 5: samples of objects"},
	{"dem/figure6", "DEM, Figure 6: filters before and after joint training"},
	{"dem/logz", "AIS against exact log Z"},
	{"dem/parzen", "DEM, section 8.1: Parzen estimates"},
	{"sfnn/digits", "Beyond the papers: a digit's lower half, negative test nats"},
	{"dem/bsds300", "Beyond the papers: 8×8 patches, test nats"},
	{"dem/contrast", "Beyond the papers: a mixture for contrast"},
	{"dem/digits", "Beyond the papers: samples of digits"},
	{"sbi", "Beyond the papers: inverse problems, C2ST"},
	{"uci", "Beyond the papers: regression tables, test nats and coverage"},
	{"sfnn/skip", "Beyond the papers: faces with a skip from x, test nats"},
	{"sfnn/beyond", "Beyond the papers: SFNN estimators"},
	{"dem/beyond", "Beyond the papers: DEM objectives, brackets and restoration"},
	{"mcmc/logz", "Beyond the papers: log Z of targets with many modes"},
	{"own", "The example table"},
	{"", "Other results"},
}

const method = `
## Method

A test is one comparison on one data set, which code in a notebook judges. It holds or fails if at least three training seeds agree and, for a
difference, if the mean is over two errors from zero. Otherwise it is undecided, and with fewer seeds the page says which way it leans. An error is one standard error, and includes both the spread between
seeds and the luck of the test set. Where the data is not the paper's own, compare orderings and not numbers: see [data.md](data.md).
SFNN's Figure 5 shows training data and DEM's Figure 1 is a diagram, so neither has a result.

` + "`go run ./tools/scorecard`" + ` writes this page from [results.json](results.json), [results-data.json](results-data.json) and
[results-paper.json](results-paper.json). The [last section](#the-runs) lists the runs behind them.
`

func main() {
	if len(os.Args) > 1 {
		if err := add(os.Args[1], os.Args[2:]); err != nil {
			log.Fatal(err)
		}
	}
	page, err := scorecard("docs")
	if err == nil {
		err = os.WriteFile(filepath.Join("docs", "scorecard.md"), []byte(page), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A line is a result, and the scale at which it was measured.
type line struct {
	results.Entry
	scale string
}

func scorecard(docs string) (string, error) {
	var entries []results.Entry
	var runs []string
	grouped := make([][]line, len(sections))
	for _, source := range sources {
		report, err := results.Read(filepath.Join(docs, source.file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		entries, runs = append(entries, report.Results...), append(runs, commands(report.Notebooks, source.flags)...)
		for _, r := range report.Results {
			i := slices.IndexFunc(sections, func(s section) bool { return s.prefix == "" || strings.HasPrefix(r.ID, s.prefix+"/") })
			if !slices.ContainsFunc(grouped[i], func(old line) bool { return identity(old.Entry) == identity(r) && old.scale == report.Scale }) {
				grouped[i] = append(grouped[i], line{r, report.Scale})
			}
		}
	}
	page := "# Scorecard\n" + summary(entries) + method
	for i, s := range sections {
		if len(grouped[i]) > 0 {
			page += s.render(grouped[i])
		} else if s.prefix != "" {
			page += fmt.Sprintf("\n## %s\n\nNot run.\n", s.title)
		}
	}
	return page + runsPreface + table([]string{"`manymodes run`", "Seeds", "Backend", "Longest, s"}, runs), nil
}

const runsPreface = `
## The runs

Each seed is a run with ` + "`--set seed=N`" + `. Most runs had one core, and some shared it or resumed from checkpoints, so
their times are only a guide.
`

// commands returns a row for each set of runs that differ only in their seed.
func commands(runs []results.Run, flags string) (rows []string) {
	command := func(r results.Run) string {
		text := r.Name + flags
		for _, name := range slices.Sorted(maps.Keys(r.Params)) {
			if name != "seed" {
				text += " --set " + name + "=" + r.Params[name]
			}
		}
		return text
	}
	for _, seeds := range groups(runs, command) {
		longest := slices.MaxFunc(seeds, func(a, b results.Run) int { return cmp.Compare(a.Seconds, b.Seconds) }).Seconds
		rows = append(rows, row("`"+command(seeds[0])+"`", fmt.Sprint(len(seeds)), backendsOf(seeds), fmt.Sprintf("%.0f", longest)))
	}
	return rows
}

func (s section) render(lines []line) string {
	var numbers, claims, notes []string
	for _, r := range lines {
		ours := r.Evidence()
		for _, warning := range r.Warnings {
			if !slices.Contains(notes, warning) {
				notes = append(notes, warning)
			}
			ours += fmt.Sprintf(" ⚠%d", 1+slices.Index(notes, warning))
		}
		if r.Holds != nil {
			claims = append(claims, row(r.Claim, emphasised(leaning(r.Entry)), ours, r.Data, r.scale, fmt.Sprint(r.Seeds)))
			continue
		}
		paper := ""
		if r.Paper != nil {
			paper = fmt.Sprint(*r.Paper)
		}
		numbers = append(numbers, row(strings.TrimPrefix(r.ID, s.prefix+"/"), paper, ours, r.Data, r.scale, fmt.Sprint(r.Seeds)))
	}
	text := "\n## " + s.title + "\n" + table([]string{"Claim", "Verdict", "Evidence", "Data", "Scale", "Seeds"}, claims) +
		table([]string{"Result", "Published", "Ours", "Data", "Scale", "Seeds"}, numbers)
	for i, note := range notes {
		text += fmt.Sprintf("\n⚠%d %s\n", i+1, note)
	}
	return text
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func table(headings, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n" + row(headings...) + row(slices.Repeat([]string{"---"}, len(headings))...) + strings.Join(rows, "")
}
