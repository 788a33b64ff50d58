package program

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

// This file writes the code around the user's: the variables, and a main that loads and saves them.

// A slot is a package-level variable that the program loads, saves or both.
type slot struct {
	name, identifier, typ string
	file                  string // to load it from
	replaced              bool
}

func (p *plan) slots() (all []slot) {
	for _, name := range slices.Sorted(maps.Keys(p.needed.variables)) {
		v := p.state.Variables[name]
		all = append(all, slot{name, name, v.Type, v.File, p.declared[name] != nil && !p.sameAsKept(p.declared[name])})
	}
	for _, name := range slices.Sorted(maps.Keys(p.declared)) {
		v := p.declared[name]
		if p.globals[v] != "" && (!p.sameAsKept(v) || !p.needed.variables[name]) {
			all = append(all, slot{name: name, identifier: p.globals[v], typ: spell(v.Type())})
		}
	}
	return all
}

// packageVariables lists the variables that the user has declared at package level, of some declarations.
func (p *plan) packageVariables(among map[*cells.Decl]bool) (names []string) {
	for _, d := range p.neededDecls() {
		for _, name := range d.Names {
			if among[d] && d.Kind == token.VAR && name.Text != "_" && p.declared[name.Text] == nil {
				names = append(names, name.Text)
			}
		}
	}
	return names
}

// writeVariables comes first, so that each variable is registered as soon as it has its value.
func (p *plan) writeVariables(out *text, imports importSet) {
	names := p.packageVariables(p.needed.decls)
	for _, s := range p.slots() {
		out.printf("var %s %s\n", s.identifier, imports.code(s.typ))
		names = append(names, s.identifier)
	}
	for _, name := range names {
		out.printf("var _ = %s(%q, &%s)\n", imports.code(cellPackage+".Register"), name, name)
	}
}

func (p *plan) writeMain(out *text, imports importSet) {
	line := func(format string, args ...any) { out.printf("%s\n", imports.code(fmt.Sprintf(format, args...))) }
	if p.Test {
		line("\nfunc init() {")
	} else {
		line("\nfunc main() {")
	}
	line("%s.Begin(%[1]s.Plan{Dir: %q, Variables: []%[1]s.Variable{", cellPackage, p.Dir)
	var held, linked []string
	for _, s := range p.slots() {
		var v Variable
		if s.file != "" {
			v = p.state.Variables[s.name]
		}
		held, linked = append(held, v.Types...), append(linked, v.Linked...)
		line("{Variable: %s.Variable{Name: %q, Pointer: &%s}, File: %q, Cell: %q, Replaced: %t},", keepPackage, s.name, s.identifier, s.file, v.Cell, s.replaced)
	}
	line("}, Watched: []%s.Variable{", keepPackage)
	if p.plain {
		for _, name := range p.packageVariables(p.watched) {
			line("{Name: %q, Pointer: &%[1]s},", name)
		}
	}
	line("}, Code: %s.Code{Types: []interface{}{", keepPackage)
	for _, spelling := range held {
		if writable(spelling) {
			line("(*%s)(nil),", spelling)
		}
	}
	line("}, Funcs: map[string]interface{}{")
	if len(p.slots()) > 0 {
		for _, name := range p.funcValues() {
			line("%q: %[1]s,", name)
		}
	}
	line("}, Errors: []interface{}{%s}}})", strings.Join(p.errorVariables(), ", "))
	if len(linked) > 0 {
		line("%s.Link(func() { %[1]s.Link(%s) })", cellPackage, strings.Join(linked, ", "))
	}
	if !p.Test {
		if !p.cell.OwnMain {
			line("flag.Parse()")
		}
		line("%s()", bodyName)
		if slices.Contains(slices.Collect(maps.Values(imports)), prelude.Packages["gonbui"]) {
			line("%s.Sync()", prelude.Packages["gonbui"]) // GoNB drops the displays that are still in its pipe.
		}
		line("%s.End()", cellPackage)
	}
	line("}")
}

// errorVariables spells the package-level errors that the program names, its own and libraries'.
func (p *plan) errorVariables() (spellings []string) {
	for _, root := range p.neededNodes() {
		for name := range identifiers(root) {
			v, _ := p.info.Uses[name].(*types.Var)
			if v == nil || v.Kind() != types.PackageVar || !types.Identical(v.Type(), errorType) {
				continue
			}
			if v.Pkg() != p.pkg || (p.state.decl(v.Name()) != nil && p.declared[v.Name()] == nil) {
				spellings = append(spellings, v.Pkg().Path()+"."+v.Name())
			}
		}
	}
	return spellings
}

// funcValues lists the notebook's functions that a variable could hold.
func (p *plan) funcValues() []string {
	names := slices.Collect(maps.Keys(p.literals))
	for name := range p.needed.variables {
		names = append(names, p.state.Variables[name].Funcs...)
	}
	for _, d := range p.neededDecls() {
		if name := keysOf(d)[0]; strings.HasPrefix(name, literalPrefix) {
			names = append(names, name)
		}
	}
	for _, root := range p.neededNodes() {
		called := map[ast.Node]bool{}
		for node := range ast.Preorder(root) {
			if call, ok := node.(*ast.CallExpr); ok {
				called[call.Fun] = true
			}
			name, _ := node.(*ast.Ident)
			if f, ok := p.info.Uses[name].(*types.Func); ok && p.isGlobal(f) && !called[node] && f.Signature().TypeParams() == nil {
				names = append(names, f.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
