package regress

import (
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/manymodes/manymodes/learn"
)

const (
	mostWhitened = 100  // columns, since the matrix is kept in a file's header
	faint        = 0.5  // the variance under which a principal component may be magnified
	ridge        = 1e-6 // added to each variance, so that float32's rounding stays small
)

// A Whitening magnifies, to variance 1, each faint principal component of the standard inputs on which
// y plainly depends. Where columns nearly repeat one another, y may follow their small differences,
// which input noise would drown and a prior on the weights would forbid. To magnify the other faint
// components too would bury the signal where they are noise, as with repeated measurements.
type Whitening struct {
	Columns []int     `json:"columns"` // of X
	Matrix  []float64 `json:"matrix"`  // symmetric, with a row for each of those
}

// newWhitening returns nil if there is nothing to magnify. It leaves out categories and columns with
// missing values, whose rare values it would make huge.
func newWhitening(s Coding, inputs, y *mat.Dense, robust bool) *Whitening {
	columns := slices.DeleteFunc(numberInputs(s), func(j int) bool {
		return !(stat.PopStdDev(mat.Col(nil, j, inputs), nil) > s.XScale[j]/2) // It is constant, or has a NaN.
	})
	n, d := inputs.RawMatrix().Rows, len(columns)
	if d < 2 || d > mostWhitened || n < d+tabular.FewCases {
		return nil
	}
	x := mat.NewDense(n, d, nil)
	x.Apply(func(i, k int, _ float64) float64 {
		return (inputs.At(i, columns[k]) - s.XMean[columns[k]]) / s.XScale[columns[k]]
	}, x)
	var pca stat.PC
	if !pca.PrincipalComponents(x, nil) {
		return nil
	}
	var axes, components, matrix mat.Dense
	pca.VectorsTo(&axes)
	components.Mul(x, &axes)
	gains := pca.VarsTo(nil)
	telling := tellingComponents(s, &components, gains, y, robust)
	for k, variance := range gains {
		if gains[k] = 1; telling[k] && variance < faint {
			gains[k] = 1 / math.Sqrt(variance+ridge)
		}
	}
	if slices.Max(gains) == 1 {
		return nil
	}
	matrix.Product(&axes, mat.NewDiagDense(d, gains), axes.T())
	return &Whitening{columns, matrix.RawMatrix().Data}
}

// tellingComponents marks those whose slope, in a linear regression of any output, is beyond chance. With
// ofSpread it also marks those whose size tells the size of the residual, as that of one error tells another's in a chain.
func tellingComponents(s Coding, components *mat.Dense, variances []float64, y *mat.Dense, ofSpread bool) []bool {
	n, d := components.Dims()
	telling, chance := make([]bool, d), 8+2*math.Log(float64(d*s.Outputs())) // the t² that one of so many seldom reaches
	for j := range s.Outputs() {
		output := mat.Col(nil, j, y)
		for i, v := range output {
			if output[i] = (v - s.YMean[j]) / s.YScale[j]; math.IsNaN(v) {
				output[i] = 0
			}
		}
		var sums mat.VecDense
		sums.MulVec(components.T(), mat.NewVecDense(n, output))
		slopes := slices.Clone(sums.RawVector().Data)
		explained := sums.RawVector().Data // Each component's part of the output's sum of squares.
		for k, sum := range explained {
			slopes[k] /= float64(n-1) * (variances[k] + ridge)
			explained[k] = sum * slopes[k]
		}
		noise := max((floats.Dot(output, output)-floats.Sum(explained))/float64(n-d-1), ridge)
		for i := range output {
			output[i] = math.Sqrt(math.Abs(output[i] - floats.Dot(slopes, components.RawRowView(i))))
		}
		for k := range telling {
			if telling[k] = telling[k] || explained[k] > chance*noise; ofSpread && !telling[k] {
				sizes := mat.Col(nil, k, components)
				for i, v := range sizes {
					sizes[i] = math.Sqrt(math.Abs(v))
				}
				r := stat.Correlation(sizes, output, nil)
				telling[k] = float64(n)*r*r > chance
			}
		}
	}
	return telling
}

// numberInputs lists the columns of X that hold amounts.
func numberInputs(s Coding) (columns []int) {
	described := s.inputColumns(s.Inputs())
	for i, j := range starts(described) {
		if isAmount(described[i]) {
			columns = append(columns, j)
		}
	}
	return columns
}

func (w *Whitening) fits(inputs int) bool {
	return w == nil || (len(w.Columns) > 0 && len(w.Matrix) == len(w.Columns)*len(w.Columns) &&
		slices.Min(w.Columns) >= 0 && slices.Max(w.Columns) < inputs)
}

func (w *Whitening) row(k int) []float64 { return w.Matrix[k*len(w.Columns) : (k+1)*len(w.Columns)] }

// apply whitens the features in place. They hold zero where x has NaN.
func (w *Whitening) apply(features, x *mat.Dense) {
	if w == nil {
		return
	}
	white := make([]float64, len(w.Columns))
	for i := range features.RawMatrix().Rows {
		var missing []int
		clear(white)
		for k, j := range w.Columns {
			if floats.AddScaled(white, features.At(i, j), w.row(k)); math.IsNaN(x.At(i, j)) {
				missing = append(missing, k)
			}
		}
		w.fill(white, missing)
		for k, j := range w.Columns {
			features.Set(i, j, white[k])
		}
	}
}

// fill gives the missing columns the values that make the whitened case shortest, and so agree with
// the other columns. A column's own mean could lie very far out along a magnified component.
func (w *Whitening) fill(white []float64, missing []int) {
	if missing == nil {
		return
	}
	free, v := learn.Rows(mat.NewDense(len(white), len(white), w.Matrix), missing...).T(), mat.NewVecDense(len(white), white)
	var values, shift mat.VecDense
	if values.SolveVec(free, v) == nil { // No gain is under 1, so the rank is full.
		shift.MulVec(free, &values)
		v.SubVec(v, &shift)
	}
}

// whole returns the matrix by which standard inputs are multiplied.
func (w *Whitening) whole(inputs int) *mat.Dense {
	all := mat.DenseCopyOf(mat.NewDiagDense(inputs, slices.Repeat([]float64{1}, inputs)))
	for k, i := range w.Columns {
		for l, j := range w.Columns {
			all.Set(i, j, w.row(k)[l])
		}
	}
	return all
}
