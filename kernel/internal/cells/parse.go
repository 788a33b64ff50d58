package cells

import (
	"cmp"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// Parse reads a cell. Its error is a *Problem.
func Parse(label, text string) (*Cell, error) {
	commands, code := Commands(text)
	c := &Cell{Source: &Source{label, code}, Commands: commands}
	var err error
	all := lex(code, func(offset int, message string) {
		err = cmp.Or(err, error(&Problem{Place: Place{c.Source, offset}, Text: message}))
	})
	if err != nil {
		return nil, err
	}
	top := len(code)
	for _, command := range commands {
		switch words := command.Words(); {
		case c.Main != nil:
		case words[0] == "%%" || words[0] == "%main":
			top, c.Main = command.start, &Piece{Source: c.Source, Start: command.end, End: len(code)}
		case words[0] == "%exec" && len(words) > 1:
			c.Main = &Piece{Source: c.Source, Prefix: words[1] + "()", Start: command.start, End: command.start}
		}
	}
	above := slices.DeleteFunc(slices.Clone(all), func(l lexeme) bool { return l.at > top })
	if err := cmp.Or(checkBrackets(c.Source, above), checkBrackets(c.Source, all[len(above):])); err != nil {
		return nil, err
	}
	if err := c.readItems(split(above), top); err != nil {
		return nil, err
	}
	if c.Main == nil {
		return c, nil
	}
	for _, s := range c.Statements {
		if !s.IsVar {
			return nil, &Problem{Place{c.Source, s.Start}, "this statement is outside main",
				"Move it below the %%. Or remove the %%, and the cell's variables will live on."}
		}
	}
	c.Statements = nil
	if err := c.readStatements(c.Main.Start, c.Main.End); err != nil {
		return nil, err
	}
	for _, s := range c.Statements {
		c.inMain = append(c.inMain, s.Declares...)
	}
	c.Statements = nil
	return c, nil
}

const (
	fileOpening = "package main;"
	bodyOpening = fileOpening + "func _() {"
)

func (c *Cell) readItems(items [][]lexeme, top int) error {
	start := 0 // Each item takes the comments before it.
	for _, item := range items {
		last, end := item[len(item)-1], top
		if last.kind == token.SEMICOLON {
			end = min(last.at, top)
		}
		var err error
		switch {
		case item[0].kind == token.PACKAGE:
		case isDeclaration(item):
			err = c.readDeclaration(start, end)
		default:
			err = c.readStatements(item[0].at, end)
		}
		if err != nil {
			return err
		}
		start = min(end+1, top)
	}
	return nil
}

// parse reads a stretch of the cell, and returns with it the way from its positions to offsets.
func (c *Cell) parse(opening string, start, end int, closing string) (*ast.File, func(token.Pos) int, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", opening+c.Code[start:end]+closing, 0)
	offset := func(at token.Pos) int { return min(max(int(at)-1-len(opening)+start, start), end) }
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		at, message := offset(token.Pos(list[0].Pos.Offset+1)), list[0].Msg
		if at == end {
			at = len(strings.TrimRight(c.Code[:end], " \t\r\n"))
			message = strings.NewReplacer("'}'", "the end", "'EOF'", "the end").Replace(message)
		}
		return nil, nil, &Problem{Place: Place{c.Source, at}, Text: "syntax error: " + message}
	}
	return file, offset, err
}

func (c *Cell) readStatements(start, end int) error {
	file, offset, err := c.parse(bodyOpening, start, end, "\n}")
	if err != nil {
		return err
	}
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		s := Statement{Piece: Piece{Source: c.Source, Start: offset(statement.Pos()), End: offset(statement.End())}}
		if assign, ok := statement.(*ast.AssignStmt); ok && assign.Tok == token.DEFINE {
			for _, target := range assign.Lhs {
				if name, ok := target.(*ast.Ident); ok && name.Name != "_" {
					s.Declares = append(s.Declares, name.Name)
				}
			}
		}
		c.Statements = append(c.Statements, s)
	}
	return nil
}

func (c *Cell) readDeclaration(start, end int) error {
	file, offset, err := c.parse(fileOpening, start, end, "")
	if err != nil {
		return err
	}
	add := func(kind token.Token, piece Piece, node ast.Node, names ...*ast.Ident) *Decl {
		d := &Decl{Piece: piece, Kind: kind, Uses: FreeNames(node), Digest: Digest(c.Code[piece.Start:piece.End])}
		for _, name := range names {
			if name.Name != "_" {
				d.Names = append(d.Names, Name{name.Name, offset(name.Pos())})
			}
		}
		c.Decls = append(c.Decls, d)
		return d
	}
	whole := Piece{Source: c.Source, Start: start, End: end}
	if f, ok := file.Decls[0].(*ast.FuncDecl); ok {
		if f.Recv == nil && f.Name.Name == "main" && f.Body != nil {
			c.Main, c.OwnMain = &Piece{Source: c.Source, Start: offset(f.Body.Lbrace) + 1, End: offset(f.Body.Rbrace)}, true
		} else if d := add(token.FUNC, whole, f, f.Name); f.Recv.NumFields() > 0 && len(d.Names) > 0 {
			d.Names[0].Text = receiverName(f.Recv.List[0].Type) + "." + f.Name.Name
		}
		return nil
	}
	group := file.Decls[0].(*ast.GenDecl)
	var constants []*ast.Ident
	for _, spec := range group.Specs {
		piece := whole
		if group.Lparen.IsValid() {
			piece = Piece{Source: c.Source, Prefix: group.Tok.String() + " ", Start: offset(spec.Pos()), End: offset(spec.End())}
		}
		switch spec := spec.(type) {
		case *ast.ImportSpec:
			i := Import{Place: Place{c.Source, offset(spec.Pos())}}
			if i.Path, _ = strconv.Unquote(spec.Path.Value); spec.Name != nil {
				i.Name = spec.Name.Name
			}
			c.Imports = append(c.Imports, i)
		case *ast.TypeSpec:
			add(token.TYPE, piece, spec, spec.Name)
		case *ast.ValueSpec:
			if group.Tok == token.CONST {
				constants = append(constants, spec.Names...)
				continue
			}
			s := Statement{Piece: piece, IsVar: true}
			for _, name := range add(token.VAR, piece, spec, spec.Names...).Names {
				s.Declares = append(s.Declares, name.Text)
			}
			c.Statements = append(c.Statements, s)
		}
	}
	if constants != nil { // They stay together, since each one's value may depend on its place.
		add(token.CONST, whole, group, constants...)
	}
	return nil
}

func receiverName(receiver ast.Expr) string {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

// FreeNames lists the identifiers in a node that may be declared outside it.
func FreeNames(root ast.Node) (names []string) {
	members := map[*ast.Ident]bool{}
	for node := range ast.Preorder(root) {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			members[node.Sel] = true
		case *ast.FuncDecl:
			members[node.Name] = true
		case *ast.Ident:
			object := node.Obj //nolint:staticcheck // Scopes suffice, and there are no types yet.
			if !members[node] && (object == nil || object.Pos() < root.Pos() || object.Pos() >= root.End()) {
				names = append(names, node.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
