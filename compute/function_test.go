package compute_test

import (
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
)

func TestAGraphThatCannotBeCompiledIsAnErrorEachTime(t *testing.T) {
	var stranger *Node
	one := mat.NewDense(1, 1, nil)
	if _, err := compute.Eval(t.Context(), func(in []*Node) []*Node { stranger = Neg(in[0]); return in }, one); err != nil {
		t.Fatal(err)
	}
	for want, results := range map[string][]*Node{"result 0 of the graph is nil": {nil}, "output": {}, "graph": {stranger}} {
		f := compute.Compile(func([]*Node) []*Node { return results })
		for range 2 {
			if _, err := f.Call(t.Context(), one); err == nil || !strings.Contains(strings.ToLower(err.Error()), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		f.Close()
	}
}
