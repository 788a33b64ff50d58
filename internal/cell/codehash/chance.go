package codehash

import (
	"errors"
	"go/ast"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// ErrUnseeded marks a function that would give another result if it ran again.
var ErrUnseeded = errors.New("it draws random numbers with no seed")

// A chance gathers what in some code may give other numbers on every run.
type chance struct {
	global     string // a function of the global generator
	sourceless string // one of gonum's distributions with no source, which falls back on that generator
	draws      bool   // from some distribution
	now, seed  bool   // the clock is read; a time is turned into a number
}

func (c *chance) source() string {
	switch {
	case c.global != "":
		return c.global
	case c.sourceless != "" && c.draws:
		return c.sourceless + " with no Src"
	case c.now && c.seed:
		return "a seed from time.Now"
	}
	return ""
}

var globalDraw = regexp.MustCompile(`^(Int|Uint|Float|NormFloat|ExpFloat|Perm$|Shuffle$|N$|Read|Text$|Prime$)`)

func packageName(pkg string) string { return path.Base(majorVersion.ReplaceAllString(pkg, "")) }

func isDistribution(pkg string) bool {
	return strings.HasPrefix(pkg, "gonum.org/v1/gonum/stat/dist") || isSampler(pkg)
}

func isSampler(pkg string) bool { return strings.HasPrefix(pkg, "gonum.org/v1/gonum/stat/sample") }

// member notes the use of a package's member, or with no package, of a field or a method.
func (c *chance) member(pkg, name string) {
	switch {
	case packageName(pkg) == "rand" && globalDraw.MatchString(name), pkg == "hash/maphash" && name == "MakeSeed":
		c.global = packageName(pkg) + "." + name
	case pkg == "time":
		c.now = c.now || name == "Now"
	case pkg == "":
		c.seed = c.seed || strings.HasPrefix(name, "Unix") || name == "Nanosecond"
		c.draws = c.draws || strings.HasPrefix(name, "Rand") || name == "Take"
	case isDistribution(pkg) && name == "UnitNormal":
		c.sourceless = "distuv.UnitNormal"
	case isDistribution(pkg):
		c.draws = c.draws || isSampler(pkg) || strings.Contains(name, "Rand")
	}
}

// scan takes in the code under a node, less the parts in except.
func (c *chance) scan(file *sourceFile, root ast.Node, except []ast.Node) {
	isNil := func(e ast.Expr) bool { return spelling(e) == "nil" }
	ast.Inspect(root, func(node ast.Node) bool {
		var made ast.Node // the type or function that gives a distribution no source
		switch node := node.(type) {
		case *ast.SelectorExpr:
			c.member(file.member(node))
		case *ast.ValueSpec:
			if node.Type != nil && node.Values == nil {
				made = node.Type
			}
		case *ast.CallExpr:
			_, name := file.member(node.Fun)
			if takesSource := strings.HasPrefix(name, "New") || strings.Contains(name, "Rand") || name == "WithoutReplacement"; takesSource && len(node.Args) > 0 && isNil(node.Args[len(node.Args)-1]) {
				made = node.Fun
			}
		case *ast.CompositeLit:
			typ, literals := node.Type, []ast.Expr{node}
			switch list := typ.(type) { // Its elements may leave their type out.
			case *ast.ArrayType:
				typ, literals = list.Elt, node.Elts
			case *ast.MapType:
				typ, literals = list.Value, node.Elts
			}
			if slices.ContainsFunc(literals, lacksSource) {
				made = typ
			}
		}
		if pkg, name := file.member(made); isDistribution(pkg) && name != "Rander" && name != "RandLogProber" {
			c.sourceless = packageName(pkg) + "." + name
		}
		return !slices.Contains(except, node)
	})
}

func lacksSource(e ast.Expr) bool {
	if entry, ok := e.(*ast.KeyValueExpr); ok {
		e = entry.Value
	}
	literal, ok := e.(*ast.CompositeLit)
	if !ok {
		return false
	}
	for i, e := range literal.Elts {
		if field, keyed := e.(*ast.KeyValueExpr); keyed && spelling(field.Key) == "Src" {
			return spelling(field.Value) == "nil"
		} else if !keyed && i == len(literal.Elts)-1 {
			return spelling(e) == "nil"
		}
	}
	return true
}

// Nil implements store.Code. A distribution may have come as an argument, or in a variable.
func (d *digest) Nil(t reflect.Type) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.PkgPath() == "math/rand/v2" && d.chance.sourceless == "" {
		d.chance.sourceless = "a distribution"
	}
}

// Unseeded names a source of random numbers that differ from run to run, if the program uses one
// outside f. Data drawn from it would never be found in a cache.
func Unseeded(f any) (source string) {
	target := functionOf(reflect.ValueOf(f))
	p, _ := newLocator(target).userPackage("main")
	if p == nil {
		return ""
	}
	return p.unseeded(target)
}

func (p *program) unseeded(except function) string {
	var own []ast.Node
	if except.pkg == "main" {
		own, _ = p.roots(except)
	}
	var c chance
	for _, node := range p.reached(p.declarations["main"], func(use) {}) {
		c.scan(p.fileOf(node), node, own)
	}
	return c.source()
}
