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
	lone                  bool // the cell's own source declares it
}

func (p *plan) slots() (all []slot) {
	for _, name := range slices.Sorted(maps.Keys(p.needed.variables)) {
		v := p.state.Variables[name]
		all = append(all, slot{name, name, v.Type, v.File, p.declared[name] != nil && !p.sameAsKept(p.declared[name]), false})
	}
	for _, name := range slices.Sorted(maps.Keys(p.declared)) {
		v := p.declared[name]
		if p.globals[v] != "" && (!p.sameAsKept(v) || !p.needed.variables[name]) {
			all = append(all, slot{name: name, identifier: p.globals[v], typ: spell(v.Type())})
		}
	}
	for _, d := range p.lone {
		for _, name := range keysOf(d) {
			if typ := spell(p.variable(name).Type()); writable(typ) {
				all = append(all, slot{name: name, identifier: name, typ: typ, lone: true})
			}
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
	if !p.inMemory && !p.Test && p.mayDeadlock() {
		out.printf("var _ = %s()\n", imports.code(cellPackage+".WatchForDeadlock"))
	}
	if !p.inMemory && p.loadsEarly() { // Go would first initialise all that a plain call mentions.
		out.printf("var _ = interface{ begin() bool }(loader_{}).begin()\n")
	}
	names := p.packageVariables(p.needed.decls)
	for _, s := range p.slots() {
		if !s.lone {
			out.printf("var %s %s\n", s.identifier, imports.code(s.typ))
			names = append(names, s.identifier)
		}
	}
	for _, name := range names {
		out.printf("var _ = %s(%q, &%s)\n", imports.code(cellPackage+".Register"), name, name)
	}
}

func (p *plan) writeMain(out *text, imports importSet) {
	line := func(format string, args ...any) { out.printf("%s\n", imports.code(fmt.Sprintf(format, args...))) }
	if !p.inMemory {
		line("\ntype loader_ struct{}\n\nfunc (loader_) begin() bool {")
		p.writeLoader(line)
		line("}")
	}
	if p.Test {
		line("\nfunc init() {")
	} else {
		line("\nfunc main() {")
	}
	if !p.inMemory && !p.loadsEarly() {
		out.printf("loader_{}.begin()\n")
	}
	if p.plain {
		line("%s.Watch(", cellPackage)
		for _, name := range p.packageVariables(p.watched) {
			line("%s.Variable{Name: %q, Pointer: &%[2]s},", keepPackage, name)
		}
		line(")")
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

// writeLoader writes the call that loads the variables, with all that they may hold of the program.
func (p *plan) writeLoader(line func(format string, args ...any)) {
	var held Variable
	slots := p.slots()
	for _, s := range slots {
		if s.lone {
			line("%s.Declared(%q)", cellPackage, s.name)
		} else if v := p.state.Variables[s.name]; s.file != "" {
			held.Types, held.Linked = append(held.Types, v.Types...), append(held.Linked, v.Linked...)
			held.Interned, held.Globals = append(held.Interned, v.Interned...), append(held.Globals, v.Globals...)
		}
	}
	if len(held.Linked) > 0 {
		line("%s.Link(func() { %[1]s.Link(%s) })", cellPackage, strings.Join(held.Linked, ", "))
	}
	line("return %s.Begin(%[1]s.Plan{Dir: %q, Variables: []%[1]s.Variable{", cellPackage, p.Dir)
	for _, s := range slots {
		line("{Variable: %s.Variable{Name: %q, Pointer: &%s}, File: %q, Cell: %q, Replaced: %t},",
			keepPackage, s.name, s.identifier, s.file, p.state.Variables[s.name].Cell, s.replaced)
	}
	if line("},"); len(slots) == 0 {
		line("})")
		return
	}
	var funcs, captures, globals []string
	for _, name := range p.funcValues() {
		value := name
		if c := p.literals[name]; c != nil && len(c.variables) > 0 {
			value, captures = name+"{}.call_", append(captures, fmt.Sprintf("%q: %[1]s{}", name))
		}
		funcs = append(funcs, fmt.Sprintf("%q: %s", name, value))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(held.Globals, p.libraryPointers()...)))) {
		globals = append(globals, fmt.Sprintf("%q: %[1]s", name))
	}
	line("Code: %s.Code{Types: []interface{}{", keepPackage)
	for _, spelling := range held.Types {
		if writable(spelling) {
			line("(*%s)(nil),", spelling)
		}
	}
	line("}, Interners: []interface{}{")
	for _, spelling := range held.Interned {
		line("unique.Make[%s],", spelling)
	}
	line("}, Funcs: map[string]interface{}{%s},", strings.Join(funcs, ", "))
	line("Captures: map[string]interface{}{%s},", strings.Join(captures, ", "))
	line("Globals: map[string]interface{}{%s},", strings.Join(globals, ", "))
	line("Errors: []interface{}{%s}}})", strings.Join(p.errorVariables(), ", "))
}

// libraryPointers spells the variables of other packages that the program names, and that may hold a pointer.
func (p *plan) libraryPointers() (spellings []string) {
	for _, root := range p.neededNodes() {
		for name := range identifiers(root) {
			v, _ := p.info.Uses[name].(*types.Var)
			if v == nil || v.Kind() != types.PackageVar || v.Pkg() == p.pkg || !writable(v.Pkg().Path()+"."+v.Name()) {
				continue
			}
			if _, isPointer := v.Type().Underlying().(*types.Pointer); isPointer || types.IsInterface(v.Type()) {
				spellings = append(spellings, v.Pkg().Path()+"."+v.Name())
			}
		}
	}
	return spellings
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
