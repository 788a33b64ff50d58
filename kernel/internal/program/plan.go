package program

import (
	"context"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

// Options are what a program depends on besides its cell and the state.
type Options struct {
	Dir    string                   // that holds the variables' files
	Test   bool                     // the program is a test
	Advice func(name string) string // about a name that is not declared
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
	needed    *reach
	watched   map[*cells.Decl]bool

	edits    []edit
	literals map[string]*ast.FuncLit // that move to package level, by their new names
}

// Prepare checks a cell and writes its program. An error in the cell is a Problems.
func Prepare(ctx context.Context, tools *toolchain.Toolchain, state *State, cell *cells.Cell, o Options) (*Program, error) {
	p, err := newPlan(ctx, tools, state, cell, cell.HasStatements())
	if err != nil {
		return nil, err
	}
	// A package-level variable is computed before the kept ones are there, so such a var is a statement.
	if !p.plain && cell.Main == nil && slices.ContainsFunc(cell.Decls, func(d *cells.Decl) bool {
		return d.Kind == token.VAR && (p.usesVariables(d) || usesItsOwnName(p, d))
	}) {
		if p, err = newPlan(ctx, tools, state, cell, true); err != nil {
			return nil, err
		}
	}
	p.Options = o
	p.watched = p.findNeeded()
	if problems := p.problems(); len(problems) > 0 {
		return nil, problems
	}
	return p.compose()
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
