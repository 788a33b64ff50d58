package main

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

// linksGoMLX matches the imports that double the time a cell takes to link.
var linksGoMLX = regexp.MustCompile(`^(github\.com/gomlx/|` + regexp.QuoteMeta(prelude.Module) + `/(compute|sfnn|dem)(/|$))`)

// buildCell compiles a cell. GoNB puts every function declared so far into each cell, so one that
// only plots would link GoMLX for a model that it never calls. Such functions are left out, but
// only once a whole build has shown that they compile.
func buildCell(goTool string, args []string) error {
	const checkedFile = ".checked"
	source, _ := os.ReadFile("main.go") // If it is missing, go says so below.
	declarations, pruned := prune(source)
	if checked, err := os.ReadFile(checkedFile); err == nil && pruned != nil && bytes.Equal(checked, declarations) {
		original, _ := filepath.Abs("main.go")
		overlay, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: ".pruned"}})
		if os.WriteFile(".pruned", pruned, 0o600) == nil && os.WriteFile(".overlay", overlay, 0o600) == nil &&
			exec.Command(goTool, slices.Insert(slices.Clone(args), 1, "-overlay=.overlay")...).Run() == nil {
			return nil
		}
	}
	build := exec.Command(goTool, args...)
	build.Stdout, build.Stderr = os.Stdout, os.Stderr
	if build.Run() != nil {
		os.Exit(1) // go has said why.
	}
	return os.WriteFile(checkedFile, declarations, 0o600)
}

// prune returns the text of all declarations but main, and the source without the functions that
// nothing calls, with every line in its place. That is nil unless it is rid of GoMLX.
func prune(source []byte) (declarations, pruned []byte) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", source, 0)
	if err != nil {
		return nil, nil
	}
	pruned = slices.Clone(source)
	span := func(text []byte, node ast.Node) []byte {
		return text[positions.Position(node.Pos()).Offset:positions.Position(node.End()).Offset]
	}
	for _, decl := range file.Decls {
		function, _ := decl.(*ast.FuncDecl)
		group, _ := decl.(*ast.GenDecl)
		if (function != nil && function.Name.Name != "main") || (group != nil && group.Tok != token.IMPORT) {
			declarations = append(append(declarations, span(source, decl)...), '\n')
		}
	}
	for _, function := range uncalled(file) {
		blank(span(pruned, function))
	}

	positions = token.NewFileSet()
	if file, err = parser.ParseFile(positions, "", pruned, 0); err != nil {
		return declarations, nil
	}
	qualifiers, usesBareExport := freeNames(file)
	gained := false
	for _, spec := range slices.Backward(file.Imports) {
		name := localName(spec)
		importPath, _ := strconv.Unquote(spec.Path.Value)
		used := qualifiers[name] || name == "_" || (name == "." && usesBareExport)
		switch heavy := linksGoMLX.MatchString(importPath); {
		case used && heavy:
			return declarations, nil
		case heavy:
			gained = true
			blank(span(pruned, spec))
		case !used: // It stays for what its init does.
			start, end := positions.Position(spec.Pos()).Offset, positions.Position(spec.Path.Pos()).Offset
			pruned = slices.Replace(pruned, start, end, '_', ' ')
		}
	}
	if !gained {
		return declarations, nil
	}
	return declarations, pruned
}

// uncalled returns the plain functions whose names are not reached from main, init or any other
// kind of declaration.
func uncalled(file *ast.File) map[string]*ast.FuncDecl {
	idle := map[string]*ast.FuncDecl{}
	var reached []ast.Decl
	for _, decl := range file.Decls {
		if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.Name != "main" && f.Name.Name != "init" {
			idle[f.Name.Name] = f
		} else {
			reached = append(reached, decl)
		}
	}
	for i := 0; i < len(reached); i++ {
		for node := range ast.Preorder(reached[i]) {
			if ident, ok := node.(*ast.Ident); ok && idle[ident.Name] != nil {
				reached = append(reached, idle[ident.Name])
				delete(idle, ident.Name)
			}
		}
	}
	return idle
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}
