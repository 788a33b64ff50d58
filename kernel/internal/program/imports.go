package program

import (
	"cmp"
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

var leadingName = regexp.MustCompile(`^[\pL\pN_]*`)

// localName is what an import is written with: its key, or only the key's dot or blank.
func localName(key, path string) string {
	if mark, ok := strings.CutSuffix(key, path); ok && (mark == "." || mark == "_") {
		return mark
	}
	return key
}

func importSpec(key, path string) *ast.ImportSpec {
	return &ast.ImportSpec{Name: ast.NewIdent(localName(key, path)), Path: &ast.BasicLit{Kind: token.STRING, Value: strconv.Quote(path)}}
}

// addImports records a cell's own imports, under the names that their packages really have.
func (s *State) addImports(ctx context.Context, tools *toolchain.Toolchain, imports []cells.Import) error {
	for _, i := range imports {
		if err := tools.Load(ctx, i.Path); err != nil {
			return err
		}
		pkg, err := tools.Import(i.Path)
		if err != nil {
			return &cells.Problem{Place: i.Place, Text: "cannot import " + i.Path + ": " + err.Error()}
		}
		key := cmp.Or(i.Name, pkg.Name())
		if key == "." || key == "_" {
			key += i.Path
		}
		s.Imports[key] = i.Path
	}
	return nil
}

// A qualifier is a name before a dot that could be a package's.
type qualifier struct {
	*ast.SelectorExpr
	name *ast.Ident
}

// resolve imports the packages that the draft names, and checks it.
//
// A variable may hide a package, as in data := data.SetA.Draw(9, 1). The cell must still run a second
// time, so there data.SetA means the package unless the variable has such a field or method.
func (d *draft) resolve(ctx context.Context) error {
	free, hidden := d.qualifiers()
	paths := slices.Collect(maps.Values(d.imports))
	for _, q := range free {
		paths = append(paths, cmp.Or(d.state.Imports[q.name.Name], prelude.Packages[q.name.Name], "unsafe"))
	}
	if err := d.tools.Load(ctx, append(paths, slices.Collect(maps.Values(d.state.Imports))...)...); err != nil {
		return err
	}
	for _, q := range free {
		if path := d.packageOf(ctx, q, true); path != "" {
			d.qualify(q, path)
		}
	}
	for key, path := range d.state.Imports {
		if pkg, err := d.tools.Import(path); err == nil && localName(key, path) == "." && d.usesBare(pkg) {
			d.imports[key] = path
		}
	}
	for again := true; again && ctx.Err() == nil; {
		d.check()
		again = false
		for i, q := range hidden {
			if q.name == nil || d.info.Uses[q.Sel] != nil || d.info.Uses[q.name] == nil {
				continue
			}
			if path := d.packageOf(ctx, q, false); path != "" {
				d.qualify(q, path)
				hidden[i].name, again = nil, true
			}
		}
	}
	return ctx.Err()
}

// qualifiers returns those that are declared nowhere, and those that are the notebook's own names.
func (d *draft) qualifiers() (free, hidden []qualifier) {
	var topLevel []token.Pos
	for _, s := range d.statements {
		for _, name := range declaredBy(s) {
			topLevel = append(topLevel, name.Pos())
		}
	}
	for node := range ast.Preorder(d.file) {
		selector, _ := node.(*ast.SelectorExpr)
		if selector == nil {
			continue
		}
		name, _ := selector.X.(*ast.Ident)
		if name == nil || d.imports[name.Name] != "" {
			continue
		}
		switch object := name.Obj; { //nolint:staticcheck // Scopes suffice, and there are no types yet.
		case object == nil:
			free = append(free, qualifier{selector, name})
		case d.file.Scope.Lookup(name.Name) == object || slices.Contains(topLevel, object.Pos()): //nolint:staticcheck // Likewise.
			hidden = append(hidden, qualifier{selector, name})
		}
	}
	return free, hidden
}

// packageOf returns the package that a qualifier means. If the name is free, one that the notebook
// or the prelude gives that name need not have the member, so that the error is about the member.
func (d *draft) packageOf(ctx context.Context, q qualifier, free bool) string {
	candidates := []string{cmp.Or(d.state.Imports[q.name.Name], prelude.Packages[q.name.Name])}
	switch {
	case free && candidates[0] != "":
		return candidates[0]
	case candidates[0] == "":
		candidates = d.tools.Named(ctx, q.name.Name)
	}
	for _, path := range candidates {
		if d.tools.Load(ctx, path) != nil {
			continue
		}
		pkg, err := d.tools.Import(path)
		if err == nil && (pkg.Scope().Lookup(q.Sel.Name) != nil || (free && q.Sel.Name == cursorName)) {
			return path
		}
	}
	return ""
}

// qualify imports a package, under an alias if its name is taken.
func (d *draft) qualify(q qualifier, path string) {
	name := q.name.Name
	if d.state.Has(name) || d.cell.Declares(name) || cmp.Or(d.imports[name], path) != path {
		q.name.Name = aliasOf(path)
	}
	d.imports[q.name.Name] = path
}

// usesBare reports whether the draft needs a dot import of the package.
func (d *draft) usesBare(pkg *types.Package) bool {
	for name := range identifiers(d.file) {
		if name.Name == cursorName {
			return true
		}
	}
	return slices.ContainsFunc(d.file.Unresolved, func(name *ast.Ident) bool { //nolint:staticcheck // Likewise.
		return name.IsExported() && pkg.Scope().Lookup(name.Name) != nil
	})
}

// addUsed adds to a set the imports that a part of the draft uses. If one of them is broken, it
// returns that as a problem.
func (d *draft) addUsed(imports importSet, root ast.Node) error {
	members := map[*ast.Ident]bool{}
	for node := range ast.Preorder(root) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			members[selector.Sel] = true
		}
		name, _ := node.(*ast.Ident)
		switch object := d.info.Uses[name].(type) {
		case nil:
		case *types.PkgName:
			path := d.imports[name.Name]
			if _, err := d.tools.Import(path); err != nil {
				return &cells.Problem{Place: d.placeOf(name.Pos()), Text: "cannot import " + path + ": " + err.Error()}
			}
			imports[name.Name] = path
		default:
			if pkg := object.Pkg(); !members[name] && pkg != nil && pkg != d.pkg && object.Parent() != nil {
				imports["."+pkg.Path()] = pkg.Path()
			}
		}
	}
	return nil
}
