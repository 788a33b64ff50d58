package mixture

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A table is the rows to fit, with the least variance of each column.
type table struct {
	*mat.Dense
	floors    []float64
	spherical bool
}

// newTable takes each column to be rounded to the usual gap between its values. Otherwise a component could gain
// without limit by shrinking onto rows that share a value.
func newTable(data *mat.Dense) table {
	n, dim := data.Dims()
	t := table{Dense: data, floors: make([]float64, dim)}
	for j := range dim {
		column := mat.Col(nil, j, data.Slice(0, min(n, slabRows), 0, dim))
		slices.Sort(column)
		t.floors[j] = 1e-300
		if column = slices.Compact(column); len(column) > 1 {
			gaps := floats.SubTo(make([]float64, len(column)-1), column[1:], column[:len(column)-1])
			slices.Sort(gaps)
			gap := max(gaps[(len(gaps)-1)/2], 1e-5*floats.Norm(column, 2)/math.Sqrt(float64(len(column)))) // float32 rounds too
			t.floors[j] = gap * gap / 12
		} else {
			t.floors[j] = 1e-6 * (1 + column[0]*column[0])
		}
	}
	return t
}

// centred returns the members' mean, and their rows less that, each times the root of its share of the weight.
func (t table) centred(m Members) (mean []float64, rows *mat.Dense) {
	count, dim := m.Count(), len(t.floors)
	mean, rows = make([]float64, dim), mat.NewDense(len(m.Rows), dim, nil)
	for i, row := range m.Rows {
		floats.AddScaled(mean, m.Weights[i]/count, t.RawRowView(row))
	}
	for i, row := range m.Rows {
		floats.Scale(math.Sqrt(m.Weights[i]/count), floats.SubTo(rows.RawRowView(i), t.RawRowView(row), mean))
	}
	return mean, rows
}

// estimate is the M step for one component.
func (t table) estimate(m Members) Gaussian {
	mean, rows := t.centred(m)
	count, dim := max(m.Count(), 2), len(mean)
	variances := make([]float64, dim)
	for i := range m.Rows {
		for j, x := range rows.RawRowView(i) {
			variances[j] += x * x
		}
	}
	deviations := make([]float64, dim)
	for j := range deviations { // A new row also differs by the error of the mean.
		deviations[j] = math.Sqrt(variances[j]*(count+1)/(count-1) + t.floors[j])
	}
	if t.spherical {
		return Gaussian{mean, mat.NewDense(1, dim, slices.Repeat([]float64{floats.Norm(deviations, 2) / math.Sqrt(float64(dim))}, dim))}
	} else if dim > MaxFull {
		return Diagonal(mean, deviations)
	}
	var product mat.Dense
	product.Mul(rows.T(), rows)
	correlations := mat.NewSymDense(dim, nil)
	for i := range dim {
		correlations.SetSym(i, i, 1)
		for j := range i {
			correlations.SetSym(i, j, product.At(i, j)*(count+1)/(count-1)/(deviations[i]*deviations[j]))
		}
	}
	var cholesky mat.Cholesky
	cholesky.Factorize(shrunk(correlations, count-1))
	root := mat.DenseCopyOf(cholesky.RawU())
	root.Apply(func(_, j int, x float64) float64 { return x * deviations[j] }, root)
	return Gaussian{mean, root}
}

// shrunk returns the posterior mean of a matrix of correlations S of n rows, (nS + ψI)/(n + λ), under the inverse
// Wishart prior that makes S likeliest. Chance correlations go, and thin directions stay, as they would not under
// a fixed prior or Ledoit and Wolf's.
func shrunk(s *mat.SymDense, n float64) *mat.SymDense {
	var eigen mat.EigenSym
	eigen.Factorize(s, false)
	values, dim := eigen.Values(nil), float64(s.SymmetricDim())
	for i, value := range values {
		values[i] = n * max(value, 1e-12)
	}
	best, strength, ridge := math.Inf(-1), 0.0, 0.0
	for lambda := 0.5; lambda < 100*(n+dim); lambda *= 3 {
		freedom, psi := lambda+dim+1, 0.0
		for low, high, i := 1e-12, lambda*1e3, 0; i < 16; i++ { // The evidence peaks where Σ ψ/(ψ + nsᵢ) = νD/(ν + n).
			psi = math.Sqrt(low * high)
			var sum float64
			for _, value := range values {
				sum += psi / (psi + value)
			}
			if sum > freedom*dim/(freedom+n) {
				high = psi
			} else {
				low = psi
			}
		}
		evidence := freedom * dim / 2 * math.Log(psi)
		for i, value := range values {
			after, _ := math.Lgamma((freedom + n - float64(i)) / 2)
			before, _ := math.Lgamma((freedom - float64(i)) / 2)
			evidence += after - before - (freedom+n)/2*math.Log(psi+value)
		}
		if evidence > best {
			best, strength, ridge = evidence, lambda, psi
		}
	}
	s.ScaleSym(n/(n+strength), s)
	for i := range values {
		s.SetSym(i, i, s.At(i, i)+ridge/(n+strength)+1e-10)
	}
	return s
}
