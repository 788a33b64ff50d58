package program

import (
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/cell/keep"
	"github.com/manymodes/manymodes/kernel/internal/cells"
)

// AfterFailure returns the state after a run that failed. The cell's declarations stay, since they
// compile, unless that would cost or change a variable.
func (p *Program) AfterFailure() *State {
	if len(p.plan.notices) > 0 || len(p.plan.state.Variables) < len(p.plan.before.Variables) {
		return p.plan.before
	}
	return p.plan.state
}

// AfterSuccess returns the state after a run that ended well, and what the user must be told. The
// outcome is nil if the program was not run, or ended without reporting.
func (p *Program) AfterSuccess(outcome *cell.Outcome) (*State, []string) {
	plan, next := p.plan, p.plan.state.clone()
	notices := plan.notices
	if outcome == nil {
		all := texts(notices, nil)
		if len(plan.slots()) > 0 && p.Runs && !plan.Test {
			all = append(all, "The program ended before its last statement, so the variables are as they were before this cell.")
		}
		return next, all
	}
	var told []string
	lose := func(name, why string) {
		next.forget(name)
		next.Lost[name] = why
		told = append(told, why)
	}
	for _, name := range slices.Sorted(maps.Keys(plan.declared)) {
		switch v := plan.declared[name]; {
		case slices.Contains(outcome.Unreached, name):
			told = append(told, name+" is not declared, because the cell returned before that line.")
		case plan.globals[v] == "":
			lose(name, fmt.Sprintf("%s is not kept after %s: its type, %s, is private to its package. Declare it with a type that is exported, such as an interface.",
				name, plan.cell.Label, Short(spell(v.Type()))))
		}
	}
	for _, stored := range outcome.Stored {
		if plan.declared[stored.Name] != nil {
			next.forget(stored.Name)
		}
		v, problem := p.record(next, stored)
		if v.Summary = outcome.Summaries[stored.Name]; problem == "" {
			next.Variables[stored.Name] = v
		} else {
			lose(stored.Name, fmt.Sprintf("%s is not kept after %s: it holds %s. %s", stored.Name, plan.cell.Label, problem, remedy(problem)))
		}
	}
	for _, name := range outcome.Changed {
		told = append(told, fmt.Sprintf("The change to %s will be lost: a package-level var starts afresh in each cell. To keep its changes, declare it with %[1]s := instead.", name))
	}
	after := texts(next.reconcile(), nil)
	next.dropIdleLiterals()
	return next, slices.Concat(texts(notices, func(name string) bool { return plan.declared[name] != nil }), told, after)
}

func remedy(problem string) string {
	switch {
	case strings.HasPrefix(problem, "a closure"), strings.HasPrefix(problem, "an instance"):
		return "Use a declared function, a method, or a literal that uses only its parameters and the notebook's top-level variables."
	case strings.HasPrefix(problem, localType):
		return "Declare the type at the top level of a cell."
	}
	return "Make it in each cell that uses it, or declare a function that does."
}

const localType = "a value whose type is declared inside a function"

// record describes a stored variable, or says what in it a later program could not load.
func (p *Program) record(next *State, stored keep.Stored) (v Variable, problem string) {
	plan := p.plan
	v = plan.state.Variables[stored.Name]
	if declared := plan.declared[stored.Name]; declared != nil {
		v = Variable{Type: spell(declared.Type()), Cell: plan.cell.Label}
	}
	if stored.Problem != "" || stored.File == v.File {
		return v, stored.Problem
	}
	for _, name := range notebookNames(stored.Types...) {
		if d := plan.state.decl(name); d == nil || d.Kind != token.TYPE {
			return v, localType
		}
	}
	v.File, v.Bytes, v.Types, v.Funcs, v.Linked = stored.File, stored.Bytes, stored.Types, nil, nil
	var methods []string
	needsOrigin := slices.ContainsFunc(stored.Types, func(spelling string) bool { return !writable(spelling) })
	for _, f := range stored.Funcs {
		receiver, method, isBound := keep.BoundMethod(f)
		if name, ok := strings.CutPrefix(f, "main."); isBound && (ok || (writable(receiver) && token.IsExported(method))) {
			v.Linked = append(v.Linked, fmt.Sprintf("%s.Zero[%s]().%s", cellPackage, receiver, method))
			if ok {
				methods = append(methods, notebookNames(receiver)[0]+"."+method)
			}
		} else if ok {
			v.Funcs = append(v.Funcs, name)
			p.keepLiteral(next, name)
		} else if slices.Contains(p.linked, f) {
			v.Linked = append(v.Linked, f)
		} else {
			needsOrigin = true
		}
	}
	if needsOrigin { // What a cell cannot name is linked by way of the code that made it.
		v.Linked = append(v.Linked, p.linked...)
		for name := range plan.needed.variables {
			v.Linked = append(v.Linked, slices.DeleteFunc(slices.Clone(plan.state.Variables[name].Linked), func(code string) bool { return notebookNames(code) != nil })...)
		}
		slices.Sort(v.Linked)
		v.Linked = slices.Compact(v.Linked)
	}
	v.Shape = plan.state.digests(notebookNames(append(slices.Clone(v.Types), v.Type)...), false)
	for _, name := range methods { // An edit could change its signature, which loading cannot check.
		if d := plan.state.decl(name); d != nil {
			v.Shape[name] = d.Digest
		}
	}
	v.Behaviour = next.behaviourOf(v)
	return v, ""
}

// keepLiteral makes a declaration of a function literal that a variable holds.
func (p *Program) keepLiteral(next *State, name string) {
	literal := p.plan.literals[name]
	if literal == nil || next.decl(name) != nil {
		return
	}
	start := p.plan.placeOf(literal.Pos())
	next.Decls = append(next.Decls, &cells.Decl{
		Piece: cells.Piece{Source: start.Source, Prefix: "func " + name, Start: start.Offset + len("func"), End: start.Offset + int(literal.End()-literal.Pos())},
		Kind:  token.FUNC, Names: []cells.Name{{Text: name}}, Uses: cells.FreeNames(literal), Digest: name,
	})
}

func (s *State) dropIdleLiterals() {
	var held []string
	for _, v := range s.Variables {
		held = append(held, v.Funcs...)
	}
	s.Decls = slices.DeleteFunc(s.Decls, func(d *cells.Decl) bool {
		return strings.HasPrefix(keysOf(d)[0], literalPrefix) && !slices.Contains(held, keysOf(d)[0])
	})
}
