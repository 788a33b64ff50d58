package main

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

const (
	module       = "github.com/manymodes/manymodes/"
	graphPackage = "github.com/gomlx/gomlx/pkg/core/graph"
)

// A builder is a top-level declaration of the library's that adds operations to a graph.
type builder struct {
	name, file  string
	first, last int // lines
}

// findBuilders also returns the packages whose tests can reach them.
func findBuilders() (builders []builder, tested []string, err error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax}, "./...")
	if err != nil {
		return nil, nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, nil, errors.New("the module does not compile")
	}
	for _, p := range loaded {
		before := len(builders)
		for _, file := range p.Syntax {
			for _, declaration := range file.Decls {
				if p.Name != "main" && addsOperations(p.TypesInfo, declaration) {
					from, to := p.Fset.Position(declaration.Pos()), p.Fset.Position(declaration.End())
					name := strings.TrimPrefix(p.PkgPath, module) + "." + nameOf(declaration, from.Line)
					builders = append(builders, builder{name, from.Filename, from.Line, to.Line})
				}
			}
		}
		if len(builders) > before {
			tested = append(tested, p.PkgPath+"/...")
		}
	}
	return builders, tested, nil
}

func nameOf(declaration ast.Decl, line int) string {
	f, ok := declaration.(*ast.FuncDecl)
	switch {
	case !ok:
		return fmt.Sprint("(the variable at line ", line, ")")
	case f.Recv != nil:
		return strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*") + "." + f.Name.Name
	}
	return f.Name.Name
}

// addsOperations looks for a call of one of GoMLX's functions that returns a node, other than an input or a
// scalar, which a graph makes only once. What is built only for its fingerprint never runs.
func addsOperations(info *types.Info, declaration ast.Decl) (found bool) {
	ast.Inspect(declaration, func(n ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		if !ok {
			return true
		}
		callee := typeutil.StaticCallee(info, call)
		if callee == nil || callee.Pkg() == nil {
			return true
		}
		found = found || (callee.Pkg().Path() == graphPackage && callee.Signature().Recv() == nil &&
			callee.Name() != "Parameter" && callee.Name() != "Scalar" && strings.Contains(info.TypeOf(call).String(), graphPackage+".Node"))
		return callee.FullName() != module+"internal/engine/device.Fingerprint"
	})
	return found
}
