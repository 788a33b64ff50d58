package data

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/manymodes/manymodes/internal/tabular"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// WhitenOptions say what a Whitener keeps. The zero value keeps every component.
type WhitenOptions struct {
	Components int     // how many principal components to keep
	Variance   float64 // or the share of the variance to keep, such as 0.99
	ZCA        bool    // rotate back to the data's axes, so that whitened pictures are still pictures
}

// Whitener maps data with D columns to zero mean and unit variance along its K principal axes:
// z = (x − Mean) · Axes · diag(Variances)^−½. With ZCA the result is rotated back by Axesᵀ, and has
// D columns but still rank K, so fit densities to the PCA form unless K is D.
type Whitener struct {
	Mean      []float64  // D
	Axes      *mat.Dense // D×K, orthonormal columns
	Variances []float64  // K, falling
	Kept      float64    // the share of the variance that lies along the axes
	ZCA       bool
}

// FitWhitener finds the principal axes of x, one case a row. It refuses to keep more components
// than the data's rank, since that would only amplify rounding errors.
func FitWhitener(x *mat.Dense, options WhitenOptions) (*Whitener, error) {
	if x == nil || x.IsEmpty() || x.RawMatrix().Rows < 2 {
		return nil, errors.New("data: whitening needs at least two cases")
	}
	n, d := x.Dims()
	keep := options.Components
	switch {
	case d > maxWhitenColumns:
		return nil, fmt.Errorf("data: cannot whiten %d columns; reduce the pictures to at most %d values", d, maxWhitenColumns)
	case keep < 0 || keep > d:
		return nil, fmt.Errorf("data: cannot keep %d components of %d columns; set Components from 1 to %d", keep, d, d)
	case !(options.Variance >= 0 && options.Variance <= 1):
		return nil, fmt.Errorf("data: Variance is %g; give a share between 0 and 1, such as 0.99", options.Variance)
	case keep > 0 && options.Variance > 0:
		return nil, errors.New("data: set Components or Variance, not both")
	case keep == 0:
		keep = d
	}
	mean, spreads := tabular.Moments(x)
	if j := slices.IndexFunc(mean, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }); j >= 0 {
		return nil, fmt.Errorf("data: column %d has a NaN or infinite value; drop or fill those cases", j)
	}
	cov := covariance(x, mean)
	total := mat.Trace(cov)
	variances, axes, err := principalAxes(cov, keep)
	if err != nil {
		return nil, err
	}
	rank := numericalRank(x, mean, spreads, variances, axes)
	if rank == 0 {
		return nil, errors.New("data: cannot whiten data of rank 0: every case is the same")
	}
	if options.Variance > 0 {
		keep = 0
		for sum := 0.0; keep < rank && sum < options.Variance*total; keep++ {
			sum += variances[keep]
		}
	}
	if keep > rank {
		return nil, fmt.Errorf("data: cannot whiten %d components: these %d cases have rank %d "+
			"(the rest is rounding; removing each patch's mean costs one); set Components to %d or fewer", keep, n, rank, rank)
	}
	return &Whitener{
		Mean: mean, Axes: mat.DenseCopyOf(axes.Slice(0, d, 0, keep)), Variances: variances[:keep],
		Kept: floats.Sum(variances[:keep]) / total, ZCA: options.ZCA,
	}, nil
}

// Apply whitens each row of x.
func (w *Whitener) Apply(x *mat.Dense) (*mat.Dense, error) {
	if err := checkColumns(x, len(w.Mean), "the data to whiten"); err != nil {
		return nil, err
	}
	forward := w.transform(-0.5)
	z := mat.NewDense(x.RawMatrix().Rows, forward.RawMatrix().Cols, nil)
	eachCentredChunk(x, w.Mean, func(from int, chunk *mat.Dense) {
		z.Slice(from, from+chunk.RawMatrix().Rows, 0, z.RawMatrix().Cols).(*mat.Dense).Mul(chunk, forward)
	})
	return z, nil
}

// Invert maps whitened rows back. Invert after Apply projects onto the kept components.
func (w *Whitener) Invert(z *mat.Dense) (*mat.Dense, error) {
	x, err := w.toPixels(z, 0.5)
	if err != nil {
		return nil, err
	}
	for i := range x.RawMatrix().Rows {
		floats.Add(x.RawRowView(i), w.Mean)
	}
	return x, nil
}

// Filters maps weights on whitened data, one filter a row, to the weights on pixels that give the
// same response: f·(x − Mean) = weights·Apply(x).
func (w *Whitener) Filters(weights *mat.Dense) (*mat.Dense, error) { return w.toPixels(weights, -0.5) }

// LogDet returns the logarithm of the factor by which Apply scales volume within the kept
// components. Add it to a log density of whitened data to get one in the data's own units.
func (w *Whitener) LogDet() float64 {
	sum := 0.0
	for _, v := range w.Variances {
		sum -= math.Log(v) / 2
	}
	return sum
}

func (w *Whitener) toPixels(z *mat.Dense, power float64) (*mat.Dense, error) {
	back := mat.DenseCopyOf(w.transform(power).T())
	if err := checkColumns(z, back.RawMatrix().Rows, "the whitened data"); err != nil {
		return nil, err
	}
	return product(z, back), nil
}

// transform returns Axes · diag(Variances)^power, times Axesᵀ for ZCA.
func (w *Whitener) transform(power float64) *mat.Dense {
	scales := make([]float64, len(w.Variances))
	for j, v := range w.Variances {
		scales[j] = math.Pow(v, power)
	}
	scaled := mat.DenseCopyOf(w.Axes)
	for i := range w.Mean {
		floats.Mul(scaled.RawRowView(i), scales)
	}
	if w.ZCA {
		return product(scaled, w.Axes.T())
	}
	return scaled
}

func checkColumns(m *mat.Dense, want int, what string) error {
	if m == nil || m.IsEmpty() {
		return fmt.Errorf("data: %s is empty", what)
	}
	if _, got := m.Dims(); got != want {
		return fmt.Errorf("data: %s has %d columns, not %d; give one case a row", what, got, want)
	}
	return nil
}
