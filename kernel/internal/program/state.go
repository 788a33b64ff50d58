// Package program turns a cell, and what earlier cells have left, into a Go program.
//
// It takes two steps. A draft holds every declaration and kept variable, with the cell's statements
// in a function, and is checked with go/types. That gives the types of the cell's variables, and
// what the cell reaches. The program is then those parts of the draft, edited so that the cell's
// variables are package-level ones, which package cell loads and saves. Completion and help read a
// draft of the unfinished cell.
package program

import (
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
)

// A State is what a notebook's cells have left. It is never changed, only replaced.
type State struct {
	Imports   map[string]string // a name → a path; for a dot or a blank import, the name ends in the path
	Decls     []*cells.Decl
	Variables map[string]Variable
	Lost      map[string]string // a name → why there is no longer such a variable
}

// A Variable is a value on disk. Its types and code are spelled with whole package paths.
type Variable struct {
	Type, Summary string
	Cell          string // that declared it
	File          string
	Bytes         int64

	Types  []string // what a program needs in order to load it, besides Type
	Funcs  []string // of the notebook
	Linked []string // of libraries

	Interned, Globals []string // see [keep.Stored]

	Shape     map[string]string // digests of the declarations that give its types their meaning
	Behaviour map[string]string // and of those that its functions and interfaces run
}

// NewState returns the state of a new kernel.
func NewState() *State {
	return &State{Imports: map[string]string{}, Variables: map[string]Variable{}, Lost: map[string]string{}}
}

func (s *State) clone() *State {
	return &State{maps.Clone(s.Imports), slices.Clone(s.Decls), maps.Clone(s.Variables), maps.Clone(s.Lost)}
}

// keysOf returns a declaration's names. One that has only blanks is known by its digest.
func keysOf(d *cells.Decl) (keys []string) {
	for _, name := range d.Names {
		if name.Text != "_" {
			keys = append(keys, name.Text)
		}
	}
	if len(d.Names) == 0 {
		return []string{"_" + d.Digest[:6]}
	}
	return keys
}

func (s *State) decl(name string) *cells.Decl {
	for _, d := range s.Decls {
		if slices.Contains(keysOf(d), name) {
			return d
		}
	}
	return nil
}

// members returns the declaration of a name, and the methods if it is a type's.
func (s *State) members(name string) (found []*cells.Decl) {
	for _, d := range s.Decls {
		if slices.ContainsFunc(keysOf(d), func(key string) bool { return key == name || strings.HasPrefix(key, name+".") }) {
			found = append(found, d)
		}
	}
	return found
}

// forget removes a name. The others of its declaration stay, and it becomes a blank among them.
func (s *State) forget(name string) {
	delete(s.Variables, name)
	delete(s.Lost, name)
	i := slices.Index(s.Decls, s.decl(name))
	if i < 0 {
		return
	}
	if len(keysOf(s.Decls[i])) == 1 {
		s.Decls = slices.Delete(s.Decls, i, i+1)
		return
	}
	d := *s.Decls[i]
	d.Names = slices.Clone(d.Names)
	d.Names[slices.IndexFunc(d.Names, func(n cells.Name) bool { return n.Text == name })].Text = "_"
	s.Decls[i] = &d
}

func (s *State) declare(decls []*cells.Decl) {
	for _, d := range decls {
		for _, key := range keysOf(d) {
			s.forget(key)
		}
	}
	s.Decls = append(s.Decls, decls...)
}

// digests follows names through the declarations that they use. Without behaviour it takes only
// types and constants.
func (s *State) digests(names []string, behaviour bool) map[string]string {
	found := map[string]string{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		for _, d := range s.members(queue[0]) {
			key := queue[0]
			if d.Kind == token.FUNC {
				key = keysOf(d)[0]
			}
			if found[key] == "" && (behaviour || d.Kind == token.TYPE || d.Kind == token.CONST) {
				found[key], queue = d.Digest, append(queue, d.Uses...)
			}
		}
	}
	return found
}

// A notice tells of a variable that a declaration has affected.
type notice struct{ variable, text string }

// reconcile drops the variables whose types have changed or whose functions have gone, and tells
// of those whose code has changed.
func (s *State) reconcile() (notices []notice) {
	changed := func(then map[string]string) string {
		for _, name := range slices.Sorted(maps.Keys(then)) {
			if d := s.decl(name); d == nil || d.Digest != then[name] {
				return name
			}
		}
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		v := s.Variables[name]
		cause := changed(v.Shape)
		for _, f := range v.Funcs {
			if d := s.decl(f); d == nil || d.Kind != token.FUNC {
				cause = f
			}
		}
		if cause != "" {
			delete(s.Variables, name)
			s.Lost[name] = fmt.Sprintf("%s is gone, because it was made with an earlier %s. Run %s again.", name, cause, v.Cell)
			notices = append(notices, notice{name, s.Lost[name]})
		} else if cause = changed(v.Behaviour); cause != "" {
			v.Behaviour = s.behaviourOf(v)
			s.Variables[name] = v
			notices = append(notices, notice{name, fmt.Sprintf(
				"%s was made with an earlier %s, and will now call the new one. Run %s again to make it afresh.", name, cause, v.Cell)})
		}
	}
	return notices
}

func (s *State) behaviourOf(v Variable) map[string]string {
	return s.digests(append(notebookNames(v.Types...), v.Funcs...), true)
}

func texts(notices []notice, except func(variable string) bool) (all []string) {
	for _, n := range notices {
		if except == nil || !except(n.variable) {
			all = append(all, n.text)
		}
	}
	return all
}

// Remove forgets declarations, variables and imports. It says what it did.
func (s *State) Remove(names []string) (*State, []string) {
	next := s.clone()
	var report []string
	for _, name := range names {
		name = strings.Replace(name, "~", ".", 1) // GoNB's spelling of a method.
		_, isVariable := next.Variables[name]
		switch {
		case isVariable || next.decl(name) != nil:
			next.forget(name)
		case next.Imports[name] != "":
			delete(next.Imports, name)
		default:
			report = append(report, fmt.Sprintf("There is no %s to remove. %%ls and %%who list the names.", name))
			continue
		}
		report = append(report, "Removed "+name+".")
	}
	return next, append(report, texts(next.reconcile(), nil)...)
}

// Restore adds what an earlier kernel had, where this one does not have the name. It returns the
// variables that came back, and notices about any that could not.
func (s *State) Restore(earlier *State) (next *State, restored, notices []string) {
	const suffix = " before the restart"
	next, earlier = s.clone(), earlier.clone()
	for _, d := range s.Decls {
		for _, key := range keysOf(d) {
			earlier.forget(key)
		}
	}
	for name := range s.Variables {
		earlier.forget(name)
	}
	for _, d := range earlier.Decls {
		relabelled := *d
		relabelled.Source = &cells.Source{Label: strings.TrimSuffix(d.Label, suffix) + suffix, Code: d.Code}
		next.Decls = append(next.Decls, &relabelled)
	}
	for name, v := range earlier.Variables {
		v.Cell = strings.TrimSuffix(v.Cell, suffix) + suffix
		next.Variables[name] = v
	}
	maps.Copy(earlier.Imports, next.Imports)
	next.Imports = earlier.Imports
	notices = texts(next.reconcile(), nil)
	for _, name := range slices.Sorted(maps.Keys(earlier.Variables)) {
		if _, ok := next.Variables[name]; ok {
			restored = append(restored, name)
		}
	}
	return next, restored, notices
}

// Over is Restore for a state that is itself from before a restart. It tells only of what is lost.
func (s *State) Over(earlier *State) (*State, []string) {
	next, _, _ := s.Restore(earlier)
	var lost []string
	for _, name := range slices.Sorted(maps.Keys(earlier.Variables)) {
		if !next.Has(name) {
			lost = append(lost, next.Lost[name])
		}
	}
	return next, lost
}

// IsEmpty reports whether there is neither a variable nor a declaration.
func (s *State) IsEmpty() bool { return len(s.Variables)+len(s.Decls)+len(s.Imports) == 0 }

// Has reports whether there is a variable or a declaration of that name.
func (s *State) Has(name string) bool {
	_, ok := s.Variables[name]
	return ok || s.decl(name) != nil
}

// Declarations lists the imports and declarations: for each its name, its kind and where it is from.
func (s *State) Declarations() (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(s.Imports)) {
		rows = append(rows, []string{name, "import", s.Imports[name]})
	}
	for _, d := range s.Decls {
		for _, key := range keysOf(d) {
			if !strings.HasPrefix(key, literalPrefix) {
				rows = append(rows, []string{key, d.Kind.String(), d.Label})
			}
		}
	}
	return rows
}
