// Scorecard writes docs/scorecard.md from docs/results.json, which has the notebooks' results on the
// built-in data, and docs/results-data.json, which has those of runs with --data.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/learn"
)

type report struct {
	Backend, Scale string
	Results        []env.Result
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
	{"dem/figure2", "DEM, Figure 2: likelihood through the stages"},
	{"dem/figure3", "DEM, Figure 3: what the second layer pools"},
	{"dem/figure4", "DEM, Figure 4: samples of patches"},
	{"dem/table2", "DEM, Table 2: object recognition, accuracy"},
	{"dem/few-labels", "DEM, Table 2 with 300 labels, accuracy"},
	{"dem/figure5", "DEM, Figure 5: samples of objects"},
	{"dem/figure6", "DEM, Figure 6: filters before and after joint training"},
	{"dem/logz", "AIS against exact log Z"},
	{"dem/parzen", "DEM, section 8.1: Parzen estimates"},
	{"sfnn/skip", "Beyond the papers: faces with a skip from x, test nats"},
	{"sfnn/beyond", "Beyond the papers: SFNN estimators"},
	{"dem/beyond", "Beyond the papers: DEM objectives, brackets and restoration"},
	{"mcmc/logz", "Beyond the papers: log Z of targets with many modes"},
	{"own", "The example table"},
	{"", "Other results"},
}

const preface = `# Scorecard

Each table and figure of both papers, as the notebooks measured it at the %s scale on %s.
` + "`go run ./internal/scorecard`" + ` writes this page from [results.json](results.json) (built-in data, refreshed by
` + "`make notebooks`" + `) and [results-data.json](results-data.json) (runs with ` + "`--data`" + `).

Where the data is not the paper's own, compare orderings and not numbers: see [data.md](data.md). Errors are one standard
error. Code in the notebooks judges each claim, and its number is the evidence, usually a paired difference.
Each result is of one seed, and its error leaves out the luck of training. Another processor rounds differently, which
acts like another seed, so a close claim may go the other way on yours.
SFNN's Figure 5 shows training data and DEM's Figure 1 is a diagram, so neither has a result.
`

func main() {
	page, err := scorecard("docs")
	if err == nil {
		err = os.WriteFile(filepath.Join("docs", "scorecard.md"), []byte(page), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func read(path string) (r report, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

func scorecard(docs string) (string, error) {
	builtIn, err := read(filepath.Join(docs, "results.json"))
	if err != nil {
		return "", err
	}
	withData, err := read(filepath.Join(docs, "results-data.json"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	grouped := make([][]env.Result, len(sections))
	for _, r := range slices.Concat(builtIn.Results, withData.Results) {
		i := slices.IndexFunc(sections, func(s section) bool { return s.prefix == "" || strings.HasPrefix(r.ID, s.prefix+"/") })
		if !slices.ContainsFunc(grouped[i], func(old env.Result) bool { return old.ID == r.ID && old.Data == r.Data }) {
			grouped[i] = append(grouped[i], r)
		}
	}
	page := fmt.Sprintf(preface, builtIn.Scale, builtIn.Backend)
	for i, s := range sections {
		if len(grouped[i]) > 0 {
			page += s.render(grouped[i])
		} else if s.prefix != "" {
			page += fmt.Sprintf("\n## %s\n\nNot run.\n", s.title)
		}
	}
	return page, nil
}

func (s section) render(results []env.Result) string {
	var numbers, claims, notes []string
	for _, r := range results {
		ours := learn.Estimate{Value: r.Value, StdErr: r.StdErr}.String()
		for _, warning := range r.Warnings {
			if !slices.Contains(notes, warning) {
				notes = append(notes, warning)
			}
			ours += fmt.Sprintf(" ⚠%d", 1+slices.Index(notes, warning))
		}
		if r.Holds != nil {
			claims = append(claims, row(r.Claim, map[bool]string{true: "yes", false: "**no**"}[*r.Holds], ours, r.Data))
			continue
		}
		paper := ""
		if r.Paper != nil {
			paper = fmt.Sprint(*r.Paper)
		}
		numbers = append(numbers, row(strings.TrimPrefix(r.ID, s.prefix+"/"), paper, ours, r.Data))
	}
	text := "\n## " + s.title + "\n" + table(row("Claim", "Holds", "Evidence", "Data"), claims) + table(row("Result", "Paper", "Ours", "Data"), numbers)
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

func table(header string, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n" + header + row("---", "---", "---", "---") + strings.Join(rows, "")
}
