package nb

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// hole stands for an argument's text while the format's own markup is read.
const hole = "\x00"

// formatMarkdown is fmt.Sprintf in which only the format is markup. Each argument is formatted
// first, and then protected as its place requires: in prose, in $maths$ or in `code`.
func formatMarkdown(format string, args ...any) string {
	format = strings.ReplaceAll(format, hole, "")
	var texts []string
	stand := make([]any, len(args))
	for i, arg := range args {
		stand[i] = &standIn{arg: arg, texts: &texts}
	}
	_ = fmt.Sprintf(format, stand...)
	for i, arg := range args {
		if !stand[i].(*standIn).formatted { // such as a width for %*d, or the subject of %T
			stand[i] = arg
		}
	}
	texts = nil
	template := fmt.Sprintf(format, stand...)

	var out strings.Builder
	for template != "" {
		marker, body, rest := cutSpan(template)
		template = rest
		n := min(strings.Count(body, hole), len(texts))
		filling := texts[:n]
		texts = texts[n:]
		switch {
		case marker == "":
			out.WriteString(fill(body, filling, escapeProse))
		case marker[0] == '$':
			out.WriteString(marker + fill(body, filling, mathsEscaper.Replace) + marker)
		default:
			out.WriteString(codeSpan(marker, body, filling))
		}
	}
	return out.String()
}

// A standIn keeps an argument's text aside, and leaves a hole.
type standIn struct {
	arg       any
	texts     *[]string
	formatted bool
}

func (s *standIn) Format(state fmt.State, verb rune) {
	*s.texts, s.formatted = append(*s.texts, fmt.Sprintf(fmt.FormatString(state, verb), s.arg)), true
	_, _ = state.Write([]byte(hole))
}

// cutSpan splits off the code or maths with which the template starts, or else the prose before any.
func cutSpan(template string) (marker, body, rest string) {
	for i := 0; i < len(template); i++ {
		if template[i] == '\\' && !strings.HasPrefix(template[i+1:], hole) {
			i++
		} else if template[i] == '`' || template[i] == '$' {
			marker = runAt(template, i)
			end := closing(template, i+len(marker), marker)
			if end >= 0 && i > 0 {
				return "", template[:i], template[i:]
			} else if end >= 0 {
				return marker, template[len(marker):end], template[end+len(marker):]
			}
			i += len(marker) - 1
		}
	}
	return "", template, ""
}

// runAt returns the run of one character that starts at i.
func runAt(text string, i int) string {
	return text[i : len(text)-len(strings.TrimLeft(text[i:], text[i:i+1]))]
}

// closing returns where the marker comes again, or −1. Only a block of code spans paragraphs.
func closing(template string, from int, marker string) int {
	for i := from; i < len(template); i++ {
		if strings.HasPrefix(template[i:], "\n\n") && len(marker) < len("```") {
			break
		} else if template[i] == marker[0] {
			run := runAt(template, i)
			if run == marker {
				return i
			}
			i += len(run) - 1
		}
	}
	return -1
}

func fill(body string, texts []string, escape func(string) string) string {
	var out strings.Builder
	for _, text := range texts {
		before, after, _ := strings.Cut(body, hole)
		out.WriteString(before + escape(text))
		body = after
	}
	return out.String() + body
}

// codeSpan leaves the texts as they are, unless one could end the span or a table's cell.
func codeSpan(marker, body string, texts []string) string {
	code := fill(body, texts, func(text string) string { return text })
	if len(marker) >= len("```") && strings.Contains(body, "\n") {
		for strings.Contains(code, marker) {
			marker += "`"
		}
	} else if slices.ContainsFunc(texts, func(text string) bool { return text == "" || strings.ContainsAny(text, "`|\r\n") }) {
		return "<code>" + escapeProse(code) + "</code>"
	}
	return marker + code + marker
}

var (
	proseEscaper = strings.NewReplacer(`\`, "&#92;", "`", "&#96;", "*", `\*`, "[", `\[`, "]", `\]`, "#", `\#`, "|", `\|`, "~", `\~`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "$", "<span>&#36;</span>", "\r\n", "<br>", "\n", "<br>", "\r", "<br>")
	mathsEscaper = strings.NewReplacer(`\`, `\backslash `, "_", `\_`, "#", `\#`, "%", `\%`, "&", `\&`, "{", `\{`, "}", `\}`, "[", "{[}", "]", "{]}",
		"<", `\lt `, ">", `\gt `, "|", `\vert `, "$", `\unicode{36}`, "`", `\unicode{96}`, "\n", " ", "\r", " ")
)

func escapeProse(text string) string {
	letters := []rune(proseEscaper.Replace(text))
	inWord := func(i int) bool {
		return i >= 0 && i < len(letters) && (unicode.IsLetter(letters[i]) || unicode.IsDigit(letters[i]))
	}
	digits := 0
	for digits < len(letters) && unicode.IsDigit(letters[digits]) {
		digits++
	}
	var out strings.Builder
	for i, letter := range letters {
		marksList := i == 0 && (letter == '-' || letter == '+') || i == digits && i > 0 && (letter == '.' || letter == ')')
		// An underscore inside a word is never emphasis.
		if letter == '_' && (!inWord(i-1) || !inWord(i+1)) || marksList && i+1 < len(letters) && letters[i+1] == ' ' {
			out.WriteByte('\\')
		}
		out.WriteRune(letter)
	}
	return out.String()
}
