package kernel

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/setup"
)

const (
	courseDir = "notebooks"
	extension = ".ipynb"
)

type notebook struct {
	name    string // without the extension
	path    string // absolute; empty if it comes out of the binary
	content []byte
	params  []string // the names that its cells give to nb.Param
}

var paramCall = regexp.MustCompile(`\bnb\.Param(?:\[[^(]*\])?\(\s*["` + "`" + `]([^"` + "`" + `]+)`)

// text is a string that nbformat may have split into lines.
type text string

func (t *text) UnmarshalJSON(encoded []byte) error {
	var lines []string
	if json.Unmarshal(encoded, &lines) == nil {
		*t = text(strings.Join(lines, ""))
		return nil
	}
	return json.Unmarshal(encoded, (*string)(t))
}

func parseNotebook(file string, content []byte) (notebook, error) {
	var parsed struct {
		Format int `json:"nbformat"`
		Cells  []struct {
			Type   string `json:"cell_type"`
			Source text
		}
		Metadata struct{ Kernelspec struct{ Language string } }
	}
	if err := json.Unmarshal(content, &parsed); err != nil {
		return notebook{}, fmt.Errorf("%s is not a notebook: %w", file, err)
	}
	if parsed.Format != 4 {
		return notebook{}, fmt.Errorf("%s is not a notebook in format 4: open it in JupyterLab and save it", file)
	}
	if language := parsed.Metadata.Kernelspec.Language; language != "" && !strings.EqualFold(language, "go") {
		return notebook{}, fmt.Errorf("%s is a %s notebook, and manymodes runs only Go", file, language)
	}
	n := notebook{name: strings.TrimSuffix(filepath.Base(file), extension), content: content}
	for _, cell := range parsed.Cells {
		if cell.Type == "code" {
			for _, match := range paramCall.FindAllStringSubmatch(string(cell.Source), -1) {
				n.params = append(n.params, match[1])
			}
		}
	}
	return n, nil
}

func readNotebook(file string) (notebook, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return notebook{}, err
	}
	n, err := parseNotebook(file, content)
	if err == nil {
		n.path, err = filepath.Abs(file)
	}
	return n, err
}

func notebookNames(dir fs.FS) []string {
	names, _ := fs.Glob(dir, "[^.]*"+extension) // The pattern is well formed.
	return names
}

// courseFiles is the checkout's notebooks folder, or else the one in the binary.
func (a app) courseFiles(install *setup.Install) fs.FS {
	if install.Checkout {
		return os.DirFS(filepath.Join(install.Module, courseDir))
	}
	files, _ := fs.Sub(a.source, courseDir) // The name is valid.
	return files
}

func (a app) courseNotebook(install *setup.Install, file string) (notebook, error) {
	if install.Checkout {
		return readNotebook(filepath.Join(install.Module, courseDir, file))
	}
	content, err := fs.ReadFile(a.courseFiles(install), file)
	if err != nil {
		return notebook{}, err
	}
	return parseNotebook(file, content)
}

// chooseNotebooks reads each argument as a file, a folder of notebooks, or the name of one of
// the course's. No argument means the whole course.
func (a app) chooseNotebooks(install *setup.Install, args []string) ([]notebook, error) {
	course := notebookNames(a.courseFiles(install))
	var chosen []notebook
	var problems []error
	add := func(n notebook, err error) {
		twin := slices.IndexFunc(chosen, func(other notebook) bool { return other.name == n.name })
		switch {
		case err != nil:
			problems = append(problems, err)
		case twin < 0:
			chosen = append(chosen, n)
		case chosen[twin].path != n.path:
			problems = append(problems, fmt.Errorf("two notebooks are named %s, so one's output would replace the other's: run them apart", n.name))
		}
	}
	if len(args) == 0 {
		for _, file := range course {
			add(a.courseNotebook(install, file))
		}
	}
	for _, arg := range args {
		inCourse := strings.TrimSuffix(strings.TrimPrefix(path.Clean(arg), courseDir+"/"), extension) + extension
		info, err := os.Stat(arg)
		switch {
		case err == nil && !info.IsDir():
			add(readNotebook(arg))
		case err == nil && len(notebookNames(os.DirFS(arg))) > 0:
			for _, file := range notebookNames(os.DirFS(arg)) {
				add(readNotebook(filepath.Join(arg, file)))
			}
		case isFile(arg + extension):
			add(readNotebook(arg + extension))
		case slices.Contains(course, inCourse):
			add(a.courseNotebook(install, inCourse))
		default:
			problems = append(problems, fmt.Errorf("there is no notebook at %s; the course has %s", arg, strings.ReplaceAll(strings.Join(course, ", "), extension, "")))
		}
	}
	if len(chosen)+len(problems) == 0 {
		return nil, errors.New("there are no notebooks to run: name one")
	}
	return chosen, errors.Join(problems...)
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
