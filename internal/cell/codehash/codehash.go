// Package codehash names a call by all that its result can depend on, so that a cache can tell when
// to compute again: its arguments, the code that they and the function reach, and the values of the
// variables that this code uses. Comments, layout and unrelated declarations do not count.
package codehash

import (
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/store"
)

// ErrHiddenInput marks a function whose result depends on something that cannot be watched.
var ErrHiddenInput = errors.New("it depends on something that is not watched")

func hidden(format string, args ...any) error {
	return fmt.Errorf("%w, %s", ErrHiddenInput, fmt.Sprintf(format, args...))
}

// A Call is a function with its arguments.
type Call struct {
	Digest   string
	Function string   // its name, without the package's folders
	Writes   []string // the files that its code names in full, to write them
	names    map[string]bool
}

// Mentions reports whether the user's own code in the call may use one of the names.
func (c Call) Mentions(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c.names[name] })
}

// Of digests f(inputs...) as things stand now. The error wraps ErrHiddenInput if f cannot be named,
// store.ErrNoKey if an input cannot, and ErrUnseeded if no name would do.
func Of(f any, inputs ...any) (Call, error) {
	if reflect.ValueOf(f).IsNil() {
		return Call{}, errors.New("the function is nil")
	}
	target := functionOf(reflect.ValueOf(f))
	d := newDigest(target)
	identity, err := d.addFunction(target)
	if err != nil {
		return Call{}, err
	}
	for t := range reflect.TypeOf(f).Outs() { // Its fields and methods decide how a result is stored.
		if err := d.Type(t); err != nil {
			return Call{}, err
		}
	}
	arguments, err := store.KeyWith(d, inputs...)
	if err == nil {
		err = d.unwatchable()
	}
	if err != nil {
		return Call{}, err
	}
	key, err := store.Key(runtime.Version(), identity, reflect.TypeOf(f).String(), arguments, slices.Sorted(maps.Keys(d.parts)))
	return Call{key, target.pkg[strings.LastIndex(target.pkg, "/")+1:] + "." + target.name, d.writes, d.names}, err
}

// A function is where the runtime says that a func value's code is.
type function struct {
	pkg, name, file string
	line            int
}

var closureName = regexp.MustCompile(`(^|\.)func\d+(\.\d+)*$`)

func (f function) isLiteral() bool {
	return strings.Contains(f.name, ".") && closureName.MatchString(f.name)
}

func functionOf(v reflect.Value) function {
	info := runtime.FuncForPC(v.Pointer())
	file, line := info.FileLine(v.Pointer())
	return newFunction(info.Name(), file, line)
}

func newFunction(symbol, file string, line int) function {
	folders := strings.LastIndex(symbol, "/") + 1
	base, name, _ := strings.Cut(symbol[folders:], ".")
	return function{symbol[:folders] + strings.ReplaceAll(base, "%2e", "."), name, file, line}
}

// A digest gathers the parts of one call. They form a set, since a map's values come in any order.
type digest struct {
	locator
	parts   map[string]bool
	names   map[string]bool // every identifier in the user's code that was reached
	visited map[any]bool
	chance  chance
	writes  []string
	saves   []*ast.CallExpr
}

func newDigest(target function) *digest {
	return &digest{locator: newLocator(target), parts: map[string]bool{}, names: map[string]bool{}, visited: map[any]bool{}}
}

func (d *digest) add(texts ...string) { d.parts[strings.Join(texts, "\x00")] = true }

func (d *digest) first(what any) bool {
	seen := d.visited[what]
	d.visited[what] = true
	return !seen
}

// addFunction takes in a function's code, and returns what tells it from the others.
func (d *digest) addFunction(f function) (identity string, err error) {
	if method, bound := strings.CutSuffix(f.name, "-fm"); bound && f.pkg == "main" && strings.HasPrefix(method, "literal_") { // The kernel's form of a closure.
		return "", hidden("the local variables of the code around it")
	} else if bound {
		return "", hidden("the receiver of the method %s", method)
	}
	if isBundled(f.pkg) {
		return "", hidden("the variables and settings of a bundled notebook")
	}
	p, err := d.userPackage(f.pkg)
	switch {
	case err != nil:
		return "", err
	case p == nil && (f.isLiteral() || f.pkg == "reflect"):
		return "", hidden("the variables around %s", f.name)
	case p == nil:
		return f.pkg + "." + f.name, d.addMember(f.pkg, f.name)
	}
	roots, err := p.roots(f)
	if err != nil {
		return "", err
	}
	if !f.isLiteral() || len(roots) > 1 { // A lone literal's name would change with its neighbours.
		identity = f.pkg + "." + f.name
	}
	for _, root := range roots {
		identity += p.digestOf(root)
		if err := d.addNode(p, root); err != nil {
			return "", err
		}
	}
	return identity, nil
}

// Func implements store.Code for the functions inside arguments and variables.
func (d *digest) Func(v reflect.Value) (string, error) {
	identity, err := d.addFunction(functionOf(v))
	if err != nil {
		return "", fmt.Errorf("a function %w: %v", store.ErrNoKey, err)
	}
	return identity, nil
}

// typeArgument finds the named types in the name of an instance, such as pair[int,main.unit].
var typeArgument = regexp.MustCompile(`([\pL\pN_./~-]+)\.([\pL\pN_]+)`)

// Type implements store.Code. A value brings its type's methods with it, whoever calls them.
func (d *digest) Type(t reflect.Type) error {
	if !d.first(t) {
		return nil
	}
	if t.PkgPath() != "" {
		name, arguments, _ := strings.Cut(t.Name(), "[")
		for _, named := range append(typeArgument.FindAllStringSubmatch(arguments, -1), []string{"", t.PkgPath(), name}) {
			if err := d.addType(named[1], named[2]); err != nil {
				return err
			}
		}
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return d.Type(t.Elem())
	}
	return nil
}
