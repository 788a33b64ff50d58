package sfnn

import (
	"cmp"
	"fmt"

	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

// Export writes the net's weights and scaling to a NumPy .npz file, as named arrays that
// docs/tables.md lists. It is for use elsewhere: to keep a model, use [Model.Save].
func (m *Model) Export(path string) error {
	if err := m.ready(); err != nil {
		return err
	} else if m.isChain() {
		return regress.ExportedChain(m.chain, fileKind, (*Model).exported).Write(path)
	}
	return m.exported().Write(path)
}

func (m *Model) exported() regress.Exported {
	a, arrays := m.arch, regress.Named{}
	p := unflatten(a, m.fit.Run.Params)
	for l, layer := range p.layers {
		if !a.isCustom(l) {
			arrays.AddDense(fmt.Sprint("layer", l), layer.Dense)
		}
		for i, own := range layer.own {
			arrays[fmt.Sprintf("layer%d_custom%d", l, i)] = own
		}
	}
	about := map[string]any{"stochastic": a.Stochastic, "activation": cmp.Or(a.Activation, learn.Sigmoid).String(),
		"output": [...]string{"gaussian", "student-t", "bernoulli"}[a.Output], "degrees": a.degrees(),
		"sigmoid_mean": a.SigmoidMean, "varying_noise": a.VaryingNoise}
	if a.CustomActivation {
		about["activation"] = "custom"
	}
	if a.CustomOutput {
		about["output"] = "custom"
	}
	if a.head().Shared > 0 && a.Output != Bernoulli {
		arrays["noise"] = p.shared
	}
	return m.fit.Exported(fileKind, about, arrays)
}
