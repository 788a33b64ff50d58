package codehash

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// program is package main, indexed by name. Names are matched without types, so it may take in a
// declaration too many, but never one too few.
type program struct {
	positions    *token.FileSet
	sources      map[string][]byte
	files        map[string]*ast.File
	declarations map[string][]ast.Node // a type's methods are filed under the type
	imports      map[string]string     // by the name in use
	dotImports   []string
	variables    map[string]bool
	assigned     map[string]bool // names of package-level variables that a function changes
}

func parseProgram(dir string) (*program, error) {
	p := &program{token.NewFileSet(), map[string][]byte{}, map[string]*ast.File{}, map[string][]ast.Node{},
		map[string]string{}, nil, map[string]bool{}, map[string]bool{}}
	names, err := sourceFiles(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if p.sources[name], err = os.ReadFile(name); err != nil {
			return nil, err
		}
		if p.files[name], err = parser.ParseFile(p.positions, name, p.sources[name], 0); err != nil {
			return nil, err
		}
		for _, declaration := range p.files[name].Decls {
			p.index(declaration)
		}
		p.findAssignments(p.files[name])
	}
	return p, nil
}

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
		case *ast.ImportSpec:
			p.indexImport(spec)
		case *ast.TypeSpec:
			p.declare(spec.Name.Name, spec)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				if p.variables[name.Name] = group.Tok == token.VAR; p.variables[name.Name] {
					p.declare(name.Name, spec)
				} else {
					p.declare(name.Name, group) // A constant's value may depend on its place, through iota.
				}
			}
		}
	}
}

func (p *program) indexImport(spec *ast.ImportSpec) {
	importPath := strings.Trim(spec.Path.Value, "\"`")
	switch {
	case spec.Name == nil:
		p.imports[path.Base(strings.TrimSuffix(importPath, "/v2"))] = importPath
	case spec.Name.Name == ".":
		p.dotImports = append(p.dotImports, importPath)
	default:
		p.imports[spec.Name.Name] = importPath
	}
}

func (p *program) findAssignments(file *ast.File) {
	ast.Inspect(file, func(node ast.Node) bool {
		var targets []ast.Expr
		switch node := node.(type) {
		case *ast.AssignStmt:
			targets = node.Lhs
		case *ast.IncDecStmt:
			targets = []ast.Expr{node.X}
		case *ast.UnaryExpr:
			if node.Op == token.AND {
				targets = []ast.Expr{node.X}
			}
		}
		for _, target := range targets {
			if name := rootName(target); name != nil && localDeclaration(file, name) == token.NoPos {
				p.assigned[name.Name] = true
			}
		}
		return true
	})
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

// localDeclaration returns where a name is declared, if that is inside a function.
func localDeclaration(file *ast.File, name *ast.Ident) token.Pos {
	object := name.Obj                                           //nolint:staticcheck // Scopes suffice, and type checking would cost each cell seconds.
	if object == nil || file.Scope.Lookup(name.Name) == object { //nolint:staticcheck // Likewise.
		return token.NoPos
	}
	return object.Pos()
}

// roots returns the declaration of the named function, or the literals that start on its line.
func (p *program) roots(fileName string, line int, name string) (roots []ast.Node, err error) {
	if !closureName.MatchString(name) {
		plain, _, _ := strings.Cut(strings.TrimLeft(strings.TrimPrefix(name, "main."), "(*"), ".")
		roots = p.declarations[strings.TrimRight(plain, "[)")]
	} else if file := p.files[filepath.Clean(fileName)]; file != nil {
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.FuncLit); ok && p.positions.Position(literal.Pos()).Line == line {
				if err := refuseCaptures(file, literal); err != nil {
					return nil, err
				}
				roots = append(roots, literal)
			}
		}
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("the source of %s was not found", name)
	}
	return roots, nil
}

func refuseCaptures(file *ast.File, literal *ast.FuncLit) error {
	for node := range ast.Preorder(literal) {
		if name, ok := node.(*ast.Ident); ok {
			if at := localDeclaration(file, name); at != token.NoPos && (at < literal.Pos() || at > literal.End()) {
				return fmt.Errorf("%w, the variable %s of the function around it", ErrHiddenInput, name.Name)
			}
		}
	}
	return nil
}

func (p *program) text(node ast.Node) []byte {
	from, to := p.positions.Position(node.Pos()), p.positions.Position(node.End())
	return p.sources[from.Filename][from.Offset:to.Offset]
}

// addReachable adds a function of package main, and all that it names, directly or not.
func (d *digest) addReachable(file string, line int, name string) error {
	p, err := parseProgram(filepath.Dir(file))
	if err != nil {
		return err
	}
	queue, err := p.roots(file, line, name)
	if err != nil {
		return err
	}
	if len(queue) > 1 {
		d.add(name)
	}
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		d.addTokens(p.text(queue[0]), true)
		for _, used := range freeNames(p.files[p.positions.Position(queue[0].Pos()).Filename], queue[0]) {
			if p.variables[used] && p.assigned[used] {
				return fmt.Errorf("%w, the variable %s, which the cell changes", ErrHiddenInput, used)
			}
			if !seen[used] {
				seen[used], queue = true, append(queue, p.declarations[used]...)
			}
		}
	}
	var imports []string
	for _, importPath := range p.dotImports {
		// Whether a dot import is in a cell depends on the rest of it, so only a followed one counts.
		if _, ok := within(importPath, d.modules[0].path); ok {
			imports = append(imports, importPath)
		}
	}
	for _, used := range slices.Sorted(maps.Keys(seen)) {
		if importPath, ok := p.imports[used]; ok {
			imports = append(imports, importPath)
		}
	}
	for _, importPath := range imports {
		if err := d.addImport(importPath); err != nil {
			return err
		}
	}
	return nil
}

// freeNames lists the names in a node that may mean a package-level declaration or an import.
func freeNames(file *ast.File, root ast.Node) (names []string) {
	members := map[*ast.Ident]bool{}
	for node := range ast.Preorder(root) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			members[node.Sel] = true
		case *ast.Ident:
			if !members[node] && node.Name != "_" && localDeclaration(file, node) == token.NoPos {
				names = append(names, node.Name)
			}
		}
	}
	return names
}
