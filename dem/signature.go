package dem

import (
	"context"
	"errors"
	"fmt"
	"sync"

	g "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/floats"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/modelfile"
)

// A signature is how a file knows its custom energy: by its graph, and by its values on the first
// chains. The values still hold when another release of GoMLX builds the graph differently.
type signature struct {
	Fingerprint string    `json:",omitempty"`
	Probe       []float64 `json:",omitempty"`
}

var errOtherCode = errors.New("this custom energy is not the one that the model was trained with: pass that one, or train again")

// withCode gives an architecture from a file the functions of its custom layers.
func (a architecture) withCode(code *Custom) (architecture, error) {
	if !a.isCustom() {
		return a, nil
	}
	if code == nil || code.H == nil || (len(a.Hidden) > 0 && code.Features == nil) {
		return a, fmt.Errorf("%w: call the Load or LoadClassifier method of its whole dem.Custom or, if that has only an H, dem.LoadCustom", modelfile.ErrNeedsCode)
	}
	a.code = new(*code)
	width, err := a.checkCode()
	if err == nil && len(a.Hidden) > 0 && width != a.Hidden[0] {
		err = errOtherCode
	}
	if err != nil || a.Above == nil {
		return a, err
	}
	above, err := a.Above.withCode(code.Next)
	a.Above = &above
	return a, err
}

// customOutputs builds H and any features from the cases and the energy's own parameters.
func (a architecture) customOutputs(in []*g.Node) []*g.Node {
	flat := list[*g.Node](in)
	v := flat.Next()
	p := nodes{own: flat}
	return append([]*g.Node{a.energy().h(v, p)}, a.energy().features(v, p)...)
}

func (m *Model) fingerprint() (string, error) {
	return device.Fingerprint(m.arch.customOutputs, append([]array.Array{m.arch.trialCases()}, m.params.own...)...)
}

// probeDevice is GoMLX's own backend, which costs nothing to open.
var probeDevice = sync.OnceValues(func() (*device.Device, error) { return device.Open("go") })

func (m *Model) probe() (values []float64, err error) {
	d, err := probeDevice()
	if err != nil {
		return nil, err
	}
	inputs := append([]array.Array{device.Block(m.chains, 0, 8)}, m.params.own...)
	outputs, err := device.Eval(device.With(context.Background(), d), m.arch.customOutputs, inputs...)
	if err != nil { // That backend lacks some operations.
		outputs, err = device.Eval(context.Background(), m.arch.customOutputs, inputs...)
	}
	for _, out := range outputs {
		values = append(values, out.Values...)
	}
	return values, err
}

func (m *Model) sign() (s signature, err error) {
	if s.Fingerprint, err = m.fingerprint(); err == nil {
		s.Probe, err = m.probe()
	}
	return s, err
}

// verify requires the model's code to be what was saved.
func (m *Model) verify(saved signature) error {
	digest, err := m.fingerprint()
	if err != nil || digest == saved.Fingerprint {
		return err
	}
	values, err := m.probe()
	if err == nil && !floats.EqualApprox(values, saved.Probe, 1e-4) {
		return errOtherCode
	}
	return err
}
