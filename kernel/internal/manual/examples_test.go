package manual

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

const root = "../../.."

// given declares what a page's examples take from its text. Every page has those under "".
var given = map[string]string{
	"":            "ctx context.Context; x, y *mat.Dense; train, test learn.Pairs",
	"cache.md":    "evaluate func(context.Context, *sfnn.Model) (learn.Estimate, error)",
	"data.md":     "newTable data.Table",
	"dem.md":      "whitened, test, table, incomplete, newRows *mat.Dense; set *patches.Set",
	"figures.md":  "x, q05, q25, q50, q75, q95, speed, power []float64; draws, exact *mat.Dense",
	"mcmc.md":     "model *dem.Model; brightness []float64",
	"sfnn.md":     "known *mat.Dense; gaussian, mdn, net learn.Conditional",
	"sweep.md":    "energy *dem.Model",
	"tables.md":   "all learn.Pairs; table data.Table",
	"training.md": "w, newX *mat.Dense; energy func(compute.Nodes, *Node) *Node; stepSize float64",
}

// names are the packages that the examples use with no import.
func names() map[string]string {
	all := maps.Clone(prelude.Packages)
	for _, path := range []string{"sfnn/ensemble", "sfnn/crossval", "sfnn/inverse", "nb/patches", "dem/restore", "dem/mcmc/logp", "learn/predict"} {
		all[filepath.Base(path)] = prelude.Module + "/" + path
	}
	all["signal"] = "os/signal"
	return all
}

// library is the types of those packages, and of the other public ones, in a checkout.
type library map[string]*types.Package

func (l library) Import(path string) (*types.Package, error) {
	if l[path] == nil {
		return nil, fmt.Errorf("%s is not among the packages of the examples", path)
	}
	return l[path], nil
}

func load(dir string) (library, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes},
		append(slices.Collect(maps.Values(names())), prelude.Module+"/dem/baseline")...)
	l := library{}
	for _, p := range loaded {
		if l[p.PkgPath] = p.Types; len(p.Errors) > 0 {
			return nil, p.Errors[0]
		}
	}
	return l, err
}

var current = sync.OnceValues(func() (library, error) { return load(root) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func pages(dir string) []string {
	return append(must(filepath.Glob(dir+"/docs/*.md")), dir+"/README.md", dir+"/CHANGELOG.md", dir+"/CONTRIBUTING.md")
}

var (
	goBlock     = regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	declaration = regexp.MustCompile(`(?m)^(?:import [^\n]*|(?:func|type) [^\n]*(?:\{\n(?s:.*?)\n\}|[^{\n]))$`)
	// An example may leave values unused, and end as a cell does with an expression to display.
	harmless = regexp.MustCompile(`declared and not used|imported (as \w+ )?and not used|is not used`)
)

// mistakes type-checks a page's examples as the cells of one notebook.
func mistakes(l library, name, page string) (found []string) {
	var top, body strings.Builder
	top.WriteString("package page\nimport . \"" + prelude.Packages["graph"] + "\"\n")
	for name, path := range names() {
		fmt.Fprintf(&top, "import %s %q\n", name, path)
	}
	blocks := goBlock.FindAllStringSubmatchIndex(page, -1)
	for _, at := range blocks {
		code := declaration.ReplaceAllStringFunc(page[at[2]:at[3]], func(d string) string {
			if !strings.HasPrefix(d, "import") {
				top.WriteString(d + "\n")
			}
			return strings.Repeat("\n", strings.Count(d, "\n"))
		})
		fmt.Fprintf(&body, "{\n//line %s:%d\n%s", name, 1+strings.Count(page[:at[2]], "\n"), code)
	}
	source := fmt.Sprintf("%s\nfunc _() { var (%s)\n{ var (%s)\n%s%s}}", &top, given[""], given[name], &body, strings.Repeat("}", len(blocks)))
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, name, source, 0)
	if err != nil {
		return []string{err.Error()}
	}
	_, _ = (&types.Config{Importer: l, Error: func(err error) {
		if !harmless.MatchString(err.Error()) {
			found = append(found, err.Error())
		}
	}}).Check("page", files, []*ast.File{file}, nil)
	return found
}

func TestTheGoInTheDocsCompiles(t *testing.T) {
	for _, page := range pages(root) {
		for _, mistake := range mistakes(must(current()), filepath.Base(page), string(must(os.ReadFile(page)))) {
			t.Error(mistake)
		}
	}
}

func TestAWrongExampleIsFound(t *testing.T) {
	for code, want := range map[string]string{
		"sfnn.Config{Stesp: 1}":       "page.md:3: unknown field Stesp",
		"dem.Fit(ctx, dem.Config{})":  "page.md:3: not enough arguments",
		"func f() int { return nil }": "cannot use nil",
	} {
		if got := mistakes(must(current()), "page.md", "Text\n```go\n"+code+"\n```\n"); !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s gives %q, want %q", code, got, want)
		}
	}
}
