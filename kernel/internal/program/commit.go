package program

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/cell/keep"
)

// AfterFailure returns the state after a run that failed. The cell's declarations stay, since they
// compile, unless that would cost or change a variable.
func (p *Program) AfterFailure() *State {
	plan, next := p.plan, p.plan.state.clone()
	if len(plan.notices) > 0 || len(next.Variables) < len(plan.before.Variables) {
		return plan.before
	}
	for _, d := range plan.lone {
		for _, name := range keysOf(d) {
			if next.forget(name); plan.before.Has(name) {
				return plan.before
			}
		}
	}
	return next
}

// AfterSuccess returns the state after a run that ended well, and what the user must be told. The
// outcome is nil if the program was not run, or ended without reporting.
func (p *Program) AfterSuccess(outcome *cell.Outcome) (*State, []string) {
	plan, next := p.plan, p.plan.state.clone()
	notices := plan.notices
	if outcome == nil {
		if len(plan.lone) > 0 {
			next, notices = p.AfterFailure(), nil
		}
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
	told = append(told, p.keepLoneVars(next, outcome)...)
	for _, stored := range outcome.Stored {
		if slices.Contains(plan.lone, plan.state.decl(stored.Name)) {
			continue
		}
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
		told = append(told, fmt.Sprintf("The change to %s will be lost: it is package-level, and starts afresh in each cell. To keep its changes, declare it with %[1]s := instead.", name))
	}
	after := texts(next.reconcile(), nil)
	next.dropIdleLiterals()
	return next, slices.Concat(texts(notices, func(name string) bool { return plan.declared[name] != nil }), told, after)
}

// keepLoneVars replaces declarations by their values. One of which any part cannot be kept stays as it is.
func (p *Program) keepLoneVars(next *State, outcome *cell.Outcome) (told []string) {
	for _, d := range p.plan.lone {
		kept, problem := map[string]Variable{}, ""
		for _, name := range keysOf(d) {
			v, why := Variable{}, "a type that is private to its package"
			if i := slices.IndexFunc(outcome.Stored, func(s keep.Stored) bool { return s.Name == name }); i >= 0 {
				v, why = p.record(next, outcome.Stored[i])
			}
			v.Summary = outcome.Summaries[name]
			kept[name], problem = v, cmp.Or(problem, why)
		}
		if problem == "" {
			for name, v := range kept {
				next.forget(name)
				next.Variables[name] = v
			}
		} else if p.plan.acts(d) {
			told = append(told, fmt.Sprintf("%s cannot be kept, since it holds %s. So it is computed afresh at the start of every cell.",
				strings.Join(keysOf(d), ", "), problem))
		}
	}
	return told
}

func remedy(problem string) string {
	switch {
	case strings.HasPrefix(problem, "a closure that uses"):
		return "Declare its types at the top level of a cell, and make it in a function that is not generic."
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
	if declared := plan.variable(stored.Name); declared != nil {
		v = Variable{Type: spell(declared.Type()), Cell: plan.cell.Label}
	}
	if stored.Problem != "" || stored.File == v.File {
		return v, stored.Problem
	}
	for _, name := range notebookNames(stored.Types...) {
		if d := plan.state.decl(name); plan.literals[name] == nil && (d == nil || d.Kind != token.TYPE) {
			return v, localType
		}
	}
	v.File, v.Bytes, v.Types, v.Funcs, v.Linked = stored.File, stored.Bytes, stored.Types, nil, nil
	v.Interned, v.Globals = stored.Interned, stored.Globals
	var methods []string
	shaping := append(slices.Clone(v.Types), v.Type)
	needsOrigin := slices.ContainsFunc(stored.Types, func(spelling string) bool { return !writable(spelling) })
	for _, f := range stored.Funcs {
		receiver, method, isBound := keep.BoundMethod(f)
		if name, ok := strings.CutPrefix(f, "main."); isBound && (ok || (writable(receiver) && token.IsExported(method))) {
			v.Linked = append(v.Linked, fmt.Sprintf("%s.Zero[%s]().%s", cellPackage, receiver, method))
			if ok {
				methods = append(methods, notebookNames(receiver)[0]+"."+method)
			}
		} else if ok && plan.literals[name] != nil {
			d := plan.keepLiteral(next, name)
			v.Funcs, shaping = append(v.Funcs, keysOf(d)[0]), append(shaping, d.Prefix)
		} else if ok {
			v.Funcs = append(v.Funcs, name)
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
	v.Shape = plan.state.digests(notebookNames(shaping...), false)
	for _, name := range methods { // An edit could change its signature, which loading cannot check.
		if d := plan.state.decl(name); d != nil {
			v.Shape[name] = d.Digest
		}
	}
	v.Behaviour = next.behaviourOf(v)
	return v, ""
}
