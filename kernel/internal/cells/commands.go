package cells

import (
	"errors"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

// A Command is a line that starts with % or !, joined with those that a backslash continues it on.
type Command struct {
	Line       int    // from 1
	Text       string // with its % or !
	start, end int
}

var word = regexp.MustCompile(`(?:"(?:[^"\\]|\\.)*"|\S)+`)
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// Words splits a % command at the spaces outside double quotes. The first word is its name.
func (c Command) Words() []string {
	words := word.FindAllString(c.Text, -1)
	for i := range words {
		words[i] = quoted.ReplaceAllStringFunc(words[i], func(text string) string {
			if plain, err := strconv.Unquote(text); err == nil {
				return plain
			}
			return text[1 : len(text)-1]
		})
	}
	return words
}

// commentPrefix lets an editor take a command for Go.
const commentPrefix = "//gonb:"

var foreign = regexp.MustCompile(`^(` + commentPrefix + `)?%%(writefile|script|bash|sh|gx)\b`)

// IsForeign reports whether a cell is not Go at all, but a script or a file.
func IsForeign(text string) bool { return foreign.MatchString(text) }

// Commands returns a cell's commands, and its text with spaces in their place.
func Commands(text string) (commands []Command, code string) {
	blanked := []byte(text)
	start, number, continued := 0, 0, false
	for line := range strings.Lines(text) {
		number++
		end := start + len(strings.TrimRight(line, "\n"))
		content := strings.TrimRight(strings.TrimPrefix(line, commentPrefix), "\r\n")
		if !continued && len(content) > 1 && strings.Contains("%!", content[:1]) && !isGo(string(blanked[:start]), content) {
			commands, continued = append(commands, Command{Line: number, start: start}), true
		}
		if continued {
			last := &commands[len(commands)-1]
			if content, continued = strings.CutSuffix(content, `\`); continued {
				content += " "
			}
			last.Text, last.end = last.Text+content, end
			copy(blanked[start:], strings.Repeat(" ", end-start))
		}
		start += len(line)
	}
	return commands, string(blanked)
}

// isGo reports whether a line that starts with % or ! carries on the code before it.
func isGo(before, line string) bool {
	all, unfinished := lexUnfinished(before)
	if unfinished || line[0] != '!' || len(all) == 0 {
		return unfinished
	}
	switch all[len(all)-1].kind {
	case token.SEMICOLON:
		return false
	case token.LBRACE, token.COLON: // An element may follow, or a statement. No statement starts with !.
		own, _ := lexUnfinished(line)
		last := own[len(own)-1]
		return last.kind != token.SEMICOLON || (len(own) > 1 && own[len(own)-2].kind == token.RBRACE && depth(own) < 0)
	}
	return true
}

// lexUnfinished also reports whether the code ends within a raw string or a comment.
func lexUnfinished(code string) (all []lexeme, unfinished bool) {
	all = lex(code, func(_ int, message string) {
		unfinished = unfinished || message == "raw string literal not terminated" || message == "comment not terminated"
	})
	return all, unfinished
}

// depth counts the brackets that are left open.
func depth(all []lexeme) (open int) {
	for _, l := range all {
		if l.opens() {
			open++
		} else if l.closes() {
			open--
		}
	}
	return open
}

// Completeness says whether a console should run a text: "complete", "invalid", or "incomplete" with the next
// line's indent. A script, or a body after %%, goes on until an empty line.
func Completeness(text string) (status, indent string) {
	ended := strings.Contains(text, "\n") && strings.TrimSpace(text[strings.LastIndexByte(text, '\n'):]) == ""
	if IsForeign(text) {
		return map[bool]string{true: "complete", false: "incomplete"}[ended], ""
	}
	_, code := Commands(text)
	all, unfinished := lexUnfinished(code)
	c, err := Parse("", text)
	problem, _ := errors.AsType[*Problem](err)
	switch {
	case unfinished, strings.HasSuffix(text, `\`):
		return "incomplete", ""
	case err == nil && c.Main != nil && c.Main.Prefix == "" && !c.OwnMain && !ended:
		return "incomplete", ""
	case err == nil:
		return "complete", ""
	case problem != nil && depth(all) > 0 && strings.HasSuffix(problem.Text, "is never closed"):
		return "incomplete", strings.Repeat("    ", depth(all))
	case problem != nil && strings.HasSuffix(problem.Text, "found the end") && all[len(all)-1].kind != token.SEMICOLON:
		return "incomplete", "    "
	}
	return "invalid", ""
}
