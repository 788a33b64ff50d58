package workaround_test

import (
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestStockProductsStillLeaveThePrecisionToTheDevice(t *testing.T) {
	ctx, emitted := devicetest.Record(t, "xla:cpu")
	if device.From(devicetest.XLA(t)).Kind != "xla:cpu" {
		t.Skip("on a GPU the backend's switch is set")
	}
	device.Must(device.Eval(ctx, func(in []*Node) []*Node {
		return []*Node{MatMul(in[0], in[0]), Convolve(Reshape(in[0], 1, 4, 1), Reshape(in[0], 4, 1, 1)).Done()}
	}, array.Zeros(2, 2)))
	if program := emitted()[0]; strings.Count(program, "[#stablehlo<precision DEFAULT>") != 2 {
		t.Errorf("GoMLX now sets a precision, so precision.go may not be needed:\n%s", program)
	}
}
