package dem

import (
	"fmt"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
)

func TestChainsFarFromTheDataAreWarnedOf(t *testing.T) {
	data := array.Vector([]float64{-1, 1, 1, -1}).Matrix()
	f := device.Must(newFitter(t.Context(), Paper(Config{Steps: 500}), data))
	m := f.start()
	m.history.Step = 500
	near := f.unsettled(m)
	floats.Scale(200, m.chains.Values)
	if far := f.unsettled(m); len(near) > 0 || !strings.Contains(fmt.Sprint(far), "200 times as widely") {
		t.Errorf("chains on the data gave %q, and chains far from it %q", near, far)
	}
}
