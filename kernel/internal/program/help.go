package program

import (
	"cmp"
	"context"
	"go/ast"
	"go/format"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/toolchain"
)

// Help returns the declaration and the documentation of the name at the cursor, or else of the
// function whose call the cursor is in.
func Help(ctx context.Context, tools *toolchain.Toolchain, state *State, code string, cursor int) (declaration, doc string) {
	beginning := strings.TrimRight(code[:cursor]+leadingName.FindString(code[cursor:]), " \t\n")
	if strings.HasPrefix(code[min(len(beginning), len(code)):], ".") { // A package is known only by its members.
		d, path := unfinished(ctx, tools, state, beginning+"."+cursorName)
		if len(path) > 1 {
			if selector, ok := path[1].(*ast.SelectorExpr); ok && d.objectOf(selector.X) != nil {
				return d.describe(d.objectOf(selector.X))
			}
		}
	}
	for _, text := range []string{beginning, beginning + cursorName} {
		d, path := unfinished(ctx, tools, state, text)
		for i, node := range path {
			var object types.Object
			switch node := node.(type) {
			case *ast.Ident:
				object = d.info.ObjectOf(node)
			case *ast.CallExpr:
				object = d.objectOf(node.Fun)
			case *ast.CompositeLit:
				if named, ok := d.info.TypeOf(node).(*types.Named); ok {
					object = named.Obj()
					if field, _, _ := types.LookupFieldOrMethod(named, true, d.pkg, types.ExprString(firstName(path[:i]))); field != nil {
						object = field
					}
				}
			}
			if object != nil {
				return d.describe(object)
			}
		}
	}
	return "", ""
}

// firstName returns the identifier at the cursor, or a blank.
func firstName(path []ast.Node) ast.Expr {
	if len(path) > 0 {
		if name, ok := path[0].(*ast.Ident); ok {
			return name
		}
	}
	return ast.NewIdent("_")
}

func (d *draft) objectOf(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return d.info.Uses[e]
	case *ast.SelectorExpr:
		return d.info.Uses[e.Sel]
	case *ast.IndexExpr:
		return d.objectOf(e.X)
	case *ast.IndexListExpr:
		return d.objectOf(e.X)
	}
	return nil
}

func (d *draft) fileOf(object types.Object) (name string, line int) {
	at := d.tools.Positions.Position(object.Pos())
	return strings.Replace(at.Filename, "$GOROOT", d.tools.Root, 1), at.Line
}

func (d *draft) describe(object types.Object) (declaration, doc string) {
	if imported, ok := object.(*types.PkgName); ok {
		return "import \"" + imported.Imported().Path() + "\"", d.packageDoc(imported.Imported())
	}
	declaration = types.ObjectString(object, d.shortName)
	var source any
	name, line := filepath.Join(d.tools.Root, "src", "builtin", "builtin.go"), 0
	switch object.Pkg() {
	case nil:
	case d.pkg:
		source, line = d.content, 1+strings.Count(string(d.content[:max(offset(object.Pos()), 0)]), "\n")
	default:
		name, line = d.fileOf(object)
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return declaration, ""
	}
	found := false
	ast.PreorderStack(file, nil, func(node ast.Node, around []ast.Node) bool {
		ident, ok := node.(*ast.Ident)
		if found || !ok || ident.Name != object.Name() || (line != 0 && positions.Position(ident.Pos()).Line != line) {
			return !found
		}
		owner := around[len(around)-1]
		switch owner := owner.(type) {
		case *ast.Field:
			doc = owner.Comment.Text()
		case *ast.ValueSpec:
			doc = cmp.Or(owner.Comment.Text(), docOf(around[len(around)-2]).Text())
		case *ast.TypeSpec: // Its source has the comments on its fields.
			doc = docOf(around[len(around)-2]).Text()
			var out strings.Builder
			if format.Node(&out, positions, &printer.CommentedNode{Node: owner, Comments: file.Comments}) == nil {
				declaration = "type " + out.String()
			}
		case *ast.FuncDecl:
		default:
			return true
		}
		doc, found = cmp.Or(docOf(owner).Text(), doc), true
		return false
	})
	return declaration, doc
}

func (d *draft) packageDoc(pkg *types.Package) string {
	for _, member := range objectsOf(pkg.Scope()) {
		name, _ := d.fileOf(member)
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "*.go")) // Without them there is no doc.
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments|parser.PackageClauseOnly)
			if err == nil && file.Name.Name == pkg.Name() && file.Doc != nil {
				return file.Doc.Text()
			}
		}
	}
	return ""
}
