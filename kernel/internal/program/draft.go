package program

import (
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

// bodyName is the function that holds a cell's statements.
const bodyName = "cell_"

// A draft is a cell together with all that it could use, checked.
type draft struct {
	text
	tools *toolchain.Toolchain
	state *State // with the cell's declarations
	cell  *cells.Cell
	plain bool // whether its statements stand at its top level, so that their variables are kept

	file       *ast.File
	nodes      map[*cells.Decl]ast.Decl
	body       *ast.FuncDecl
	statements []ast.Stmt // of a plain cell
	imports    importSet
	pkg        *types.Package
	info       *types.Info
	errors     []types.Error
}

func newDraft(ctx context.Context, tools *toolchain.Toolchain, state *State, cell *cells.Cell, plain bool) (*draft, error) {
	d := &draft{tools: tools, state: state, cell: cell, plain: plain, imports: importSet{}, nodes: map[*cells.Decl]ast.Decl{}}
	d.printf("package main\n")
	for _, decl := range state.Decls {
		d.addDecl(decl)
	}
	for _, name := range slices.Sorted(maps.Keys(state.Variables)) {
		d.printf("var %s %s\n", name, d.imports.code(state.Variables[name].Type))
	}
	d.printf("func %s() {\n", bodyName)
	if plain {
		d.addStatements()
	} else if cell.Main != nil {
		d.addPiece(*cell.Main)
	}
	d.printf("}\n")
	var err error
	if d.file, err = parser.ParseFile(token.NewFileSet(), "", d.content, parser.ParseComments); err != nil {
		return nil, err
	}
	for i, decl := range state.Decls {
		d.nodes[decl] = d.file.Decls[i]
	}
	d.body = d.file.Decls[len(d.file.Decls)-1].(*ast.FuncDecl)
	if plain {
		d.findStatements(d.body.Body)
	}
	return d, d.resolve(ctx)
}

// addDecl blanks the names that have been declared again since.
func (d *draft) addDecl(decl *cells.Decl) {
	start, piece := len(d.content), decl.Piece
	if isLiteral(decl) {
		piece.Prefix = d.imports.code(piece.Prefix)
	}
	d.addPiece(piece)
	for _, name := range decl.Names {
		if name.Text == "_" {
			rest := d.content[start+len(decl.Prefix)+name.Offset-decl.Start:]
			copy(rest, "_"+strings.Repeat(" ", len(leadingName.Find(rest))-1))
		}
	}
}

// addStatements opens a new scope for each that declares a name again, which Go would refuse.
func (d *draft) addStatements() {
	inScope, scopes := map[string]bool{}, 0
	for _, s := range d.cell.Statements {
		again := 0
		for _, name := range s.Declares {
			if inScope[name] {
				again++
			}
		}
		if again > 0 && (s.IsVar || again == len(s.Declares)) {
			d.printf("{\n")
			inScope, scopes = map[string]bool{}, scopes+1
		}
		for _, name := range s.Declares {
			inScope[name] = true
		}
		d.addPiece(s.Piece)
	}
	d.printf("%s", strings.Repeat("}", scopes))
}

func (d *draft) findStatements(block *ast.BlockStmt) {
	for _, s := range block.List {
		if scope, ok := s.(*ast.BlockStmt); ok && d.placeOf(s.Pos()).Source == nil {
			d.findStatements(scope)
		} else {
			d.statements = append(d.statements, s)
		}
	}
}

// offset turns a position into an index of the draft, which is the first file of its own set.
func offset(at token.Pos) int { return int(at) - 1 }

func (d *draft) placeOf(at token.Pos) cells.Place { return d.origin(offset(at)) }

func within(node ast.Node, at token.Pos) bool { return node.Pos() <= at && at < node.End() }

// declaredBy lists the identifiers that a statement declares, or that := merely assigns to.
func declaredBy(statement ast.Stmt) (names []*ast.Ident) {
	switch s := statement.(type) {
	case *ast.AssignStmt:
		for _, target := range s.Lhs {
			if name, ok := target.(*ast.Ident); ok && s.Tok == token.DEFINE {
				names = append(names, name)
			}
		}
	case *ast.DeclStmt:
		for _, spec := range s.Decl.(*ast.GenDecl).Specs {
			if values, ok := spec.(*ast.ValueSpec); ok && s.Decl.(*ast.GenDecl).Tok == token.VAR {
				names = append(names, values.Names...)
			}
		}
	}
	return slices.DeleteFunc(names, func(name *ast.Ident) bool { return name.Name == "_" })
}

func (d *draft) check() {
	file := *d.file
	group := &ast.GenDecl{Tok: token.IMPORT}
	for _, name := range slices.Sorted(maps.Keys(d.imports)) {
		group.Specs = append(group.Specs, importSpec(name, d.imports[name]))
	}
	file.Decls = append([]ast.Decl{group}, file.Decls...)
	positions := token.NewFileSet()
	positions.AddFile("", -1, len(d.content)).SetLinesForContent(d.content)
	d.errors, d.info = nil, &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Instances: map[*ast.Ident]types.Instance{},
	}
	config := types.Config{Importer: d.tools, DisableUnusedImportCheck: true, Error: func(err error) {
		if e := err.(types.Error); !strings.HasPrefix(e.Msg, "\t") {
			d.errors = append(d.errors, e)
		}
	}}
	d.pkg, _ = config.Check("main", positions, []*ast.File{&file}, d.info) // Each error has gone to the list.
}

// isGlobal reports whether an object is one of the draft's package-level names.
func (d *draft) isGlobal(object types.Object) bool {
	return object != nil && object.Parent() == d.pkg.Scope()
}

func identifiers(root ast.Node) func(yield func(*ast.Ident) bool) {
	return func(yield func(*ast.Ident) bool) {
		for node := range ast.Preorder(root) {
			if name, ok := node.(*ast.Ident); ok && !yield(name) {
				return
			}
		}
	}
}
