package device_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func readPastTheInputs(in []*Node) []*Node { return []*Node{in[5]} }

func TestMistakesInAGraphSayWhereTheyAre(t *testing.T) {
	ctx := devicetest.Go(t)
	for name, try := range map[string]func(device.Func) error{
		"Eval":        func(f device.Func) error { _, err := device.Eval(ctx, f, array.Zeros(2)); return err },
		"Fingerprint": func(f device.Func) error { _, err := device.Fingerprint(f, array.Zeros(2)); return err },
	} {
		err := try(readPastTheInputs)
		if _, ok := errors.AsType[runtime.Error](err); !ok || !strings.Contains(err.Error(), "readPastTheInputs") {
			t.Errorf("%s lost the stack: %v", name, err)
		}
		err = try(func(in []*Node) []*Node { return []*Node{Reshape(in[0], 3)} })
		if err == nil || !strings.Contains(err.Error(), "(at device_test.go:") || strings.Contains(err.Error(), "panicked") {
			t.Errorf("%s does not name the line: %v", name, err)
		}
		if err := try(func([]*Node) []*Node { panic("text") }); err == nil || !strings.HasPrefix(err.Error(), "text") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestUpdatesGiveTheSameResultInPlace(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		// Fibonacci's rule, in which an output is another input, unchanged.
		p := device.CompileUpdate(ctx, func(in []*Node) []*Node { return []*Node{in[1], Add(in[0], Mul(in[1], in[2]))} }, 2)
		state, one := device.Put(array.Zeros(100), array.Full(1, 100)), device.Put(array.Full(1))
		for range 10 {
			next := device.Must(p.Run(append(state[:2:2], one...)...))
			device.Free(state...)
			state = next
			device.Must(device.Get(state[0]))
		}
		if got := device.Must(device.Get(state...)); got[0].Values[99] != 55 || got[1].Values[0] != 89 {
			t.Errorf("got %v and %v", got[0].Values[99], got[1].Values[0])
		}
	})
}

func TestXLAWritesAnUpdateOverItsInput(t *testing.T) {
	ctx := devicetest.XLA(t)
	d := device.From(ctx)
	if d.Kind != "xla:cpu" {
		t.Skip("only a CPU's buffers have addresses to compare")
	}
	address := func(t device.Tensor) *float32 {
		return &device.Must(d.BufferData(device.Must(t.Buffer(d.Backend, 0)))).([]float32)[0]
	}
	p := device.CompileUpdate(ctx, func(in []*Node) []*Node { return []*Node{OnePlus(in[0])} }, 1)
	first := device.Must(p.Run(device.Put(array.Zeros(1000))...))
	if before := address(first[0]); address(device.Must(p.Run(first...))[0]) != before {
		t.Error("the update has a new buffer")
	}
}

func TestSharedProgramsCompileOnceForEachGraph(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		ctx, release := device.SharePrograms(ctx)
		scale := func(factor float64) *device.Program {
			return device.Compile(ctx, func(in []*Node) []*Node { return []*Node{MulScalar(in[0], factor)} })
		}
		before := device.Compilations()
		for i, c := range []struct {
			factor   float64
			size     int
			compiled int64
		}{{2, 1, 1}, {2, 1, 1}, {3, 1, 2}, {2, 4, 3}, {3, 1, 3}} {
			p := scale(c.factor)
			got := device.Must(p.Call(array.Full(float64(i), c.size)))[0].Values[0]
			p.Close()
			if compiled := device.Compilations() - before; got != c.factor*float64(i) || compiled != c.compiled {
				t.Errorf("call %d gave %v after %d compilations", i, got, compiled)
			}
		}
		kept := scale(2)
		device.Must(kept.Call(array.Full(1, 1)))
		release()
		runtime.GC()
		if got := device.Must(kept.Call(array.Full(4, 1)))[0].Values[0]; got != 8 {
			t.Errorf("after release a program gave %v", got)
		}
	})
}

func TestAGraphThatOnlyXLACanRunHasADigest(t *testing.T) {
	devicetest.XLA(t)
	if _, err := device.Fingerprint(func(in []*Node) []*Node { return []*Node{Real(RealFFT(in[0]))} }, array.Zeros(8)); err != nil {
		t.Error(err)
	}
}
