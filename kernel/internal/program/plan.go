package program

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

// Options are what a program depends on besides its cell and the state.
type Options struct {
	Dir    string                   // that holds the variables' files
	Test   bool                     // the program is a test
	Advice func(name string) string // about a name that is not declared

	inMemory bool // the cell will share one program with others, so nothing is loaded or saved
}

// A plan is a draft, and what has been decided about it.
type plan struct {
	*draft
	Options
	before  *State
	notices []notice

	mentioned []string                // the package-level names in the statements
	declared  map[string]*types.Var   // the last variable of each name that the cell declares
	globals   map[types.Object]string // the package-level names that the cell's variables get
	renamed   map[types.Object]string // what each of the cell's variables is called in the program
	lone      []*cells.Decl           // its vars, if it has no statements: see loneVars
	needed    *reach
	watched   map[*cells.Decl]bool

	edits    []edit
	literals map[string]*closure // that move to package level, by their new names
}

// Prepare checks a cell and writes its program. An error in the cell is a Problems.
func Prepare(ctx context.Context, tools *toolchain.Toolchain, state *State, cell *cells.Cell, o Options) (*Program, error) {
	p, err := newPlan(ctx, tools, state, cell, cell.HasStatements())
	if err != nil {
		return nil, err
	}
	if !p.plain && cell.Main == nil && slices.ContainsFunc(cell.Decls, func(d *cells.Decl) bool { return d.Kind == token.VAR && usesItsOwnName(p, d) }) {
		if p, err = newPlan(ctx, tools, state, cell, true); err != nil {
			return nil, err
		}
	}
	p.Options = o
	p.watched = p.findNeeded()
	if problems := p.problems(); len(problems) > 0 {
		return nil, problems
	}
	p.lone = p.loneVars()
	return p.compose()
}

// loneVars lists the var declarations of a cell that has neither statements nor a main. They run once, at
// package level and so in Go's order, and then give way to their values, if those can be kept. Flags, embedded
// files and what is computed on first use are meant for each program anew.
func (p *plan) loneVars() (lone []*cells.Decl) {
	for _, d := range p.cell.Decls {
		if d.Kind != token.VAR || len(d.Names) == 0 || p.plain || p.cell.Main != nil || p.Test || hasDirective(p.nodes[d]) {
			continue
		}
		afresh := p.calls(d, "sync.OnceFunc", "sync.OnceValue")
		for reached := range p.reachOf(d).decls {
			afresh = afresh || (p.acts(d) && p.calls(reached, "flag."))
		}
		if !afresh {
			lone = append(lone, d)
		}
	}
	return lone
}

// calls reports whether a declaration uses a function whose full name has one of the prefixes.
func (d *draft) calls(decl *cells.Decl, prefixes ...string) bool {
	for name := range identifiers(d.nodes[decl]) {
		f, ok := d.info.Uses[name].(*types.Func)
		if ok && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(f.FullName(), prefix) }) {
			return true
		}
	}
	return false
}

// variable returns a variable that the cell declares, to be kept, or nil.
func (p *plan) variable(name string) types.Object {
	if v := p.declared[name]; v != nil {
		return v
	}
	if slices.Contains(p.lone, p.state.decl(name)) {
		return p.pkg.Scope().Lookup(name)
	}
	return nil
}

// usesItsOwnName is true of var x = x + 1, where x is a kept variable.
func usesItsOwnName(p *plan, d *cells.Decl) bool {
	return slices.ContainsFunc(p.globalsIn(p.nodes[d]), func(name string) bool {
		_, wasKept := p.before.Variables[name]
		return wasKept && slices.Contains(keysOf(d), name)
	})
}

func newPlan(ctx context.Context, tools *toolchain.Toolchain, before *State, cell *cells.Cell, plain bool) (p *plan, err error) {
	state := before.clone()
	if err := state.addImports(ctx, tools, cell.Imports); err != nil {
		return nil, err
	}
	state.declare(slices.DeleteFunc(slices.Clone(cell.Decls), func(d *cells.Decl) bool { return plain && d.Kind == token.VAR }))
	p = &plan{before: before, notices: state.reconcile(), declared: map[string]*types.Var{}}
	if p.draft, err = newDraft(ctx, tools, state, cell, plain); err != nil {
		return nil, err
	}
	p.mentioned = p.globalsIn(p.body)
	for _, s := range p.statements {
		for _, name := range declaredBy(s) {
			if v, ok := p.info.Defs[name].(*types.Var); ok {
				p.declared[v.Name()] = v
			}
		}
	}
	return p, nil
}

// sameAsKept reports whether a variable of the cell replaces a kept one of its own type.
func (p *plan) sameAsKept(v *types.Var) bool {
	_, isKept := p.state.Variables[v.Name()]
	return isKept && types.Identical(p.pkg.Scope().Lookup(v.Name()).Type(), v.Type())
}

// yields reports whether a name that the cell declares means the new variable from the start. It
// does not while the statements use what it meant before, or while it is a function or a type.
func (p *plan) yields(name string) bool {
	if p.sameAsKept(p.declared[name]) {
		return true
	}
	d := p.state.decl(name)
	return !slices.Contains(p.mentioned, name) && (d == nil || d.Kind == token.VAR || d.Kind == token.CONST)
}

// neededDecls lists the declarations of the program in order.
func (p *plan) neededDecls() []*cells.Decl {
	return slices.DeleteFunc(slices.Clone(p.state.Decls), func(d *cells.Decl) bool { return !p.needed.decls[d] })
}

// neededNodes lists the parts of the draft that go into the program.
func (p *plan) neededNodes() (nodes []ast.Node) {
	for _, d := range p.neededDecls() {
		nodes = append(nodes, p.nodes[d])
	}
	return append(nodes, p.body)
}

// lastExpression returns the expression that ends a plain cell, if one does.
func (d *draft) lastExpression() ast.Expr {
	if len(d.statements) > 0 {
		if s, ok := d.statements[len(d.statements)-1].(*ast.ExprStmt); ok {
			return s.X
		}
	}
	return nil
}
