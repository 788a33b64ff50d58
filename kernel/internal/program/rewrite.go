package program

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

const (
	cellPackage = prelude.Runtime
	keepPackage = prelude.Module + "/internal/cell/keep"
	nbPackage   = prelude.Module + "/nb"
)

func (p *plan) insert(at token.Pos, format string, args ...any) {
	p.edits = append(p.edits, edit{offset(at), offset(at), fmt.Sprintf(format, args...)})
}

// rename replaces an identifier as it was written, which is not its Name if that is now an alias.
func (p *plan) rename(name *ast.Ident, with string) {
	start := offset(name.Pos())
	p.edits = append(p.edits, edit{start, start + len(leadingName.Find(p.content[start:])), with})
}

// isTaken reports whether the program holds what a name meant before the cell declared it.
func (p *plan) isTaken(name string) bool {
	return !p.yields(name) && (p.needed.variables[name] || p.needed.decls[p.state.decl(name)])
}

// nameVariables makes package-level the cell's variables that can be kept.
func (p *plan) nameVariables() {
	p.globals, p.renamed = map[types.Object]string{}, map[types.Object]string{}
	for _, s := range p.statements {
		for _, name := range declaredBy(s) {
			v, last := p.info.ObjectOf(name), p.declared[name.Name]
			if !types.Identical(v.Type(), last.Type()) || !writable(spell(v.Type())) {
				continue
			}
			if p.globals[v] = v.Name(); p.isTaken(v.Name()) || v.Name() == "main" || v.Name() == "init" {
				p.globals[v] += "_v0_"
			}
		}
	}
}

// rewriteDeclarations turns x := e into x = e for a variable that is now package-level. Where that
// cannot be done, the statement declares a stand-in, which is then copied.
func (p *plan) rewriteDeclarations(imports importSet) {
	names, handled := p.renamed, map[*ast.Ident]bool{}
	for i, s := range p.statements {
		targets := declaredBy(s)
		assign, isAssign := s.(*ast.AssignStmt)
		direct := isAssign && len(targets) > 0 && !slices.ContainsFunc(targets, func(name *ast.Ident) bool { return p.globals[p.info.ObjectOf(name)] == "" })
		if direct {
			p.edits = append(p.edits, edit{offset(assign.TokPos), offset(assign.TokPos) + len(":="), "="})
		}
		for _, name := range targets {
			v, local := p.info.ObjectOf(name), fmt.Sprintf("%s_v%d_", name.Name, i+1)
			global := p.globals[v]
			switch {
			case global == "" && names[v] == "":
				names[v] = local
				p.insert(s.End(), "; _ = %s", local)
			case global != "" && !direct:
				handled[name] = true
				p.rename(name, local)
				p.insert(s.End(), "; %s = %s", global, local)
			}
			if global != "" {
				names[v] = global
				p.insert(s.End(), "; %s(%q)", imports.code(cellPackage+".Declared"), v.Name())
			}
		}
	}
	for name := range identifiers(p.body) {
		if with := names[p.info.ObjectOf(name)]; with != "" && with != name.Name && !handled[name] {
			p.rename(name, with)
		}
	}
}

// placeForUse returns where _ = x could follow the declaration of x, or NoPos.
func (d *draft) placeForUse(declaration token.Pos) token.Pos {
	path, _ := astutil.PathEnclosingInterval(d.file, declaration, declaration+1)
	for i, node := range path[1:] {
		switch node := node.(type) {
		case *ast.BlockStmt, *ast.CaseClause:
			return path[i].End()
		case *ast.RangeStmt:
			return node.Body.Lbrace + 1
		case *ast.ForStmt:
			return node.Body.Lbrace + 1
		case *ast.IfStmt:
			return node.Body.Lbrace + 1
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.CommClause, *ast.LabeledStmt:
			return token.NoPos
		}
	}
	return token.NoPos
}

// useLocals lets the inner variables of a plain cell go unused, as its top-level ones may.
func (p *plan) useLocals() {
	for _, e := range p.errors {
		isTopLevel := slices.ContainsFunc(p.statements, func(s ast.Stmt) bool {
			return slices.ContainsFunc(declaredBy(s), func(name *ast.Ident) bool { return name.Pos() == e.Pos })
		})
		if strings.Contains(e.Msg, unused) && within(p.body, e.Pos) && !isTopLevel {
			p.insert(p.placeForUse(e.Pos), "; _ = %s;", leadingName.Find(p.content[offset(e.Pos):]))
		}
	}
}

var errorType = types.Universe.Lookup("error").Type()

// counting matches the calls whose result is only how much they wrote.
var counting = regexp.MustCompile(`(^|\.)(Print|Fprint|Write|Copy)\w*$|^copy$`)

// showLast displays the value of the expression that ends the cell, unless a semicolon follows it.
// An error that a call returns last is checked instead.
func (p *plan) showLast(imports importSet) {
	last := p.lastExpression()
	if last == nil || p.info.Types[last].IsVoid() {
		return
	}
	results := []types.Type{p.info.TypeOf(last)}
	if tuple, ok := results[0].(*types.Tuple); ok {
		results = nil
		for v := range tuple.Variables() {
			results = append(results, v.Type())
		}
	}
	call, isCall := ast.Unparen(last).(*ast.CallExpr)
	quiet := strings.HasPrefix(strings.TrimLeft(p.cell.Code[p.cell.Statements[len(p.cell.Statements)-1].End:], " \t"), ";")
	if basic, ok := results[0].(*types.Basic); isCall && ok && basic.Info()&types.IsInteger != 0 && counting.MatchString(types.ExprString(call.Fun)) {
		return
	}
	var names, shown []string
	var check string
	for i, result := range results {
		switch name := "result_" + strconv.Itoa(i); {
		case isCall && i == len(results)-1 && types.Identical(result, errorType):
			names, check = append(names, name), fmt.Sprintf("; %s(%s)", imports.code(nbPackage+".Check"), name)
		case quiet:
			names = append(names, "_")
		default:
			names, shown = append(names, name), append(shown, name)
		}
	}
	p.insert(last.Pos(), "var %s = ", strings.Join(names, ", "))
	p.insert(last.End(), "%s", check)
	if shown != nil {
		p.insert(last.End(), "; %s(%s, %s)", imports.code(cellPackage+".Result"), imports.code(nbPackage+".Show"), strings.Join(shown, ", "))
	}
}

var exits = regexp.MustCompile(`^(os\.Exit|log\.Fatal\w*)$`)

// markExits has a call that ends the program say first where it is.
func (p *plan) markExits(root ast.Node, imports importSet) {
	for node := range ast.Preorder(root) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		f, _ := p.objectOf(call.Fun).(*types.Func)
		_, isTuple := p.info.TypeOf(call.Args[0]).(*types.Tuple)
		if f != nil && exits.MatchString(f.FullName()) && !isTuple && !p.info.Types[call.Args[0]].IsNil() {
			p.insert(call.Args[0].Pos(), "%s(", imports.code(cellPackage+".Exiting"))
			p.insert(call.Args[0].End(), ")")
		}
	}
}

// rewriteNames applies the aliases of packages, and blanks the package-level names that give way to
// the cell's variables.
func (p *plan) rewriteNames(root ast.Node) {
	for name := range identifiers(root) {
		if _, ok := p.info.Uses[name].(*types.PkgName); ok {
			p.rename(name, name.Name)
		} else if p.isGlobal(p.info.Defs[name]) && p.declared[name.Name] != nil && p.yields(name.Name) {
			p.rename(name, "_")
		}
	}
}
