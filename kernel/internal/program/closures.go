package program

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
)

// Only the compiler knows what a closure holds, so function literals are given names that a later
// program can give them too. One that uses nothing local becomes a function. Any other becomes a method
// of a struct that points to the variables that it captures:
//
//	func(x int) int { return k * x }      (literal_1{&k}).call_
//
//	type literal_1 struct{ k *int }
//	func (captured_ literal_1) call_(x int) int { return (*captured_.k) * x }
//
// While a kept value holds the literal, the state has a declaration that returns it, as it was typed:
//
//	func literal_1_source(k int) interface{} { return func(x int) int { return k * x } }

const (
	literalPrefix = "literal_"
	sourceSuffix  = "_source"
	receiverName  = "captured_"
)

func isLiteral(d *cells.Decl) bool { return strings.HasPrefix(keysOf(d)[0], literalPrefix) }

// A closure is a function literal and what it uses of the function around it, in order of name.
type closure struct {
	*ast.FuncLit
	variables []*types.Var
	constants []*types.Const
}

// opening spells the start of the function that returns the literal, from its parameters on.
func (c *closure) opening() string {
	var parameters []string
	for _, v := range c.variables {
		parameters = append(parameters, v.Name()+" "+spell(v.Type()))
	}
	text := "(" + strings.Join(parameters, ", ") + ") interface{} { "
	for _, k := range c.constants {
		text += fmt.Sprintf("const %s = %s; ", k.Name(), spellConstant(k))
	}
	return text + "return "
}

// spellConstant writes a constant's exact value and its type, or nothing if it cannot. A spelling has no
// room for a decimal point.
func spellConstant(k *types.Const) string {
	basic, _ := k.Type().Underlying().(*types.Basic)
	value := k.Val().ExactString()
	switch {
	case basic == nil, basic.Info()&types.IsComplex != 0, basic.Info()&types.IsNumeric != 0 && strings.Contains(value, "."):
		return ""
	case basic.Info()&types.IsFloat != 0:
		value = "1e0 * " + value
	case basic.Kind() == types.UntypedRune:
		value = `'\x00' + ` + value
	case basic.Info()&types.IsInteger != 0:
		value = constant.ToInt(k.Val()).ExactString()
	}
	if basic.Info()&types.IsUntyped != 0 {
		return "(" + value + ")"
	}
	return spell(k.Type()) + "(" + value + ")"
}

// closureOf returns nil if the literal cannot be written outside the function around it.
func (p *plan) closureOf(literal *ast.FuncLit) *closure {
	used := map[string]types.Object{}
	isKept := slices.ContainsFunc(p.state.Decls, func(d *cells.Decl) bool { return isLiteral(d) && within(p.nodes[d], literal.Pos()) })
	for name := range identifiers(literal) {
		switch object := p.info.Uses[name]; {
		case object == nil || object.Pkg() != p.pkg || object.Parent() == nil || p.globals[object] != "":
		case p.isGlobal(object):
			// Later, the name will mean something else. A literal that is kept already must keep its name.
			if p.declared[name.Name] != nil && !p.yields(name.Name) && !isKept {
				used[name.Name] = object
			}
		case object.Pos().IsValid() && !within(literal, object.Pos()):
			used[name.Name] = object
		}
	}
	c := &closure{FuncLit: literal}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		v, isVariable := used[name].(*types.Var)
		k, isConstant := used[name].(*types.Const)
		switch {
		case !p.canName(used[name].Type()):
			return nil
		case isVariable:
			c.variables = append(c.variables, v)
		case isConstant && spellConstant(k) != "":
			c.constants = append(c.constants, k)
		default:
			return nil
		}
	}
	return c
}

// canName reports whether a type can be written at package level.
func (d *draft) canName(t types.Type) bool {
	var parts []types.Type
	visible := func(member types.Object) bool {
		parts = append(parts, member.Type())
		return member.Exported() || member.Pkg() == d.pkg
	}
	ok := writable(spell(t))
	switch t := t.(type) {
	case *types.TypeParam:
		return false
	case *types.Basic:
		return t.Kind() != types.Invalid
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		ok = ok && (t.Obj().Pkg() != d.pkg || d.isGlobal(t.Obj()))
		parts = slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		parts = []types.Type{t.Key(), t.Elem()}
	case interface{ Elem() types.Type }:
		parts = []types.Type{t.Elem()}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			parts = append(parts, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			ok = visible(field) && ok
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			ok = visible(method) && ok
		}
		parts = slices.AppendSeq(parts, t.EmbeddedTypes())
	}
	return ok && !slices.ContainsFunc(parts, func(part types.Type) bool { return !d.canName(part) })
}

// moveLiterals names the function literals under a node, but for those that are only called.
// outer is the innermost one around the node that has been named, or nil.
func (p *plan) moveLiterals(root ast.Node, outer *closure, imports importSet) {
	called := map[ast.Node]bool{}
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			called[node.Fun] = true
		case *ast.AssignStmt:
			if name, ok := node.Lhs[0].(*ast.Ident); ok && len(node.Lhs) == 1 && p.isOnlyCalled(root, name, node.Rhs[0]) {
				called[node.Rhs[0]] = true
			}
		case *ast.Ident:
			if with := outer.reference(p.info.Uses[node], imports); with != "" {
				p.rename(node, with)
				p.edits = slices.Insert(p.edits[:len(p.edits)-1], 0, p.edits[len(p.edits)-1]) // It wins over another name for the variable.
			}
		case *ast.FuncLit:
			if called[node] || (outer != nil && node == outer.FuncLit) {
				break
			}
			if c := p.closureOf(node); c != nil {
				p.edits = append(p.edits, edit{offset(node.Pos()), offset(node.End()), p.name(c, outer, imports)})
				p.moveLiterals(node, c, imports)
				return false
			}
		}
		return true
	})
}

// isOnlyCalled reports whether a name declares a local function that no value can hold. Left as it is, it can be inlined.
func (p *plan) isOnlyCalled(root ast.Node, name *ast.Ident, value ast.Expr) bool {
	v := p.info.Defs[name]
	_, only := value.(*ast.FuncLit)
	if !only || v == nil || p.globals[v] != "" {
		return false
	}
	ast.PreorderStack(root, nil, func(node ast.Node, stack []ast.Node) bool {
		if use, ok := node.(*ast.Ident); ok && p.info.Uses[use] == v {
			call, _ := stack[len(stack)-1].(*ast.CallExpr)
			only = only && call != nil && call.Fun == use && !slices.ContainsFunc(stack, func(around ast.Node) bool {
				_, isLiteral := around.(*ast.FuncLit)
				return isLiteral && !within(around, name.Pos())
			})
		}
		return only
	})
	return only
}

// reference returns how a closure's method reaches an object, or nothing if it has not captured it.
func (c *closure) reference(object types.Object, imports importSet) string {
	if v, ok := object.(*types.Var); ok && c != nil && slices.Contains(c.variables, v) {
		return "(*" + receiverName + "." + v.Name() + ")"
	}
	if k, ok := object.(*types.Const); ok && c != nil && slices.Contains(c.constants, k) {
		return imports.code(spellConstant(k))
	}
	return ""
}

// name adds a closure to the program, and returns the expression that takes its place.
func (p *plan) name(c, outer *closure, imports importSet) string {
	name := literalPrefix + cells.Digest(c.opening()+string(p.content[offset(c.Pos()):offset(c.End())]))
	if p.literals[name] == nil {
		p.literals[name] = c
	}
	if len(c.variables) == 0 {
		return name
	}
	var pointers []string
	for _, v := range c.variables {
		pointers = append(pointers, "&"+cmp.Or(outer.reference(v, imports), p.renamed[v], v.Name()))
	}
	return fmt.Sprintf("(%s{%s}).call_", name, strings.Join(pointers, ", "))
}

func (p *plan) writeLiterals(out *text, imports importSet) {
	for _, name := range slices.Sorted(maps.Keys(p.literals)) {
		c, heading := p.literals[name], "func "+name
		if len(c.variables) > 0 {
			var fields []string
			for _, v := range c.variables {
				fields = append(fields, v.Name()+" *"+imports.code(spell(v.Type())))
			}
			out.printf("type %s struct{ %s }\n", name, strings.Join(fields, "; "))
			heading = fmt.Sprintf("func (%s %s) call_", receiverName, name)
		}
		start := offset(c.Pos()) + len("func")
		out.add(heading, p.origin(start), true)
		out.copyEdited(&p.text, start, offset(c.Body.Rbrace), p.edits)
		out.printf("}\n")
	}
}

// keepLiteral returns the declaration for a function literal that a variable holds, and adds it to a state.
func (p *plan) keepLiteral(next *State, name string) *cells.Decl {
	if d := next.decl(name + sourceSuffix); d != nil {
		return d
	}
	c := p.literals[name]
	start, opening := p.placeOf(c.Pos()), c.opening()
	uses := slices.DeleteFunc(cells.FreeNames(c.FuncLit), func(name string) bool {
		return slices.ContainsFunc(c.variables, func(v *types.Var) bool { return v.Name() == name })
	})
	d := &cells.Decl{
		Piece: cells.Piece{Source: start.Source, Prefix: "func " + name + sourceSuffix + opening, Start: start.Offset, End: start.Offset + int(c.End()-c.Pos()), Suffix: " }"},
		Kind:  token.FUNC, Names: []cells.Name{{Text: name + sourceSuffix}}, Uses: append(uses, notebookNames(opening)...), Digest: name,
	}
	next.Decls = append(next.Decls, d)
	return d
}

func (s *State) dropIdleLiterals() {
	var held []string
	for _, v := range s.Variables {
		held = append(held, v.Funcs...)
	}
	s.Decls = slices.DeleteFunc(s.Decls, func(d *cells.Decl) bool { return isLiteral(d) && !slices.Contains(held, keysOf(d)[0]) })
}
