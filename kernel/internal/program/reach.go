package program

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
)

// A reach is the declarations and kept variables that some code needs.
type reach struct {
	*plan
	decls     map[*cells.Decl]bool
	variables map[string]bool
	fresh     bool // whether a declaration among them uses a variable that has no value until the statements run
}

func (p *plan) newReach() *reach {
	return &reach{plan: p, decls: map[*cells.Decl]bool{}, variables: map[string]bool{}}
}

// globalsIn lists the package-level names that a node uses, and those that are not declared.
func (d *draft) globalsIn(root ast.Node) (names []string) {
	undeclared := map[*ast.Ident]bool{}
	for _, name := range d.file.Unresolved { //nolint:staticcheck // go/types leaves no record of them.
		undeclared[name] = within(root, name.Pos())
	}
	for name := range identifiers(root) {
		object := d.info.Uses[name]
		if d.isGlobal(object) || (undeclared[name] && (object == nil || object.Parent() == types.Universe)) {
			names = append(names, name.Name)
		}
	}
	return names
}

func (r *reach) addDecl(decl *cells.Decl) {
	if r.decls[decl] {
		return
	}
	r.decls[decl] = true
	for _, name := range r.globalsIn(r.nodes[decl]) {
		// A function sees the cell's new variable, and until then the old value if that fits in it.
		if v := r.declared[name]; v != nil && r.yields(name) {
			if !r.sameAsKept(v) {
				r.fresh = true
				continue
			}
		}
		r.addName(name)
	}
}

func (r *reach) addName(name string) {
	if r.state.decl(name) != nil {
		for _, decl := range r.state.members(name) {
			r.addDecl(decl)
		}
	}
	v, ok := r.state.Variables[name]
	if !ok || r.variables[name] {
		return
	}
	r.variables[name] = true
	for _, needed := range append(notebookNames(append(v.Types, v.Type)...), v.Funcs...) {
		r.addName(needed)
	}
	// What shares its memory could be changed through it.
	for _, other := range slices.Sorted(maps.Keys(r.state.Variables)) {
		if r.state.Variables[other].File == v.File && r.declared[other] == nil {
			r.addName(other)
		}
	}
}

func (p *plan) reachOf(decl *cells.Decl) *reach {
	r := p.newReach()
	r.addDecl(decl)
	return r
}

func isInit(decl *cells.Decl) bool {
	name := keysOf(decl)[0]
	return decl.Kind == token.FUNC && !strings.Contains(name, ".") && (name == "init" || strings.HasPrefix(name, "init_"))
}

// acts reports whether a declaration does something when a program starts, and so is in every one.
func (d *draft) acts(decl *cells.Decl) (found bool) {
	if decl.Kind != token.VAR {
		return isInit(decl)
	}
	ast.Inspect(d.nodes[decl], func(node ast.Node) bool {
		if call, ok := node.(*ast.CallExpr); ok {
			function := d.info.Types[call.Fun]
			_, isLiteral := call.Fun.(*ast.FuncLit)
			found = found || isLiteral || !function.IsType() && !function.IsBuiltin()
		}
		_, isLiteral := node.(*ast.FuncLit)
		return !isLiteral
	})
	return found
}

// findNeeded settles what goes into the program. It also returns what the statements reach.
func (p *plan) findNeeded() (byStatements map[*cells.Decl]bool) {
	p.needed = p.newReach()
	for _, name := range p.mentioned {
		p.needed.addName(name)
	}
	byStatements = maps.Clone(p.needed.decls)
	for _, decl := range p.state.Decls {
		isNew := decl.Source == p.cell.Source
		if isNew || (p.acts(decl) && p.declared[keysOf(decl)[0]] == nil && !p.reachOf(decl).fresh) {
			p.needed.addDecl(decl)
		}
		if isNew && decl.Kind == token.TYPE {
			p.needed.addName(keysOf(decl)[0])
		}
	}
	for _, v := range p.declared {
		for _, name := range notebookNames(spell(v.Type())) {
			p.needed.addName(name)
		}
	}
	return byStatements
}

// loadsEarly reports whether a kept variable is used before main.
func (p *plan) loadsEarly() bool {
	return slices.ContainsFunc(p.neededDecls(), func(d *cells.Decl) bool {
		return (d.Kind == token.VAR || isInit(d)) && len(p.reachOf(d).variables) > 0
	})
}
