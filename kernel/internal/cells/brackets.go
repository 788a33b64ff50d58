package cells

import (
	"fmt"
	"go/token"
	"strings"
)

var closers = map[token.Token]token.Token{token.LPAREN: token.RPAREN, token.LBRACK: token.RBRACK, token.LBRACE: token.RBRACE}

func (l lexeme) opens() bool { return closers[l.kind] != 0 }

func (l lexeme) closes() bool {
	return l.kind == token.RPAREN || l.kind == token.RBRACK || l.kind == token.RBRACE
}

// checkBrackets points at a bracket that is never closed, where a parser would point at the end.
// Any of those around the gap may be left over, so the first whose partner is indented less is blamed.
func checkBrackets(source *Source, all []lexeme) error {
	var open, suspects []lexeme
	unclosed := func(l lexeme) error {
		return &Problem{Place: Place{source, l.at}, Text: fmt.Sprintf("this %s is never closed", l.kind)}
	}
	for _, l := range all {
		switch {
		case l.opens():
			open = append(open, l)
		case !l.closes():
		case len(open) == 0:
			return &Problem{Place: Place{source, l.at}, Text: fmt.Sprintf("this %s closes nothing", l.kind)}
		case closers[open[len(open)-1].kind] != l.kind:
			return unclosed(append(suspects, open[len(open)-1])[0])
		default:
			if opener := open[len(open)-1]; indent(source.Code, l.at) < indent(source.Code, opener.at) && l.kind == token.RBRACE {
				suspects = append(suspects, opener)
			}
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		return unclosed(append(suspects, open[len(open)-1])[0])
	}
	return nil
}

func indent(code string, at int) int {
	line := code[strings.LastIndexByte(code[:at], '\n')+1 : at]
	return len(line) - len(strings.TrimLeft(line, " \t"))
}

// Endings returns texts that may turn the beginning of a cell into a whole one, likeliest first.
func Endings(beginning string) (endings []string) {
	_, code := Commands(beginning)
	var needed []string
	for _, l := range lex(code, ignore) {
		if l.opens() {
			needed = append([]string{closers[l.kind].String()}, needed...)
		} else if l.closes() && len(needed) > 0 {
			needed = needed[1:]
		}
	}
	for _, filler := range []string{"", " {}", ":", ";; {}", "; {}", "()", `"`} {
		for i := range len(needed) + 1 {
			endings = append(endings, strings.Join(needed[:i], "")+filler+strings.Join(needed[i:], ""))
		}
	}
	return endings
}

// split cuts a cell into its top-level declarations and statements.
func split(all []lexeme) (items [][]lexeme) {
	start, depth, hasHeader := 0, 0, false
	for i, l := range all {
		switch {
		case l.opens():
			depth++
		case l.closes():
			depth--
		case depth > 0:
		case l.kind == token.IF || l.kind == token.FOR || l.kind == token.SWITCH:
			hasHeader = true // Its semicolons end nothing.
		case l.kind == token.SEMICOLON && (l.text == "\n" || !hasHeader):
			if i > start {
				items = append(items, all[start:i+1])
			}
			start, hasHeader = i+1, false
		}
	}
	if start < len(all) {
		items = append(items, all[start:])
	}
	return items
}

// isDeclaration tells a function or a method from a literal that starts a statement.
func isDeclaration(item []lexeme) bool {
	switch item[0].kind {
	case token.IMPORT, token.CONST, token.VAR, token.TYPE:
		return true
	case token.FUNC:
		depth := 0
		for i, l := range item[1:] {
			if l.opens() {
				depth++
			} else if l.closes() {
				depth--
			}
			if rest := item[i+2:]; depth == 0 {
				return i == 0 || (len(rest) > 1 && rest[0].kind == token.IDENT && rest[1].kind == token.LPAREN)
			}
		}
	}
	return false
}
