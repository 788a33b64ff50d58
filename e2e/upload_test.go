package e2e

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// ownDataCells returns the code of your-own-data as far as the cell that saves the model, less the
// cells that only draw and score.
func ownDataCells(t *testing.T) (cells []string) {
	for _, source := range codeCells(t, "..", "notebooks", "your-own-data.ipynb") {
		for _, needed := range []string{"chosen := ", "test, train := ", "net := ", "func freeName("} {
			if strings.Contains(source, needed) {
				cells = append(cells, source)
			}
		}
	}
	return cells
}

func windTable(t *testing.T, path string) string {
	table := "speed,power\n"
	for i := range 60 {
		table += fmt.Sprintf("%d,%.3f\n", i, 2*float64(i)+math.Sin(float64(i)))
	}
	return writeFile(t, path, []byte(table))
}

func TestUploadingATableAndFindingItsModel(t *testing.T) {
	installed := needSetUp(t)
	p, dir := openBrowser(t), t.TempDir()
	p.lab = startLab(t, installed.command(t, "lab", dir, "--scale", "smoke"))
	cells := ownDataCells(t)
	cells[0] = strings.Replace(cells[0], `nb.Param("file", "")`, `nb.Param("file", "wind.csv")`, 1)
	p.open("mine.ipynb", notebookJSON(cells...))
	listed := func(name string) {
		t.Helper()
		p.do(chromedp.Click(chromedp.CSS(`[data-command="filebrowser:refresh"]`)))
		p.until(fmt.Sprintf(`[...document.querySelectorAll('.jp-DirListing-itemText')].some(item => item.textContent === %q)`, name))
	}
	p.upload(windTable(t, filepath.Join(t.TempDir(), "wind.csv")))
	listed("wind.csv")
	tab := func(name string) string {
		return fmt.Sprintf(`[...document.querySelectorAll('.lm-DockPanel .lm-TabBar-tabLabel')].find(tab => tab.textContent === %q)`, name)
	}
	p.until(tab("wind.csv")) // JupyterLab opens what is uploaded.
	p.clickAt(tab("mine.ipynb"), 0.5, 0.5)
	for n := 1; n <= len(cells); n++ {
		p.run(n)
		if output := p.finished(n, n); n == 1 {
			contains(t, output, "wind.csv: 60 rows")
		}
	}
	listed("wind-model.sfnn")
	p.screenshot("upload")

	const other = "the model of another table of that name"
	writeFile(t, dir+"/wind-model.sfnn", []byte(other))
	p.run(len(cells))
	contains(t, p.finished(len(cells), len(cells)+1), "wind-2-model.sfnn")
	if readFile(t, dir, "wind-model.sfnn") != other {
		t.Error("one table's model replaced another's")
	}
}
