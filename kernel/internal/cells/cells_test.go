package cells

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func outline(c *Cell) string {
	var parts []string
	for _, command := range c.Commands {
		parts = append(parts, fmt.Sprintf("%q", command.Words()))
	}
	for _, d := range c.Decls {
		var names []string
		for _, name := range d.Names {
			names = append(names, name.Text)
		}
		parts = append(parts, fmt.Sprint(d.Kind, names))
	}
	for _, s := range c.Statements {
		parts = append(parts, fmt.Sprint("statement", s.Declares))
	}
	if c.Main != nil {
		parts = append(parts, "main:"+strings.TrimSpace(c.Main.Prefix+c.Code[c.Main.Start:c.Main.End]))
	}
	return strings.Join(parts, " ")
}

var examples = map[string]string{
	"a, _ := f(); b := 2 // two\nb":                        "statement[a] statement[b] statement[]",
	"for i := 0; i < 2; i++ {}; x := []int{1}":             "statement[] statement[x]",
	"func (p *P[T]) M() {}\nfunc(x int) P { return 0 }(1)": "func [P.M] statement[]",
	"func() (int, error) { return 0, nil }()":              "statement[]",
	"var (\n\ta = 1\n\tb, c = f()\n)":                      "var [a] var [b c] statement[a] statement[b c]",
	"const ( _ = iota; One; _; Three )":                    "const [One Three]",
	"package main\nfunc main() { go f() }":                 "main:go f()",
	"var a int\r\n%% -n \"x y\"\r\na++\r\n":                `["%%" "-n" "x y"] var [a] main:a++`,
	"func f() {}\n//gonb:%exec f":                          `["%exec" "f"] func [f] main:f()`,
	"a := []bool{\n!p,\n!q}\nb := p &&\n!q\nf(\n!p)\n!ls":  `["!ls"] statement[a] statement[b] statement[]`,
	"m := map[int]bool{1:\n!p,\n}\nif p {\n!echo ${A}\n}":  `["!echo" "${A}"] statement[m] statement[]`,
	"!echo a \\\n  b\ns := `\n%d\n!not`":                   `["!echo" "a" "b"] statement[s]`,
}

func TestParse(t *testing.T) {
	for text, want := range examples {
		if c, err := Parse("cell", text); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := outline(c); got != want {
			t.Errorf("%q is %s, not %s", text, got, want)
		}
	}
}

func TestSyntaxErrorsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"%%\nif x {\n\tf()":            "line 2: this { is never closed",
		"func f() {\n\tif x {\n}\ng()": "line 2: this { is never closed",
		"f(1,\ng(2)":                   "line 1: this ( is never closed",
		"f()\n}":                       "line 2: this } closes nothing",
		"x := 1\ny := \"a":             "line 2: string literal not terminated",
		"x := 1\ny :=\n":               "line 2: syntax error: expected operand, found the end",
		"f()\n%%\ng()":                 "line 1: this statement is outside main",
	} {
		if _, err := Parse("cell", text); err == nil || !strings.HasPrefix(err.Error(), "cell, "+want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAConsoleIsToldWhenToRun(t *testing.T) {
	for want, texts := range map[string][]string{
		"complete":   {"", "x := 1", "for {\n}", "%who", "!ls (", "%%\nf()\n", "%%bash\nls\n", "func main() {}"},
		"incomplete": {"for {", "f(1,\n2,", "x := 1 +", "s := `a", "/* a", "%%\nf()", "%%bash\nls", "!ls \\", "model."},
		"invalid":    {"f())", "x := \"a", "1 2", "f(]"},
	} {
		for _, text := range texts {
			if got, _ := Completeness(text); got != want {
				t.Errorf("%q is %s, not %s", text, got, want)
			}
		}
	}
}

func TestDigestIgnoresOnlyCommentsAndLayout(t *testing.T) {
	one := Digest("type T struct{ a, b int }")
	if one != Digest("// T.\ntype T struct {\n\ta, b int // Two.\n}\n") || one == Digest("type T struct{ b, a int }") {
		t.Error("the digest does not follow the tokens")
	}
}

// Whatever is typed, every piece lies within the cell, and every error has a place in it.
func FuzzParse(f *testing.F) {
	for text := range examples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Completeness(text)
		c, err := Parse("cell", text)
		if problem, ok := errors.AsType[*Problem](err); ok && strings.HasPrefix(problem.Error(), "cell, line ") {
			return
		}
		if err != nil || len(c.Code) != len(text) {
			t.Fatal(err)
		}
		outline(c)
	})
}
