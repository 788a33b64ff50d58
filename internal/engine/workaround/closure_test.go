package workaround_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/engine/workaround"
)

type newClosure = func(g *Graph, body func() []*Node) *Function

func stockClosure(g *Graph, body func() []*Node) *Function {
	return NewClosure(g, func(*Graph) []*Node { return body() })
}

// growTo10 is `for x < 10 { x = body(x) }`.
func growTo10(closure newClosure, start *Node, body func(x *Node) *Node) *Node {
	g := start.Graph()
	of := func(build func(x *Node) *Node) *Function {
		return closure(g, func() []*Node { return []*Node{build(Parameter(g, fmt.Sprint("x", len(g.Nodes())), start.Shape()))} })
	}
	return While(of(func(x *Node) *Node { return LessThan(x, Const(g, float32(10))) }), of(body), start)[0]
}

func TestStockClosuresStillFailWhereOursWork(t *testing.T) {
	ctx := devicetest.XLA(t)
	double := func(x *Node) *Node { return Add(x, x) }
	sum := func(x *Node) *Node { return ReduceAllSum(BroadcastToDims(x, 2)) }
	for name, build := range map[string]func(closure newClosure, one *Node) *Node{
		"reduce inside and outside": func(c newClosure, one *Node) *Node { return growTo10(c, sum(one), sum) },
		"nest": func(c newClosure, one *Node) *Node {
			return growTo10(c, one, func(x *Node) *Node { return growTo10(c, x, double) })
		},
		"use an outer node": func(c newClosure, one *Node) *Node {
			return growTo10(c, one, func(x *Node) *Node { return Mul(double(x), one) })
		},
	} {
		run := func(c newClosure) ([]array.Array, error) {
			return device.Eval(ctx, func(in []*Node) []*Node { return []*Node{build(c, in[0])} }, array.Full(1))
		}
		if out, err := run(workaround.Closure); err != nil || out[0].Values[0] != 16 {
			t.Errorf("our closures fail to %s: %v, %v", name, out, err)
		}
		if _, err := run(stockClosure); err == nil {
			t.Errorf("GoMLX's closures can now %s: delete that part of closure.go", name)
		}
	}
}

func TestStockWhileStillOmitsCapturedInputs(t *testing.T) {
	device.Must(device.Fingerprint(func(in []*Node) []*Node {
		end := growTo10(stockClosure, in[0], func(x *Node) *Node { return Add(x, in[1]) })
		if end.Type() != NodeTypeWhile || len(end.Inputs()) != 1 {
			t.Errorf("%s has the inputs %s: DependOnCaptured may no longer be needed", end, end.Inputs())
		}
		return []*Node{end}
	}, array.Full(1), array.Full(1)))
}

func TestStockDonationStillLetsNothingBeWrittenOver(t *testing.T) {
	ctx, emitted := devicetest.Record(t, "xla:cpu")
	negate := func(in []*Node) []*Node { return []*Node{Neg(in[0])} }
	d := device.From(ctx)
	MustNewExec(d.Backend, negate).MustExec(device.Must(DonateTensorBuffer(device.Put(array.Zeros(4))[0], d.Backend, 0)))
	if program := emitted()[0]; strings.Contains(program, "aliasing_output") || strings.Contains(program, "buffer_donor") {
		t.Error("GoMLX now tells XLA of a donation: delete donate.go")
	}
	device.Must(device.CompileUpdate(ctx, negate, 1).Call(array.Zeros(4)))
	if program := emitted()[0]; !strings.Contains(program, "tf.aliasing_output = 0") {
		t.Errorf("an update's input is not aliased:\n%s", program)
	}
}
