package codehash

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A program is one of the user's packages, indexed by name. Names are matched without types, since
// type checking would cost each cell seconds. So it may take in a declaration too many, but never
// one too few.
type program struct {
	path         string
	positions    *token.FileSet
	files        map[*token.File]*sourceFile
	declarations map[string][]ast.Node // a type's methods are filed under the type
	variables    map[string]*variable
	dotImports   []string
	assigned     map[string]bool // variables, or "import/path.Name", that are set or have their address taken
	shared       map[string]bool // variables with a use that is more than a look at an element
}

type sourceFile struct {
	*ast.File
	text    []byte
	imports map[string]string // by the name in use
}

func parseProgram(importPath, dir string, withTests bool) (*program, error) {
	p := &program{importPath, token.NewFileSet(), map[*token.File]*sourceFile{}, map[string][]ast.Node{},
		map[string]*variable{}, nil, map[string]bool{}, map[string]bool{}}
	sources, err := readSources(dir, withTests)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		parsed, err := parser.ParseFile(p.positions, source.name, source.text, 0)
		if err != nil {
			return nil, err
		}
		file := &sourceFile{parsed, source.text, map[string]string{}}
		p.files[p.positions.File(parsed.Pos())] = file
		for _, spec := range parsed.Imports {
			p.indexImport(file, spec)
		}
		for _, declaration := range parsed.Decls {
			p.index(declaration)
		}
		p.findChanges(file)
	}
	return p, nil
}

func (p *program) fileOf(node ast.Node) *sourceFile { return p.files[p.positions.File(node.Pos())] }

func (p *program) declare(name string, node ast.Node) {
	p.declarations[name] = append(p.declarations[name], node)
}

func (p *program) index(declaration ast.Decl) {
	if f, ok := declaration.(*ast.FuncDecl); ok {
		if f.Recv == nil {
			p.declare(f.Name.Name, f)
		} else if receiver := rootName(f.Recv.List[0].Type); receiver != nil {
			p.declare(receiver.Name, f)
		}
		return
	}
	group := declaration.(*ast.GenDecl)
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			p.declare(spec.Name.Name, spec)
			if alias := rootName(spec.Type); spec.Assign.IsValid() && alias != nil {
				p.declare(alias.Name, spec) // Methods may be declared on either name.
			}
		case *ast.ValueSpec:
			for i, name := range spec.Names {
				if group.Tok == token.CONST {
					p.declare(name.Name, group) // Its value may depend on its place, through iota.
					continue
				}
				p.declare(name.Name, spec)
				p.variables[name.Name] = &variable{name: name, declared: spec.Type}
				if len(spec.Values) == len(spec.Names) {
					p.variables[name.Name].value = spec.Values[i]
				}
			}
		}
	}
}

var majorVersion = regexp.MustCompile(`[/.]v\d+$`)

func (p *program) indexImport(file *sourceFile, spec *ast.ImportSpec) {
	importPath := strings.Trim(spec.Path.Value, "\"`")
	switch {
	case spec.Name == nil:
		file.imports[path.Base(majorVersion.ReplaceAllString(importPath, ""))] = importPath
	case spec.Name.Name == ".":
		p.dotImports = append(p.dotImports, importPath)
	default:
		file.imports[spec.Name.Name] = importPath
	}
}

// rootName returns the a of a, *a, a.b, a[i] and the like.
func rootName(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.StarExpr:
		return rootName(e.X)
	case *ast.SelectorExpr:
		return rootName(e.X)
	case *ast.IndexExpr:
		return rootName(e.X)
	case *ast.IndexListExpr:
		return rootName(e.X)
	}
	return nil
}

// local returns where a name is declared, if that is inside a function.
func (f *sourceFile) local(name *ast.Ident) token.Pos {
	object := name.Obj                                        //nolint:staticcheck // Scopes suffice.
	if object == nil || f.Scope.Lookup(name.Name) == object { //nolint:staticcheck // Likewise.
		return token.NoPos
	}
	return object.Pos()
}

// roots returns the declaration of the function, or the literals that start on its line.
func (p *program) roots(f function) (roots []ast.Node, err error) {
	if f.isLiteral() {
		roots, err = p.literalsAt(f.file, f.line)
	} else {
		name, _, _ := strings.Cut(strings.TrimLeft(f.name, "(*"), ".")
		roots = p.declarations[strings.TrimRight(name, "[)")]
		if slices.ContainsFunc(roots, hidesTypeArgument) {
			err = hidden("a type argument of %s", f.name)
		}
	}
	if err == nil && len(roots) == 0 {
		err = hidden("the source of %s, which was not found", f.name)
	}
	return roots, err
}

// hidesTypeArgument reports whether two instances of a generic function can have the same type.
func hidesTypeArgument(node ast.Node) bool {
	f, ok := node.(*ast.FuncDecl)
	if !ok || f.Type.TypeParams == nil {
		return false
	}
	inSignature := map[string]bool{}
	for node := range ast.Preorder(&ast.FuncType{Params: f.Type.Params, Results: f.Type.Results}) {
		if name, ok := node.(*ast.Ident); ok {
			inSignature[name.Name] = true
		}
	}
	return slices.ContainsFunc(f.Type.TypeParams.List, func(field *ast.Field) bool {
		return slices.ContainsFunc(field.Names, func(name *ast.Ident) bool { return !inSignature[name.Name] })
	})
}

func (p *program) literalsAt(fileName string, line int) (literals []ast.Node, err error) {
	for _, file := range p.files {
		for node := range ast.Preorder(file.File) {
			literal, ok := node.(*ast.FuncLit)
			if !ok {
				continue
			}
			if at := p.positions.Position(literal.Pos()); at.Line == line && filepath.Base(at.Filename) == filepath.Base(fileName) {
				if err := file.refuseCaptures(literal); err != nil {
					return nil, err
				}
				literals = append(literals, literal)
			}
		}
	}
	return literals, nil
}

func (f *sourceFile) refuseCaptures(literal *ast.FuncLit) error {
	for node := range ast.Preorder(literal) {
		if name, ok := node.(*ast.Ident); ok {
			if at := f.local(name); at != token.NoPos && (at < literal.Pos() || at > literal.End()) {
				return hidden("the variable %s of the code around it", name.Name)
			}
		}
	}
	return nil
}

func (p *program) digestOf(node ast.Node) string {
	file := p.positions.File(node.Pos())
	return fmt.Sprintf("%x", digestTokens(p.files[file].text[file.Offset(node.Pos()):file.Offset(node.End())]))
}

// A use is a name that may mean a package-level declaration, here or in another package.
type use struct {
	pkg, name string
	call      *ast.CallExpr // if it is called
	isKey     bool          // it stands before a colon in a composite literal
	counts    bool          // it is only incremented
}

func (p *program) uses(root ast.Node) (uses []use) {
	file := p.fileOf(root)
	ast.PreorderStack(root, nil, func(node ast.Node, stack []ast.Node) bool {
		name, ok := node.(*ast.Ident)
		if !ok || name.Name == "_" || file.local(name) != token.NoPos {
			return true
		}
		u := use{name: name.Name}
		switch parent := stack[len(stack)-1].(type) {
		case *ast.SelectorExpr:
			if parent.Sel == name {
				return true
			}
			if p.declarations[name.Name] == nil && (!name.IsExported() || len(p.dotImports) == 0) {
				u = use{pkg: file.importOf(name.Name), name: parent.Sel.Name}
				if call, ok := stack[len(stack)-2].(*ast.CallExpr); ok && call.Fun == parent {
					u.call = call
				}
			}
		case *ast.KeyValueExpr:
			u.isKey = parent.Key == name
		case *ast.IncDecStmt:
			u.counts = true
		case *ast.FuncDecl:
			return true // Its own name.
		}
		uses = append(uses, u)
		return true
	})
	return uses
}

// importOf returns the package that a qualifier means. A package may go by another name than its
// folder's, so one that cannot be traced counts as unknown.
func (f *sourceFile) importOf(qualifier string) string {
	if importPath, ok := f.imports[qualifier]; ok {
		return importPath
	}
	return untraced + qualifier
}

const untraced = "…./"

// reached returns the declarations that the roots name, directly or not, with the roots.
func (p *program) reached(roots []ast.Node, visit func(use)) []ast.Node {
	seen := map[string]bool{}
	for i := 0; i < len(roots); i++ {
		for _, u := range p.uses(roots[i]) {
			visit(u)
			if u.pkg == "" && !seen[u.name] {
				seen[u.name], roots = true, append(roots[:len(roots):len(roots)], p.declarations[u.name]...)
			}
		}
	}
	return roots
}
