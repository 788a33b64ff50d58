package program

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/internal/cell/keep"
	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

// Join writes a notebook's cells as the files of one package, in which variables stay in memory. File i
// has the function Cell<i>. A type or a method may not be declared again differently.
func Join(ctx context.Context, tools *toolchain.Toolchain, pkg string, texts []string) (files [][]byte, err error) {
	state, shared := NewState(), map[string]string{}
	for i, text := range texts {
		c, err := cells.Parse(fmt.Sprintf("cell [%d]", i+1), text)
		if err != nil {
			return nil, err
		}
		for _, command := range c.Commands {
			if word := command.Words()[0]; word != "%%" {
				return nil, fmt.Errorf("%s has the command %s, which needs the kernel", c.Label, word)
			}
		}
		p, err := Prepare(ctx, tools, state, c, Options{inMemory: true})
		if err != nil {
			return nil, err
		}
		file := fmt.Appendf(nil, "package %s\n\nfunc Cell%d() {}\n", pkg, i)
		if p.Runs {
			if file, err = p.asPart(ctx, pkg, i, shared); err != nil {
				return nil, fmt.Errorf("%s: %w", c.Label, err)
			}
		}
		files, state = append(files, file), p.afterKeepingAll()
	}
	return files, nil
}

// afterKeepingAll returns the state after a run in which every variable could be kept.
func (p *Program) afterKeepingAll() *State {
	outcome := new(cell.Outcome)
	for _, s := range p.plan.slots() {
		if !s.replaced {
			outcome.Stored = append(outcome.Stored, keep.Stored{Name: s.name, File: s.name})
		}
	}
	next, _ := p.AfterSuccess(outcome)
	return next
}

// A part is a cell's program on its way into the package. Kept variables, types and methods are
// declared by the first cell that needs them. Of all else each cell has a copy of its own.
type part struct {
	positions *token.FileSet
	file      *ast.File
	pkg       *types.Package
	info      *types.Info
	shared    map[string]string // what earlier cells have declared: a name → its digest
}

func (p *Program) asPart(ctx context.Context, pkg string, index int, shared map[string]string) (_ []byte, err error) {
	c := part{positions: token.NewFileSet(), shared: shared, info: &types.Info{Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}}
	if err := p.plan.tools.Load(ctx, p.Imports...); err != nil {
		return nil, err
	}
	if c.file, err = parser.ParseFile(c.positions, "", p.Source(), 0); err != nil {
		return nil, err
	}
	if c.pkg, err = (&types.Config{Importer: p.plan.tools}).Check("main", c.positions, []*ast.File{c.file}, c.info); err != nil {
		return nil, err
	}
	names := map[types.Object]string{}
	for _, name := range c.pkg.Scope().Names() {
		if _, isType := c.pkg.Scope().Lookup(name).(*types.TypeName); !isType {
			names[c.pkg.Scope().Lookup(name)] = fmt.Sprintf("%s_c%d", name, index)
		}
	}
	for _, s := range p.plan.slots() {
		names[c.pkg.Scope().Lookup(s.identifier)] = s.name + "_" + cells.Digest(s.typ)[:6]
	}
	declared := maps.Clone(shared)
	if err := c.blankRepeats(names); err != nil {
		return nil, err
	}
	for name := range identifiers(c.file) {
		if with := names[c.info.ObjectOf(name)]; with != "" && name.Name != "_" {
			name.Name = with
		}
	}
	c.file.Name.Name = pkg
	starts, variables := c.deferInitialisers(names, declared)
	for _, s := range p.plan.slots() {
		if s.lone { // An earlier var of its name may have left a value.
			starts = fmt.Sprintf("%s.SetZero(&%s)\n", aliasOf(cellPackage), names[c.pkg.Scope().Lookup(s.identifier)]) + starts
		}
	}
	source := c.text(c.file) + variables + fmt.Sprintf("\nfunc Cell%d() {\n%s%s_c%[1]d()\n}\n", index, starts, bodyName)
	return format.Source([]byte(source))
}

func (c part) text(node any) string {
	var out bytes.Buffer
	_ = format.Node(&out, c.positions, node) // It was parsed a moment ago.
	return out.String()
}

// blankRepeats gives the name _ to what an earlier cell has declared, so that its imports stay in use.
func (c part) blankRepeats(names map[types.Object]string) (err error) {
	once := func(name *ast.Ident, key, digest string) {
		if before, found := c.shared[key]; found {
			if name.Name = "_"; before != digest {
				err = fmt.Errorf("%s is declared again, which needs the kernel", key)
			}
		}
		c.shared[key] = digest
	}
	for _, decl := range c.file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv != nil {
				once(decl.Name, types.ExprString(decl.Recv.List[0].Type)+"."+decl.Name.Name, cells.Digest(c.text(decl)))
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					once(spec.Name, spec.Name.Name, cells.Digest(c.text(spec)))
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						if key := names[c.info.Defs[name]]; key != "" {
							once(name, key, "")
						}
					}
				}
			}
		}
	}
	return err
}

// deferInitialisers makes statements of what a program does before main, since the package holds every
// cell. It returns them, and the declarations of those of their variables that no earlier cell has declared.
func (c part) deferInitialisers(names map[types.Object]string, declared map[string]string) (statements, variables string) {
	imports := importSet{}
	for _, start := range c.info.InitOrder {
		var targets []string
		for _, v := range start.Lhs {
			if targets = append(targets, "_"); v.Name() != "_" {
				targets[len(targets)-1] = names[v]
				if _, found := declared[names[v]]; !found {
					variables += fmt.Sprintf("\nvar %s %s", names[v], imports.code(spell(v.Type())))
				}
			}
		}
		statements += strings.Join(targets, ", ") + " = " + c.text(start.Rhs) + "\n"
	}
	for _, decl := range c.file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil && decl.Name.Name == "init" {
				decl.Name.Name = "_"
				statements += c.text(decl.Body) + "\n"
			}
		case *ast.GenDecl:
			decl.Specs = slices.DeleteFunc(decl.Specs, func(spec ast.Spec) bool { return decl.Tok == token.VAR && spec.(*ast.ValueSpec).Values != nil })
		}
	}
	for name, path := range imports {
		astutil.AddNamedImport(c.positions, c.file, name, path)
	}
	return statements, variables
}
