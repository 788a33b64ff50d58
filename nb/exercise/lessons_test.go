package exercise

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const lessons = "../../notebooks"

var (
	checkCall     = regexp.MustCompile(`exercise\.Check\("(\w+)"`)
	prerequisites = regexp.MustCompile(`You need [^\n]*?\)\.`)
	lessonLink    = regexp.MustCompile(`\]\((\d\d-[^)]+)\)`)
	quotedCode    = regexp.MustCompile("`[^`]+`")
	calledName    = regexp.MustCompile(`([\w.]*\b[A-Z]\w+)\(`)
)

// codeOf returns the code in each cell of a lesson, with what its text quotes, and the lessons that it needs.
func codeOf(lesson string) (cells, needs []string) {
	var notebook struct {
		Cells []struct {
			Type   string `json:"cell_type"`
			Source []string
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(lessons, lesson))), &notebook))
	for _, c := range notebook.Cells {
		source := strings.Join(c.Source, "")
		for _, link := range lessonLink.FindAllStringSubmatch(prerequisites.FindString(source), -1) {
			needs = append(needs, link[1])
		}
		if c.Type != "code" {
			source = strings.Join(quotedCode.FindAllString(source, -1), " ")
		}
		cells = append(cells, source)
	}
	return cells, needs
}

// taughtBefore returns the code in the lessons that one needs, and in those that they need.
func taughtBefore(lesson string) (code string) {
	_, needs := codeOf(lesson)
	for _, need := range needs {
		cells, _ := codeOf(need)
		code += taughtBefore(need) + strings.Join(cells, "\n")
	}
	return code
}

// needed lists the library's functions that an exercise's solution or hint calls.
func needed(name string) (functions []string) {
	cell := must(parser.ParseExpr(strings.TrimPrefix(solutionCell(name), name+" := ")))
	for node := range ast.Preorder(cell.(*ast.CallExpr).Args[1]) {
		if call, ok := node.(*ast.CallExpr); ok {
			function := types.ExprString(call.Fun)
			if owner, method, isMethod := strings.Cut(function, "."); isMethod && !strings.Contains(solutions, "/"+owner+`"`) && owner != "slices" && owner != "math" {
				function = "." + method
			}
			if function != strings.ToLower(function) && !strings.HasPrefix(function, "math.") { // Readers know Go's own mathematics.
				functions = append(functions, function)
			}
		}
	}
	for _, call := range calledName.FindAllStringSubmatch(exercises()[name].hint, -1) {
		functions = append(functions, call[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(functions)))
}

func TestALessonTeachesEachFunctionBeforeAnExerciseNeedsIt(t *testing.T) {
	unset := exercises()
	for _, path := range must(filepath.Glob(lessons + "/[0-9][0-9]-*.ipynb")) {
		lesson := filepath.Base(path)
		cells, _ := codeOf(lesson)
		taught := taughtBefore(lesson)
		for _, cell := range cells {
			if call := checkCall.FindStringSubmatch(cell); call != nil {
				delete(unset, call[1])
				for _, function := range needed(call[1]) {
					if !regexp.MustCompile(`(\b|\))` + regexp.QuoteMeta(function) + `\(`).MatchString(taught) {
						t.Errorf("%s: %s needs %s, and no cell before it shows how that is called", lesson, call[1], function)
					}
				}
			}
			taught += "\n" + cell
		}
	}
	for name := range unset {
		t.Errorf("no lesson sets %s", name)
	}
}
