package codehash

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

// outside lists what in the standard library reads the world beyond the process. A package with no
// names does so throughout, as do those under it.
var outside = map[string][]string{
	"os": {"ReadFile", "Open", "OpenFile", "OpenRoot", "OpenInRoot", "NewFile", "ReadDir", "DirFS", "Stat", "Lstat", "Readlink",
		"Stdin", "Getenv", "LookupEnv", "Environ", "ExpandEnv", "Getwd", "Hostname", "UserHomeDir", "UserCacheDir", "UserConfigDir"},
	"io/ioutil":     {"ReadFile", "ReadDir"},
	"path/filepath": {"Glob", "Walk", "WalkDir", "Abs", "EvalSymlinks"},
	"archive/zip":   {"OpenReader"},
	"text/template": {"ParseFiles", "ParseGlob"},
	"html/template": {"ParseFiles", "ParseGlob"},
	"fmt":           {"Scan", "Scanf", "Scanln"},
	"os/exec":       nil, "os/user": nil, "net": nil, "syscall": nil, "database": nil, "debug": nil, "go": nil, "plugin": nil, "C": nil,
}

func readsOutside(pkg, name string) bool {
	for folder := pkg; folder != "." && folder != "/"; folder = path.Dir(folder) {
		if names, listed := outside[folder]; listed && (names == nil || folder == pkg) {
			return names == nil || slices.Contains(names, name)
		}
	}
	return false
}

// watchedRead returns the present state of what a call reads, if the source names it in full.
func watchedRead(u use) (watched bool, state string) {
	if u.pkg != "os" || u.call == nil || len(u.call.Args) == 0 {
		return false, ""
	}
	if u.name == "OpenFile" && len(u.call.Args) > 1 && strings.Contains(types.ExprString(u.call.Args[1]), "O_WRONLY") {
		return true, ""
	}
	literal, ok := u.call.Args[0].(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return false, ""
	}
	name, _ := strconv.Unquote(literal.Value) // It has compiled.
	switch u.name {
	case "Getenv", "LookupEnv":
		value, set := os.LookupEnv(name)
		return true, fmt.Sprintf("%q %q %t", name, value, set)
	case "ReadFile", "Open", "ReadDir", "DirFS":
		if info, err := os.Stat(name); err != nil || info.IsDir() || info.Mode().IsRegular() {
			return true, name + watch.Fingerprint(name)
		}
	}
	return false, ""
}

// Unseeded names a source of random numbers that differ from run to run, if the program uses one
// outside f. Data drawn from it would never be found in a cache.
func Unseeded(f any) (source string) {
	target := functionOf(reflect.ValueOf(f))
	p, _ := newLocator(target).userPackage("main")
	if p == nil {
		return ""
	}
	return p.unseeded(target)
}

func (p *program) unseeded(except function) (source string) {
	var own []ast.Node
	if except.pkg == "main" {
		own, _ = p.roots(except)
	}
	for _, node := range p.reached(p.declarations["main"], func(use) {}) {
		file := p.fileOf(node)
		ast.Inspect(node, func(node ast.Node) bool {
			if source == "" {
				source = file.unseeded(node)
			}
			return !slices.Contains(own, node)
		})
	}
	return source
}

func (f *sourceFile) unseeded(node ast.Node) string {
	member := func(e ast.Expr) (pkg, name string) {
		if selector, ok := e.(*ast.SelectorExpr); ok {
			if qualifier, ok := selector.X.(*ast.Ident); ok && f.local(qualifier) == token.NoPos {
				return path.Base(majorVersion.ReplaceAllString(f.imports[qualifier.Name], "")), selector.Sel.Name
			}
		}
		return "", ""
	}
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return ""
	}
	if pkg, name := member(call.Fun); pkg == "rand" && !strings.HasPrefix(name, "New") {
		return "rand." + name
	} else if pkg == "rand" && slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return strings.Contains(types.ExprString(e), "time.Now") }) {
		return "a seed from time.Now"
	}
	// Gonum's distributions fall back on the global source.
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || method.Sel.Name != "Rand" {
		return ""
	}
	distribution := ast.Unparen(method.X)
	if name, ok := distribution.(*ast.Ident); ok && name.Obj != nil { //nolint:staticcheck // Scopes suffice.
		if assignment, ok := name.Obj.Decl.(*ast.AssignStmt); ok && len(assignment.Rhs) == 1 { //nolint:staticcheck // Likewise.
			distribution = assignment.Rhs[0]
		}
	}
	if literal, ok := distribution.(*ast.CompositeLit); ok {
		if slices.ContainsFunc(literal.Elts, func(e ast.Expr) bool {
			field, keyed := e.(*ast.KeyValueExpr)
			return !keyed || types.ExprString(field.Key) == "Src"
		}) {
			return ""
		}
		distribution = literal.Type
	}
	if pkg, name := member(distribution); pkg == "distuv" {
		return "distuv." + name + " with no Src"
	}
	return ""
}
