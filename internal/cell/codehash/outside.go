package codehash

import (
	"fmt"
	"go/ast"
	"go/token"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

// outside lists what in the known libraries reads or changes the world beyond the process. A package with no
// names does so throughout, as do those under it.
var outside = map[string][]string{
	"os": {"ReadFile", "Open", "OpenFile", "OpenRoot", "OpenInRoot", "NewFile", "ReadDir", "DirFS", "Stat", "Lstat", "Readlink",
		"Stdin", "Getenv", "LookupEnv", "Environ", "ExpandEnv", "Getwd", "Hostname", "UserHomeDir", "UserCacheDir", "UserConfigDir",
		"Getpid", "WriteFile", "Create", "CreateTemp", "MkdirTemp", "CopyFS", "Remove", "RemoveAll", "Rename", "Link", "Symlink", "Truncate",
		"Chmod", "Chtimes", "Chdir", "Setenv", "Unsetenv", "Clearenv", "StartProcess"},
	"io/ioutil":     {"ReadFile", "ReadDir", "WriteFile", "TempFile", "TempDir"},
	"path/filepath": {"Glob", "Walk", "WalkDir", "Abs", "EvalSymlinks"},
	"archive/zip":   {"OpenReader"},
	"text/template": {"ParseFiles", "ParseGlob"},
	"html/template": {"ParseFiles", "ParseGlob"},
	"fmt":           {"Scan", "Scanf", "Scanln"},
	"github.com/gomlx/gomlx/pkg/core/tensors": {"Load"},
	"os/exec": nil, "os/user": nil, "net": nil, "syscall": nil, "database": nil, "debug": nil, "go": nil, "plugin": nil, "C": nil,
}

func reachesOutside(pkg, name string) bool {
	for folder := pkg; folder != "." && folder != "/"; folder = path.Dir(folder) {
		if names, listed := outside[folder]; listed && (names == nil || folder == pkg) {
			return names == nil || slices.Contains(names, name)
		}
	}
	return false
}

// saves lists the calls of methods named Save under a node. The library's own tell the cache what they write.
func (f *sourceFile) saves(root ast.Node) (calls []*ast.CallExpr) {
	for node := range ast.Preorder(root) {
		if call, ok := node.(*ast.CallExpr); ok {
			if pkg, name := f.member(call.Fun); name == "Save" && pkg == "" {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// member takes a selector apart. pkg is the import path if it is qualified by one.
func (f *sourceFile) member(e ast.Node) (pkg, name string) {
	selector, ok := e.(*ast.SelectorExpr)
	if !ok {
		return "", ""
	}
	if qualifier, ok := selector.X.(*ast.Ident); ok && f.local(qualifier) == token.NoPos {
		pkg = f.imports[qualifier.Name]
	}
	return pkg, selector.Sel.Name
}

// unwatchable judges what only the whole of a call's code can show.
func (d *digest) unwatchable() error {
	if source := d.chance.source(); source != "" {
		return fmt.Errorf("%w, %s", ErrUnseeded, source)
	}
	for _, call := range d.saves { // A plot's takes a width, a height and a name.
		if len(call.Args) == 3 || d.names["tensors"] {
			return hidden("the file that %s writes", spelling(call.Fun))
		}
	}
	return nil
}

// watched returns the present state of what a call reads, if the source names it in full. A file that it
// writes whole goes into the digest's list.
func (d *digest) watched(u use) (watched bool, state string) {
	if u.pkg != "os" || u.call == nil || len(u.call.Args) == 0 {
		return false, ""
	}
	literal, ok := u.call.Args[0].(*ast.BasicLit)
	if !ok || literal.Kind != token.STRING {
		return false, ""
	}
	name, _ := strconv.Unquote(literal.Value) // It has compiled.
	switch u.name {
	case "WriteFile", "Create":
		d.writes = append(d.writes, name)
		return true, ""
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
