package codehash

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// A variable is a package-level variable as it is declared. Its type or its value may be nil.
type variable struct {
	name            *ast.Ident
	declared, value ast.Expr
}

// findChanges notes the variables that a file may change.
func (p *program) findChanges(file *sourceFile) {
	ast.PreorderStack(file.File, nil, func(node ast.Node, stack []ast.Node) bool {
		for _, target := range targetsOf(node) {
			p.noteAssignment(file, target)
		}
		if name, ok := node.(*ast.Ident); ok && file.local(name) == token.NoPos && !onlyLooks(name, stack[len(stack)-1]) {
			p.shared[name.Name] = true
		}
		return true
	})
}

func targetsOf(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.RangeStmt:
		return []ast.Expr{node.Key, node.Value}
	case *ast.UnaryExpr:
		if node.Op == token.AND {
			return []ast.Expr{node.X}
		}
	}
	return nil
}

func (p *program) noteAssignment(file *sourceFile, target ast.Expr) {
	root := rootName(target)
	if root == nil || file.local(root) != token.NoPos {
		return
	}
	p.assigned[root.Name] = true
	for node := range ast.Preorder(target) {
		if selector, ok := node.(*ast.SelectorExpr); ok && selector.X == root {
			p.assigned[file.imports[root.Name]+"."+selector.Sel.Name] = true
		}
	}
}

// onlyLooks reports whether a name's place gives nothing a way to change a list of plain values.
// An assignment to an element is found by noteAssignment.
func onlyLooks(name *ast.Ident, parent ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.ValueSpec:
		return name.Obj != nil && name.Obj.Pos() == name.Pos() //nolint:staticcheck // Scopes suffice.
	case *ast.IndexExpr, *ast.RangeStmt:
		return true
	case *ast.SelectorExpr:
		return parent.Sel == name
	case *ast.CallExpr:
		return spelling(parent.Fun) == "len"
	}
	return false
}

// isConstant reports whether the source alone shows that a variable keeps its first value. That is
// all there is to go by in a plain Go program, where no kernel gives the variables' addresses.
func (p *program) isConstant(name string) bool {
	v := p.variables[name]
	switch {
	case p.assigned[name] || v.value == nil: // With no value it may be an embedded file.
		return false
	case calls(v.value, "errors.New"):
		return true
	case p.path != "main" && ast.IsExported(name):
		return false
	}
	if list, ok := v.value.(*ast.CompositeLit); ok {
		switch t := list.Type.(type) {
		case *ast.ArrayType:
			return isBasic(t.Elt) && !p.shared[name]
		case *ast.MapType:
			return isBasic(t.Key) && isBasic(t.Value) && !p.shared[name]
		}
	}
	return isBasic(v.declared) || (v.declared == nil && isPlain(v.value))
}

func isBasic(t ast.Expr) bool {
	name, ok := t.(*ast.Ident)
	return ok && slices.Contains(basicTypes, name.Name)
}

// These two stand in for go/types, so that no cell has to link it.
var basicTypes = strings.Fields("bool string byte rune uintptr int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64 complex64 complex128")

// spelling returns a name, or names joined by dots. Any other expression is an ellipsis.
func spelling(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return spelling(e.X) + "." + e.Sel.Name
	}
	return "…"
}

// isPlain reports whether a value is sure to have no methods and nothing to point to.
func isPlain(value ast.Expr) bool {
	switch e := ast.Unparen(value).(type) {
	case *ast.BasicLit, *ast.FuncLit:
		return true
	case *ast.Ident:
		return e.Name == "true" || e.Name == "false"
	case *ast.UnaryExpr:
		return isPlain(e.X)
	case *ast.BinaryExpr:
		return isPlain(e.X) && isPlain(e.Y)
	case *ast.CallExpr:
		return isBasic(e.Fun)
	}
	return false
}

func calls(e ast.Expr, function string) bool {
	call, ok := e.(*ast.CallExpr)
	return ok && spelling(call.Fun) == function
}

func (p *program) isOnce(name string) bool {
	value := p.variables[name].value
	return calls(value, "sync.OnceValue") || calls(value, "sync.OnceValues")
}

// reachesItself reports whether a variable's own initialiser may be the caller, through a method.
func (p *program) reachesItself(name string) (found bool) {
	p.reached([]ast.Node{p.variables[name].value}, func(u use) { found = found || (u.pkg == "" && u.name == name) })
	return found
}
