package program

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

// A Program is a cell, ready to be built.
type Program struct {
	File    string   // where the caller has written the source
	Imports []string // paths
	Runs    bool     // false if the cell only declares, so that there is nothing to build
	Tests   []string // the test and benchmark functions that the cell declares

	source text
	plan   *plan
	linked []string // the library code that the program names
}

// Source returns the program's one file.
func (p *Program) Source() []byte { return p.source.content }

func (p *plan) compose() (*Program, error) {
	program := &Program{plan: p, Runs: p.plain || p.cell.Main != nil || p.Test || len(p.lone) > 0}
	imports := importSet{}
	p.literals = map[string]*closure{}
	p.nameVariables()
	for _, node := range p.neededNodes() {
		if err := p.addUsed(imports, node); err != nil {
			return nil, err
		}
		p.rewriteNames(node)
		p.markExits(node, imports)
		program.linked = append(program.linked, p.libraryCode(node)...)
	}
	p.useLocals()
	p.rewriteDeclarations(imports)
	p.showLast(imports)
	if !p.inMemory {
		for _, node := range p.neededNodes() {
			p.moveLiterals(node, nil, imports)
		}
	}

	var rest text
	p.writeVariables(&rest, imports)
	for _, d := range p.neededDecls() {
		p.writeDecl(&rest, d, imports)
		isNew, name := d.Source == p.cell.Source, keysOf(d)[0]
		program.Runs = program.Runs || (isNew && p.acts(d))
		if isNew && d.Kind == token.FUNC && (strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Benchmark")) {
			program.Tests = append(program.Tests, name)
		}
	}
	p.writeLiterals(&rest, imports)
	rest.copyEdited(&p.text, offset(p.body.Pos()), offset(p.body.End()), p.edits)
	p.writeMain(&rest, imports)

	program.source.printf("package main\n\n")
	program.writeImports(imports)
	program.source.copyFrom(&rest, 0, len(rest.content))
	return program, nil
}

func (p *Program) writeImports(imports importSet) {
	for key, path := range p.plan.state.Imports {
		if localName(key, path) == "_" {
			imports[key] = path
		}
	}
	// A plot holds gonum's fonts, which package fig knows not to copy.
	if slices.ContainsFunc(slices.Collect(maps.Values(imports)), func(path string) bool { return strings.HasPrefix(path, "gonum.org/v1/plot") }) {
		imports["_"+prelude.Packages["fig"]] = prelude.Packages["fig"]
	}
	for _, key := range slices.Sorted(maps.Keys(imports)) {
		p.source.printf("import %s %q\n", localName(key, imports[key]), imports[key])
		p.Imports = append(p.Imports, imports[key])
	}
}

func (p *plan) writeDecl(out *text, d *cells.Decl, imports importSet) {
	node := p.nodes[d]
	start := node.Pos()
	if hasDirective(node) {
		start = docOf(node).Pos()
		if strings.Contains(d.Code, "//go:embed") {
			imports["_embed"] = "embed"
		}
	}
	out.copyEdited(&p.text, offset(start), offset(node.End()), p.edits)
	out.printf("\n")
	if name := keysOf(d)[0]; isInit(d) && name != "init" {
		out.printf("func init() { %s() }\n", name)
	}
}

func hasDirective(node ast.Node) bool {
	doc := docOf(node)
	return doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//go:") })
}

func docOf(node ast.Node) *ast.CommentGroup {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return node.Doc
	case *ast.GenDecl:
		return node.Doc
	case *ast.TypeSpec:
		return node.Doc
	case *ast.ValueSpec:
		return node.Doc
	case *ast.Field:
		return node.Doc
	}
	return nil
}

// libraryCode spells the functions, methods and variables of other packages that a node uses.
func (d *draft) libraryCode(root ast.Node) (spellings []string) {
	for name := range identifiers(root) {
		object, spelling := d.info.Uses[name], ""
		if object == nil || object.Pkg() == nil || object.Pkg() == d.pkg {
			continue
		}
		switch object := object.(type) {
		case *types.Var:
			if !object.IsField() {
				spelling = "&" + object.Pkg().Path() + "." + object.Name()
			}
		case *types.Func:
			spelling = object.Pkg().Path() + "." + object.Name()
			if receiver := object.Signature().Recv(); receiver != nil {
				spelling = "(" + spell(receiver.Type()) + ")." + object.Name()
			} else if instance, ok := d.info.Instances[name]; ok {
				var arguments []string
				for argument := range instance.TypeArgs.Types() {
					arguments = append(arguments, spell(argument))
				}
				spelling += "[" + strings.Join(arguments, ", ") + "]"
			}
		}
		// It must hold in any later program, so it may not depend on the notebook or on a type parameter.
		if spelling != "" && writable(spelling) && notebookNames(spelling) == nil && !d.insideGeneric(root, spelling) {
			spellings = append(spellings, spelling)
		}
	}
	return spellings
}

func (d *draft) insideGeneric(root ast.Node, spelling string) bool {
	for name := range identifiers(root) {
		if object, ok := d.info.Defs[name].(*types.TypeName); ok && strings.Contains(spelling, "[") {
			if _, ok := object.Type().(*types.TypeParam); ok {
				return true
			}
		}
	}
	return false
}
