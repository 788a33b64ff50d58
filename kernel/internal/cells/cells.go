// Package cells reads the text of a cell: its % and ! commands, its declarations and its statements.
package cells

import (
	"fmt"
	"go/scanner"
	"go/token"
	"hash/crc64"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Source is the Go code of a cell. Its commands are blanked, so all else keeps its place.
type Source struct {
	Label string // such as "cell [3]"
	Code  string
}

// A Place is a byte of a cell. Generated code has the zero Place.
type Place struct {
	*Source
	Offset int
}

// String names the cell and the line.
func (p Place) String() string {
	return fmt.Sprintf("%s, line %d", p.Label, 1+strings.Count(p.Code[:p.Offset], "\n"))
}

// Quote returns the line, indented, and if asked a second line that points at the byte.
func (p Place) Quote(point bool) string {
	start := strings.LastIndexByte(p.Code[:p.Offset], '\n') + 1
	before := strings.ReplaceAll(strings.TrimLeft(p.Code[start:p.Offset], " \t"), "\t", " ")
	after, _, _ := strings.Cut(p.Code[p.Offset:], "\n")
	quote := "    " + strings.TrimSpace(before+after)
	if point {
		quote += "\n    " + strings.Repeat(" ", utf8.RuneCountInString(before)) + "^"
	}
	return quote
}

// A Problem is an error at a place, with any advice.
type Problem struct {
	Place
	Text, Advice string
}

func (p *Problem) Error() string {
	if p.Source == nil {
		return strings.TrimSpace(p.Text + "\n" + p.Advice)
	}
	return strings.TrimSpace(fmt.Sprintf("%s: %s\n%s\n%s", p.Place, p.Text, p.Quote(true), p.Advice))
}

// A Piece is a stretch of a cell, and what must be put around it to make it stand alone.
type Piece struct {
	*Source
	Prefix     string
	Start, End int
	Suffix     string `json:",omitempty"`
}

// A Name is an identifier that a piece declares. A method's is Type.Method.
type Name struct {
	Text   string
	Offset int
}

// A Decl is one package-level declaration, or a group of constants.
type Decl struct {
	Piece
	Kind   token.Token // CONST, VAR, TYPE or FUNC
	Names  []Name
	Uses   []string // the names in it that it does not declare itself
	Digest string
}

// An Import is a package, and the name that the cell gives it, if any.
type Import struct {
	Place
	Name, Path string
}

// A Statement stands at the top level of a cell.
type Statement struct {
	Piece
	Declares []string
	IsVar    bool // it is a var declaration, which unlike := cannot reuse a name
}

// A Cell is all that a cell's text says.
type Cell struct {
	*Source
	Commands   []Command
	Imports    []Import
	Decls      []*Decl
	Statements []Statement // in order, including the var declarations that are also in Decls
	Main       *Piece      // the body of main, if the cell has %%, %exec or a func main
	OwnMain    bool        // Main is that of a func main, which parses its own flags
	inMain     []string
}

// HasStatements reports whether the cell has any statement that is not also a declaration.
func (c *Cell) HasStatements() bool {
	for _, s := range c.Statements {
		if !s.IsVar {
			return true
		}
	}
	return false
}

// Declares reports whether running the cell would give later cells the name.
func (c *Cell) Declares(name string) bool {
	for _, d := range c.Decls {
		for _, declared := range d.Names {
			if declared.Text == name {
				return true
			}
		}
	}
	for _, s := range c.Statements {
		for _, declared := range s.Declares {
			if declared == name {
				return true
			}
		}
	}
	return false
}

// DeclaresInMain reports whether the name is a variable at the top level of the cell's main.
func (c *Cell) DeclaresInMain(name string) bool { return slices.Contains(c.inMain, name) }

// A lexeme is a token and its offset.
type lexeme struct {
	at   int
	kind token.Token
	text string
}

func lex(code string, report func(offset int, message string)) (all []lexeme) {
	file := token.NewFileSet().AddFile("", -1, len(code))
	var s scanner.Scanner
	s.Init(file, []byte(code), func(at token.Position, message string) { report(at.Offset, message) }, 0)
	for at, kind, text := s.Scan(); kind != token.EOF; at, kind, text = s.Scan() {
		all = append(all, lexeme{file.Offset(at), kind, text})
	}
	return all
}

func ignore(int, string) {}

// Digest names code by its tokens, so that comments and layout do not count.
func Digest(code string) string {
	var text []byte
	all := lex(code, ignore)
	for i, l := range all {
		switch closes := i+1 == len(all) || all[i+1].kind == token.RBRACE || all[i+1].kind == token.RPAREN; {
		case l.kind != token.SEMICOLON && l.kind != token.COMMA:
			text = append(append(text, byte(l.kind)), l.text...)
		case !closes:
			text = append(text, byte(l.kind))
		}
	}
	return fmt.Sprintf("%016x", crc64.Checksum(text, crc64.MakeTable(crc64.ECMA)))
}
