package nb

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/manymodes/manymodes/internal/modelfile"
)

// Save writes the table as Markdown or LaTeX, by the path's extension, and makes its folder.
func (t *Table) Save(path string) error {
	var content string
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".md":
		content = t.Markdown()
	case ".tex":
		content = t.LaTeX()
	default:
		return fmt.Errorf("saving %s: the extension is %q: end the name in .md or .tex", path, extension)
	}
	if err := modelfile.WriteAtomic(path, []byte(content)); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

// Markdown returns the title, the table and its footnotes. All the text is escaped.
func (t *Table) Markdown() string {
	var out strings.Builder
	if title := strings.TrimSpace(t.title); title != "" {
		fmt.Fprintf(&out, "**%s**\n\n", escapeProse(title))
	}
	rows, numeric := t.columns()
	for i, row := range rows {
		for _, cell := range row {
			fmt.Fprintf(&out, "| %s ", escapeProse(cell))
		}
		if say(&out, "|"); i == 0 {
			say(&out, alignments(numeric, "| --- ", "| ---: ")+"|")
		}
	}
	for _, line := range t.footnotes() {
		say(&out, "\n"+escapeProse(line))
	}
	return out.String()
}

// LaTeX returns a tabular for the booktabs package, to be put in a table with a caption of your own. The
// title is a comment, and the footnotes stand under the tabular. All the text is escaped.
func (t *Table) LaTeX() string {
	var out strings.Builder
	if t.title != "" {
		say(&out, "% "+strings.Join(strings.Fields(t.title), " "))
	}
	rows, numeric := t.columns()
	fmt.Fprintf(&out, "\\begin{tabular}{%s}\n\\toprule\n", alignments(numeric, "l", "r"))
	for i, row := range rows {
		for j, cell := range row {
			if row[j] = escapeLaTeX(cell); numeric[j] && i > 0 {
				row[j] = strings.ReplaceAll(row[j], "-", "$-$")
			}
		}
		if say(&out, strings.Join(row, " & ")+` \\`); i == 0 {
			say(&out, `\midrule`)
		}
	}
	say(&out, "\\bottomrule\n\\end{tabular}")
	for _, line := range t.footnotes() {
		say(&out, `\par{\footnotesize `+escapeLaTeX(line)+`\par}`)
	}
	return out.String()
}

// columns returns rows of one length, and says which columns hold only numbers.
func (t *Table) columns() (rows [][]string, numeric []bool) {
	rows = withFloats(t.rows)
	width := max(len(slices.MaxFunc(rows, func(a, b []string) int { return len(a) - len(b) })), 1)
	numeric = slices.Repeat([]bool{true}, width)
	for i := range rows {
		rows[i] = append(rows[i], make([]string, width-len(rows[i]))...)
		for j, cell := range rows[i] {
			isWord := func(part string) bool {
				return !isNumber(part) && part != "±" && part != "–" && !strings.HasPrefix(part, "⚠")
			}
			numeric[j] = numeric[j] && (i == 0 || !slices.ContainsFunc(strings.Fields(cell), isWord))
		}
	}
	return rows, numeric
}

func alignments(numeric []bool, left, right string) (all string) {
	for _, is := range numeric {
		all += map[bool]string{false: left, true: right}[is]
	}
	return all
}

func escapeLaTeX(text string) string {
	return regexp.MustCompile(` ?⚠(\d+)`).ReplaceAllString(latexEscaper().Replace(text), `$$^{${1}}$$`)
}

// latexEscaper also spells out the symbols that pdfLaTeX refuses. After \\, a bare [ or * would be an option.
var latexEscaper = sync.OnceValue(func() *strings.Replacer {
	pairs := []string{`\`, `\textbackslash{}`, "~", `\textasciitilde{}`, "^", `\textasciicircum{}`, "<", `\textless{}`, ">", `\textgreater{}`,
		"|", `\textbar{}`, "[", "{[}", "*", "{*}", "--", "-{}-", "–", "--", "\n", " ", "\r", " ", "−", "$-$", "⁻", "$^-$"}
	for _, special := range "&%$#_{}" {
		pairs = append(pairs, string(special), `\`+string(special))
	}
	for _, symbol := range strings.Fields(`±pm ×times ≤leq ≥geq ≈approx ≠neq ∞infty √surd ✓surd ✗times αalpha βbeta γgamma δdelta εvarepsilon ζzeta
		ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega
		ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega`) {
		letters := []rune(symbol)
		pairs = append(pairs, string(letters[0]), `$\`+string(letters[1:])+"$")
	}
	for digit, raised := range []rune("⁰¹²³⁴⁵⁶⁷⁸⁹") {
		pairs = append(pairs, string('₀'+rune(digit)), fmt.Sprintf("$_%d$", digit), string(raised), fmt.Sprintf("$^%d$", digit))
	}
	return strings.NewReplacer(pairs...)
})
