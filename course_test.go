package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const (
	maxColumns = 100 // with four to a tab
	maxLines   = 25
	startPage  = "00-start-here.ipynb"
)

var (
	lessonName    = regexp.MustCompile(`^(0[1-9]|[1-9]\d)-`)
	notForLessons = regexp.MustCompile(`nb\.(ByScale|Scale|Param|Record|Compare|Claim|Judge\w*|Result)\b`)
	notebookLink  = regexp.MustCompile(`\]\(([^)#/]+\.ipynb)[)#]`)
	imageAlt      = regexp.MustCompile(`<img(?: alt="([^"]*)")?`)
	function      = regexp.MustCompile(`(?ms)^func (?:\([^)]*\) )?(\w+)\(.*?^}`)
)

// lines is a string that nbformat may have split.
type lines string

func (l *lines) UnmarshalJSON(encoded []byte) error {
	var parts []string
	if json.Unmarshal(encoded, &parts) == nil {
		*l = lines(strings.Join(parts, ""))
		return nil
	}
	return json.Unmarshal(encoded, (*string)(l))
}

type cell struct {
	Type     string `json:"cell_type"`
	Count    *int   `json:"execution_count"`
	Source   lines
	Metadata struct{ Jupyter map[string]bool }
	Outputs  []struct {
		Type string `json:"output_type"`
		Data struct {
			HTML lines `json:"text/html"`
			PNG  lines `json:"image/png"`
		}
	}
}

func parseCells(t *testing.T, content []byte) []cell {
	var notebook struct{ Cells []cell }
	if err := json.Unmarshal(content, &notebook); err != nil {
		t.Fatal(err)
	}
	return notebook.Cells
}

// layoutFaults lists what makes a code cell hard to read.
func layoutFaults(c cell) (faults []string) {
	code := strings.Split(string(c.Source), "\n")
	if len(code) > maxLines {
		faults = append(faults, fmt.Sprintf("has %d lines", len(code)))
	}
	for i, line := range code {
		if width := utf8.RuneCountInString(strings.ReplaceAll(line, "\t", "    ")); width > maxColumns {
			faults = append(faults, fmt.Sprintf("has %d columns in line %d", width, i+1))
		}
	}
	if c.Metadata.Jupyter["source_hidden"] || c.Metadata.Jupyter["outputs_hidden"] {
		faults = append(faults, "is folded, so it shows a line of its answer or of raw HTML")
	}
	return faults
}

// outputFaults checks a code cell's saved outputs. describers are the calls that give alternative text.
func outputFaults(c cell, describers []string) (faults []string) {
	if c.Count == nil {
		faults = append(faults, "has not been run")
	}
	described := slices.ContainsFunc(describers, func(call string) bool { return strings.Contains(string(c.Source), call) })
	for _, output := range c.Outputs {
		bare := output.Data.PNG != "" && output.Data.HTML == ""
		for _, image := range imageAlt.FindAllStringSubmatch(string(output.Data.HTML), -1) {
			bare = bare || image[1] == "" || image[1] != "learning curve" && !described
		}
		if bare {
			faults = append(faults, "shows a figure without fig.WithAlt")
		}
		if output.Type == "error" {
			faults = append(faults, "ends in an error")
		}
	}
	return faults
}

// formFaults lists a notebook's faults. course has the names that it may link to.
func formFaults(name string, cells []cell, course []string) (faults []string) {
	if len(cells) == 0 || !strings.HasPrefix(string(cells[0].Source), "# ") {
		faults = append(faults, "it does not open with a title")
	}
	isLesson, describers, code := lessonName.MatchString(name), []string{"WithAlt("}, ""
	for i, c := range cells {
		var found []string
		source := string(c.Source)
		if c.Type == "code" {
			for _, declared := range function.FindAllStringSubmatch(source, -1) {
				if strings.Contains(declared[0], "WithAlt(") {
					describers = append(describers, declared[1]+"(")
				}
			}
			found, code = append(layoutFaults(c), outputFaults(c, describers)...), code+source
		}
		for _, link := range notebookLink.FindAllStringSubmatch(source, -1) {
			if !slices.Contains(course, link[1]) {
				found = append(found, "links to "+link[1]+", which is not in the course")
			}
		}
		if call := notForLessons.FindString(source); isLesson && call != "" {
			found = append(found, "uses "+call+", which belongs in a reproduction")
		}
		if strings.Contains(source, "exercise.Check(") && c.Type == "code" && !strings.Contains(source, "// Your code here.") {
			found = append(found, "has an exercise that is already answered")
		}
		for _, fault := range found {
			faults = append(faults, fmt.Sprintf("cell %d %s", i+1, fault))
		}
	}
	if isLesson && (!strings.Contains(code, "exercise.Check(") || !strings.Contains(code, "exercise.Agree(")) {
		faults = append(faults, "a lesson needs an exercise, and a step that is checked")
	}
	return faults
}

func TestTheNotebooksAreInForm(t *testing.T) {
	files, err := fs.Glob(source, "notebooks/*.ipynb")
	if err != nil || len(files) == 0 {
		t.Fatalf("there are no notebooks (%v)", err)
	}
	var course []string
	contents := map[string][]byte{}
	for _, file := range files {
		course = append(course, path.Base(file))
		if contents[path.Base(file)], err = source.ReadFile(file); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range course {
		faults := formFaults(name, parseCells(t, contents[name]), course)
		if name != startPage && !strings.Contains(string(contents[startPage]), "]("+name+")") {
			faults = append(faults, "it is not on the map in "+startPage)
		}
		for _, fault := range faults {
			t.Errorf("%s: %s", name, fault)
		}
	}
}

func TestEachFaultOfFormIsFound(t *testing.T) {
	code := func(source, rest string) string {
		return fmt.Sprintf(`{"cell_type": "code", "source": %q%s}`, source, rest)
	}
	for want, faulty := range map[string]string{
		"open with a title":  code("x", ""),
		"needs an exercise":  code("x", ""),
		"has not been run":   code("x", ""),
		"26 lines":           code(strings.Repeat("\n", maxLines), ""),
		"101 columns":        code("\t"+strings.Repeat("θ", maxColumns-3), ""),
		"is folded":          code("x", `, "metadata": {"jupyter": {"source_hidden": true}}`),
		"without fig.With":   code("x", `, "outputs": [{"data": {"text/html": ["<img alt=\"A plot\">"]}}]`),
		"shows a figure":     code("WithAlt(", `, "outputs": [{"data": {"image/png": "AAAA"}}]`),
		"ends in an error":   code("x", `, "outputs": [{"output_type": "error"}]`),
		"uses nb.ByScale":    code("nb.ByScale(1, 2, 3)", ""),
		"already answered":   code(`exercise.Check("f", f)`, ""),
		"links to one.ipynb": `{"cell_type": "markdown", "source": "[1](one.ipynb)"}`,
	} {
		faults := formFaults("01-a.ipynb", parseCells(t, []byte(`{"cells": [`+faulty+`]}`)), nil)
		if !strings.Contains(strings.Join(faults, "\n"), want) {
			t.Errorf("got %q, want %q", faults, want)
		}
	}
}
