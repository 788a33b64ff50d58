package program

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

// cursorName stands for the name that is being typed.
const cursorName = "cursor_"

var trailingName = regexp.MustCompile(`[\pL\pN_]*$`)

// unfinished drafts the beginning of a cell, closed in whichever way parses. It returns the nodes
// around the last byte of that beginning, innermost first. If earlier lines are broken, it takes
// the last line alone.
func unfinished(ctx context.Context, tools *toolchain.Toolchain, state *State, beginning string) (*draft, []ast.Node) {
	for _, text := range []string{beginning, beginning[strings.LastIndexByte(beginning, '\n')+1:]} {
		for _, ending := range cells.Endings(text) {
			cell, err := cells.Parse("this cell", text+ending)
			if err != nil {
				continue
			}
			p, err := newPlan(ctx, tools, state, cell, cell.HasStatements())
			if err != nil {
				return nil, nil
			}
			at := p.offsetOf(cells.Place{Source: cell.Source, Offset: len(text) - 1})
			if at < 0 {
				return nil, nil
			}
			path, _ := astutil.PathEnclosingInterval(p.file, token.Pos(at+1), token.Pos(at+2))
			return p.draft, path
		}
	}
	return nil, nil
}

// A Completion is a name that could be typed.
type Completion struct{ Name, Kind, Signature string }

// Complete returns the names that could finish the beginning of a cell, and the part of one that it
// already ends with.
func Complete(ctx context.Context, tools *toolchain.Toolchain, state *State, beginning string) (found []Completion, typed string) {
	typed = trailingName.FindString(beginning)
	d, path := unfinished(ctx, tools, state, strings.TrimSuffix(beginning, typed)+cursorName)
	if len(path) < 3 {
		return nil, typed
	}
	cursor, ok := path[0].(*ast.Ident)
	if !ok {
		return nil, typed
	}
	byName := map[string]Completion{}
	for _, object := range d.candidates(cursor, path[1:]) {
		name := object.Name()
		isGenerated := name == cursorName || name == bodyName || strings.HasPrefix(name, literalPrefix) || strings.HasPrefix(name, "_")
		isVisible := object.Exported() || object.Pkg() == nil || object.Pkg() == d.pkg
		if _, hidden := byName[name]; !hidden && !isGenerated && isVisible && strings.HasPrefix(strings.ToLower(name), strings.ToLower(typed)) {
			byName[name] = d.completion(object)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		found = append(found, byName[name])
	}
	return found, typed
}

func (d *draft) shortName(pkg *types.Package) string {
	if pkg == d.pkg {
		return ""
	}
	return pkg.Name()
}

func (d *draft) completion(object types.Object) Completion {
	c := Completion{object.Name(), "instance", types.TypeString(object.Type(), d.shortName)}
	switch object.(type) {
	case *types.Func, *types.Builtin:
		c.Kind = "function"
	case *types.TypeName:
		c.Kind, c.Signature = "class", ""
	case *types.PkgName:
		c.Kind = "module"
	}
	if strings.Contains(c.Signature, "invalid type") {
		c.Signature = ""
	}
	return c
}

func (d *draft) candidates(cursor *ast.Ident, around []ast.Node) (found []types.Object) {
	if selector, ok := around[0].(*ast.SelectorExpr); ok && selector.Sel == cursor {
		name, _ := selector.X.(*ast.Ident)
		if imported, ok := d.info.Uses[name].(*types.PkgName); ok {
			return objectsOf(imported.Imported().Scope())
		}
		return membersOf(d.info.TypeOf(selector.X))
	}
	if literal, ok := around[0].(*ast.CompositeLit); ok && literal.Type != cursor {
		if fields := d.unsetFields(literal); fields != nil {
			return fields
		}
	}
	for scope := d.pkg.Scope().Child(0).Innermost(cursor.Pos()); scope != nil; scope = scope.Parent() {
		if scope == types.Universe {
			for name := range d.packageNames() {
				found = append(found, types.NewPkgName(token.NoPos, d.pkg, name, nil))
			}
		}
		found = append(found, objectsOf(scope)...)
	}
	return found
}

func (d *draft) packageNames() map[string]string {
	names := maps.Clone(prelude.Packages)
	for key, path := range d.state.Imports {
		if localName(key, path) == key {
			names[key] = path
		}
	}
	return names
}

func objectsOf(scope *types.Scope) (objects []types.Object) {
	for _, name := range scope.Names() {
		objects = append(objects, scope.Lookup(name))
	}
	return objects
}

func structOf(t types.Type) *types.Struct {
	if t == nil {
		return nil
	}
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	s, _ := t.Underlying().(*types.Struct)
	return s
}

// membersOf lists a type's methods and fields, and then the fields that it has by embedding.
func membersOf(t types.Type) (members []types.Object) {
	if t == nil {
		return nil
	}
	for _, method := range typeutil.IntuitiveMethodSet(t, nil) {
		members = append(members, method.Obj())
	}
	for i, structs := 0, []*types.Struct{structOf(t)}; i < len(structs) && structs[i] != nil; i++ {
		for field := range structs[i].Fields() {
			members = append(members, field)
			if inner := structOf(field.Type()); field.Embedded() && inner != nil && !slices.Contains(structs, inner) {
				structs = append(structs, inner)
			}
		}
	}
	return members
}

// unsetFields returns the fields that a struct's literal may still name, or nil if it names none.
func (d *draft) unsetFields(literal *ast.CompositeLit) []types.Object {
	s := structOf(d.info.TypeOf(literal))
	if s == nil {
		return nil
	}
	set := map[string]bool{}
	for _, element := range literal.Elts[:len(literal.Elts)-1] {
		pair, ok := element.(*ast.KeyValueExpr)
		if !ok {
			return nil
		}
		set[types.ExprString(pair.Key)] = true
	}
	fields := []types.Object{}
	for field := range s.Fields() {
		if !set[field.Name()] {
			fields = append(fields, field)
		}
	}
	return fields
}
