package baseline

import (
	"fmt"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/tabular/regress"
)

// export writes the arrays that name gives names to.
func (f *fitted) export(path, kind string, name func(params []array.Array, out regress.Named)) error {
	if f.run == nil {
		return errEmpty
	}
	arrays := regress.Named{}
	name(f.run.Params, arrays)
	return f.Scaler.Export(path, kind, nil, arrays)
}

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *Gaussian) Export(path string) error {
	return m.f.export(path, gaussianKind, func(params []array.Array, out regress.Named) {
		p := unflattenLinear(params)
		out["slope"], out["covariance"] = p.slope, p.covariance
	})
}

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *MDN) Export(path string) error {
	return m.f.export(path, mdnKind, func(params []array.Array, out regress.Named) {
		p := unflattenMDN(params)
		out.AddMLP(p.hidden)
		out.AddDense("mix", p.mix)
		out.AddDense("means", p.means)
		out.AddDense("spreads", p.spreads)
		out["noise"] = p.noise
	})
}

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *Flow) Export(path string) error {
	return m.f.export(path, flowKind, func(params []array.Array, out regress.Named) {
		out["bins"] = array.Vector([]float64{float64(m.f.Bins)})
		for j := range m.f.Scaler.Outputs() {
			for l, layer := range flowNet(params, j, m.f.Scaler.Outputs()) {
				out.AddDense(fmt.Sprintf("output%d_layer%d", j, l), layer)
			}
		}
	})
}

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *CGRBM) Export(path string) error {
	return m.f.export(path, rbmKind, func(params []array.Array, out regress.Named) {
		p := unflattenRBM(params)
		out.AddDense("visible", p.visible)
		out.AddDense("hidden", p.hidden)
		out["projection"], out["coupling"], out["noise"] = p.projection, p.coupling, p.noise
	})
}

// Export writes the model to a NumPy .npz file, as named arrays that docs/tables.md lists.
func (m *MFA) Export(path string) error {
	return m.f.export(path, mfaKind, func(params []array.Array, out regress.Named) {
		for i, s := range unflattenSubjects(params) {
			name := fmt.Sprint("subject", i)
			out[name+"_x"], out[name+"_loadings"], out[name+"_variance"] = array.Vector(s.x.RawRowView(0)), array.FromMatrix(s.loadings), array.Vector(s.noise)
		}
	})
}
