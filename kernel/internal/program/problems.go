package program

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/cells"
)

// Problems are the reasons why a cell does not compile.
type Problems []*cells.Problem

const mostProblems = 5

func (all Problems) Error() string {
	var parts []string
	for _, problem := range all[:min(len(all), mostProblems)] {
		parts = append(parts, problem.Error())
	}
	if len(all) > mostProblems {
		parts = append(parts, fmt.Sprintf("There are %d more errors.", len(all)-mostProblems))
	}
	return strings.Join(parts, "\n\n")
}

// problems lists the errors of the draft that the program would have too.
func (p *plan) problems() (all Problems) {
	for _, node := range p.neededNodes() {
		if problem, ok := errors.AsType[*cells.Problem](p.addUsed(importSet{}, node)); ok {
			return Problems{problem}
		}
	}
	for _, e := range p.errors {
		if !p.counts(e) || (len(all) > 0 && strings.Contains(e.Msg, "unknown type")) {
			continue
		}
		if !undefined.MatchString(e.Msg) || !slices.ContainsFunc(all, func(earlier *cells.Problem) bool { return earlier.Text == e.Msg }) {
			all = append(all, p.explain(p.placeOf(e.Pos), e.Msg))
		}
	}
	// One error leaves the uses of variables in its expression uncounted.
	if serious := slices.DeleteFunc(slices.Clone(all), func(e *cells.Problem) bool { return strings.Contains(e.Text, unused) }); len(serious) > 0 {
		all = serious
	}
	for _, d := range p.neededDecls() {
		if len(all) == 0 && (d.Kind == token.VAR || isInit(d)) && p.reachOf(d).fresh {
			all = append(all, &cells.Problem{Place: p.placeOf(p.nodes[d].Pos()),
				Text:   keysOf(d)[0] + " is package-level, and so would run before this cell has declared the variable that it uses",
				Advice: "Declare that variable in a cell of its own first, or " + strings.Replace(howToRemove(d), "Declare", "declare", 1)})
		}
	}
	return all
}

const unused = "declared and not used"

func (p *plan) counts(e types.Error) bool {
	if within(p.body, e.Pos) {
		last := p.lastExpression()
		isShown := last != nil && within(last, e.Pos) && strings.HasSuffix(e.Msg, "is not used") && !insideLiteral(last, e.Pos)
		return !isShown && (!strings.Contains(e.Msg, unused) || !p.plain || p.placeForUse(e.Pos) == token.NoPos)
	}
	for d := range p.needed.decls {
		if within(p.nodes[d], e.Pos) {
			// Only the compiler will see such a function beside the cell's new variables.
			return !slices.ContainsFunc(p.globalsIn(p.nodes[d]), func(name string) bool { return p.declared[name] != nil })
		}
	}
	return false
}

func insideLiteral(root ast.Node, at token.Pos) bool {
	for node := range ast.Preorder(root) {
		if literal, ok := node.(*ast.FuncLit); ok && within(literal.Body, at) {
			return true
		}
	}
	return false
}

var (
	undefined = regexp.MustCompile(`^undefined: ([\pL\pN_]+)`)
	alias     = regexp.MustCompile(`\b_([\pL\pN_]+?)_[0-9a-f]{4}\.`)
	renamed   = regexp.MustCompile(`([\pL\pN])_v[0-9]+_\b`)
)

// explain rids a message of generated names, and adds what the user can do.
func (p *plan) explain(at cells.Place, message string) *cells.Problem {
	message = renamed.ReplaceAllString(alias.ReplaceAllString(message, "$1."), "$1")
	problem := &cells.Problem{Place: at, Text: message}
	if at.Source == nil {
		problem.Text = p.cell.Label + ": " + message
		problem.Advice = "This is in the code that loads the variables. If their package has changed, declare them again."
	}
	if match := undefined.FindStringSubmatch(message); match != nil {
		if problem.Advice = p.state.Lost[match[1]]; problem.Advice == "" && p.Advice != nil {
			problem.Advice = p.Advice(match[1])
		}
	}
	if d := p.declAt(at); d != nil && d.Source != p.cell.Source {
		problem.Advice = strings.TrimSpace(problem.Advice + "\n" + howToRemove(d))
	}
	return problem
}

func (p *plan) declAt(at cells.Place) *cells.Decl {
	for _, d := range p.state.Decls {
		if d.Source == at.Source && d.Start <= at.Offset && at.Offset < d.End && !isLiteral(d) {
			return d
		}
	}
	return nil
}

func howToRemove(d *cells.Decl) string {
	return fmt.Sprintf("Declare %s again, or remove it with: %%rm %s", keysOf(d)[0], strings.Join(keysOf(d), " "))
}

var compilerLine = regexp.MustCompile(`^\S*main(?:_test)?\.go:(\d+):(?:(\d+):)? (.*)`)

// Explain turns what the compiler said into problems.
func (p *Program) Explain(output string) (all Problems) {
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		switch match := compilerLine.FindStringSubmatch(strings.Replace(line, p.File, "main.go", 1)); {
		case strings.HasPrefix(line, "#"):
		case match != nil:
			row, _ := strconv.Atoi(match[1])
			column, _ := strconv.Atoi(match[2])
			all = append(all, p.plan.explain(p.source.place(row, max(column, 1)), match[3]))
		case len(all) > 0:
			all[len(all)-1].Text += "\n" + line
		default:
			all = append(all, &cells.Problem{Text: p.plan.cell.Label + " could not be built: " + line})
		}
	}
	return all
}

// Locate returns the place in a cell of a line of the program, or the zero Place.
func (p *Program) Locate(file string, line int) cells.Place {
	if file != p.File {
		return cells.Place{}
	}
	return p.source.place(line, 1)
}

// InCells rewrites the program's own file and lines in a text, such as a stack trace, as cells'.
func (p *Program) InCells(text string) string {
	pattern := regexp.QuoteMeta(p.File)
	if p.plan.Test { // Package testing leaves out the folder.
		pattern += `|main_test\.go`
	} else if !strings.Contains(text, p.File) {
		return text
	}
	return regexp.MustCompile(`(`+pattern+`):\d+`).ReplaceAllStringFunc(text, func(match string) string {
		line, _ := strconv.Atoi(match[strings.LastIndexByte(match, ':')+1:])
		if at := p.Locate(p.File, line); at.Source != nil {
			return at.String()
		}
		return "the kernel"
	})
}

// StartUpAdvice says how to be rid of a declaration that fails whenever a program starts.
func (p *Program) StartUpAdvice(at cells.Place) string {
	if d := p.plan.declAt(at); d != nil && (d.Kind == token.VAR || isInit(d)) && !slices.Contains(p.plan.lone, d) {
		return "A package-level declaration runs at the start of every cell. " + howToRemove(d)
	}
	return ""
}
