package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

var majorVersion = regexp.MustCompile(`/v[0-9]+$`)

// withPrelude imports the packages of the prelude that source uses but has not imported, and
// moves no line. Source that does not parse is left for goimports to complain about.
func withPrelude(source []byte) []byte {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, "", source, 0)
	if err != nil {
		return source
	}
	qualifiers, usesBareExport := freeNames(file)
	edited := slices.Clone(source)
	for _, spec := range slices.Backward(file.Imports) {
		name := localName(spec)
		delete(qualifiers, name)
		if spec.Name != nil && name == "." && !usesBareExport {
			// GoNB remembers a dot import, and goimports keeps one even when it is idle, which
			// does not compile. Under a name that nothing uses, goimports drops it.
			at := positions.Position(spec.Name.Pos()).Offset
			edited = slices.Replace(edited, at, at+1, []byte("idleDotImport ")...)
		}
	}
	var added []byte
	for _, name := range slices.Sorted(maps.Keys(qualifiers)) {
		if importPath, ok := prelude.Packages[name]; ok {
			// GoNB takes the last part of a path for the package's name, so v2 needs spelling out.
			if path.Base(importPath) == name {
				name = ""
			}
			added = fmt.Appendf(added, "; import %s %q", name, importPath)
		}
	}
	return slices.Insert(edited, positions.Position(file.Name.End()).Offset, added...)
}

// freeNames returns the undeclared names that stand before a dot, and whether any undeclared name
// could come from a dot import.
func freeNames(file *ast.File) (qualifiers map[string]bool, usesBareExport bool) {
	free := map[*ast.Ident]bool{}
	for _, ident := range file.Unresolved { //nolint:staticcheck // Enough for one file; goimports does the same.
		free[ident] = true
		usesBareExport = usesBareExport || ident.IsExported()
	}
	qualifiers = map[string]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if ident, ok := selector.X.(*ast.Ident); ok && free[ident] {
				qualifiers[ident.Name] = true
			}
		}
		return true
	})
	return qualifiers, usesBareExport
}

func localName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	importPath, _ := strconv.Unquote(spec.Path.Value)
	return path.Base(majorVersion.ReplaceAllString(importPath, ""))
}

// foreignImports lists the imports that belong to neither the standard library, this module nor
// the prelude.
func foreignImports(source []byte) []string {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ImportsOnly)
	if err != nil {
		return nil
	}
	known := slices.Collect(maps.Values(prelude.Packages))
	var foreign []string
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value)
		host, _, _ := strings.Cut(importPath, "/")
		if strings.Contains(host, ".") && !strings.HasPrefix(importPath+"/", prelude.Module+"/") && !slices.Contains(known, importPath) {
			foreign = append(foreign, importPath)
		}
	}
	return foreign
}
