package cells

import (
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
		if !continued && len(content) > 1 && strings.Contains("%!", content[:1]) && !insideText(string(blanked[:start])) {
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

// insideText reports whether code ends within a raw string or a comment.
func insideText(code string) (inside bool) {
	lex(code, func(_ int, message string) {
		inside = inside || message == "raw string literal not terminated" || message == "comment not terminated"
	})
	return inside
}
