package program

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strings"
)

var (
	// wakers run a function later, from no goroutine that can be seen until then.
	wakers = regexp.MustCompile(`^(AfterFunc|SetFinalizer|AddCleanup)$`)
	// familiar are the libraries that call the user's code in no such way: the standard one, and the prelude's.
	familiar = regexp.MustCompile(`^([^./]+(/|$)|github\.com/(manymodes|gomlx|janpfeifer)/|gonum\.org/|golang\.org/x/)`)
	channel  = regexp.MustCompile(`\bchan\b`)
)

// mayDeadlock reports whether the program waits on channels or locks, and only its own goroutines could end
// such a wait. A library's channel may belong to a timer or a signal.
func (p *plan) mayDeadlock() (waits bool) {
	for _, root := range p.neededNodes() {
		for node := range ast.Preorder(root) {
			switch node := node.(type) {
			case *ast.SelectStmt, *ast.SendStmt, *ast.ChanType:
				waits = true
			case *ast.UnaryExpr:
				waits = waits || node.Op == token.ARROW
			case *ast.Ident:
				object := p.info.Uses[node]
				if _, isPackage := object.(*types.PkgName); isPackage || object == nil || object.Pkg() == nil || object.Pkg() == p.pkg {
					continue
				}
				if wakers.MatchString(object.Name()) || !familiar.MatchString(object.Pkg().Path()) || channel.MatchString(spell(object.Type())) {
					return false
				}
				waits = waits || (object.Pkg().Path() == "sync" && (object.Name() == "Wait" || strings.HasSuffix(object.Name(), "Lock")))
			}
		}
	}
	return waits
}
