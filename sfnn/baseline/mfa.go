package baseline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/check"
	"github.com/manymodes/manymodes/internal/engine/flat"
	"github.com/manymodes/manymodes/internal/engine/ops"
	"github.com/manymodes/manymodes/internal/tabular/regress"
	"github.com/manymodes/manymodes/learn"
)

const (
	mfaEMSteps  = 15
	maxSubjects = 2000
)

// MFAConfig holds the settings of [FitMFA].
type MFAConfig struct {
	Factors int // for each subject; default 3
	// Pooling, from 0 to 1, moves each subject's noise variances towards those of all subjects
	// together. The paper's model has none, and with ten pictures a subject it overfits badly.
	Pooling float64
	Scaling learn.Scaling
	Seed    uint64
}

// MFA is the paper's mixture of factor analysers, one for each training subject. Given x, it takes
// the analyser of the subject whose x is nearest, and moves its mean to x: y ~ N(x, ΛᵀΛ + Ψ).
type MFA struct{ fitted[MFAConfig] }

func (MFAConfig) family() family {
	return family{"baseline.mfa", "mixture of factor analysers", subjectArrays, subjectArrays, func(f *header, out regress.Named) {
		for i, s := range unflattenSubjects(f.Run.Params) {
			name := fmt.Sprint("subject", i)
			out[name+"_x"], out[name+"_loadings"], out[name+"_variance"] = array.Vector(s.x.RawRowView(0)), array.FromMatrix(s.loadings), array.Vector(s.noise)
		}
	}}
}

// FitMFA fits an analyser by EM to each subject, that is, to each group of cases with the same x.
// x and y must have the same width.
func FitMFA(ctx context.Context, cfg MFAConfig, data learn.Pairs) (*MFA, error) {
	m, began := &MFA{}, time.Now()
	standard, err := m.f.start("MFA", data, &cfg.Scaling, regress.Options{Skip: true})
	if err = errors.Join(err, standard.Training.RequireComplete("MFA"), check.Setting("Factors", &cfg.Factors, 3)); err != nil {
		return nil, err
	}
	subjects := groupRows(data.X)
	if !(cfg.Pooling >= 0 && cfg.Pooling <= 1) {
		return nil, fmt.Errorf("the Pooling is %v: give a number from 0 to 1", cfg.Pooling)
	}
	if len(subjects) == data.Len() || len(subjects) > maxSubjects {
		return nil, fmt.Errorf("the %d cases have %d distinct x: give up to %d subjects, each with several cases that share one x", data.Len(), len(subjects), maxSubjects)
	}
	pooled := regress.StartingNoise(standard.Training.Y).Values
	for j, raw := range pooled {
		pooled[j] = math.Exp(raw)
	}
	rng := rand.New(rand.NewPCG(cfg.Seed, 0))
	var params []array.Array
	least := slices.Repeat([]float64{math.Inf(1)}, len(pooled)) // each output's log variance above its floor
	for _, rows := range subjects {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		a := fitAnalyser(learn.Rows(standard.Training.Y.Matrix(), rows...), cfg, pooled, m.f.Coding.Floor, rng)
		for j, floor := range m.f.Coding.Floor {
			least[j] = min(least[j], math.Log(a.noise[j]-floor*floor))
		}
		params = append(params, subject{learn.Rows(data.X, rows[0]), a}.flatten()...)
	}
	m.f.Run = regress.NewEvaluator(params)
	m.f.WarnOfFloor(least)
	m.f.History.Seconds = time.Since(began).Seconds()
	return m, m.finish(cfg)
}

// A subject is an x of the training data, with the analyser of its cases.
type subject struct {
	x *mat.Dense // one row
	analyser
}

const subjectArrays = 3

func (s subject) flatten() []array.Array {
	return []array.Array{array.FromMatrix(s.x).AsDouble(), array.FromMatrix(s.loadings).AsDouble(), array.Vector(s.noise).AsDouble()}
}

func unflattenSubjects(in flat.List[array.Array]) (subjects []subject) {
	for len(in) > 0 {
		subjects = append(subjects, subject{in.Next().Matrix(), analyser{in.Next().Matrix(), in.Next().Values}})
	}
	return subjects
}

// An analyser is N(0, ΛᵀΛ + Ψ).
type analyser struct {
	loadings *mat.Dense // Λ, [factors, outputs]
	noise    []float64  // the diagonal of Ψ
}

// posterior returns E[z|r] and rΨ⁻¹Λᵀ for each row of r, and the precision of z, I + ΛΨ⁻¹Λᵀ.
func (a analyser) posterior(r *mat.Dense) (means, projected *mat.Dense, precision *mat.Dense) {
	means, projected, precision = &mat.Dense{}, &mat.Dense{}, &mat.Dense{}
	weighted := mat.DenseCopyOf(a.loadings)
	factors, _ := weighted.Dims()
	for k := range factors {
		floats.Div(weighted.RawRowView(k), a.noise)
	}
	precision.Mul(weighted, a.loadings.T())
	for k := range factors {
		precision.Set(k, k, precision.At(k, k)+1)
	}
	projected.Mul(r, weighted.T())
	means.Mul(projected, inverse(precision))
	return means, projected, precision
}

// inverse is for matrices that are positive definite by construction.
func inverse(m *mat.Dense) *mat.Dense {
	var out mat.Dense
	_ = out.Inverse(m) // It can report only a poor condition, and still gives the inverse.
	return &out
}

// fitAnalyser is Ghahramani and Hinton's EM.
func fitAnalyser(r *mat.Dense, cfg MFAConfig, pooled, floor []float64, rng *rand.Rand) analyser {
	cases, outputs := r.Dims()
	a := analyser{array.Normal(rng, 0.1, cfg.Factors, outputs).Matrix(), append([]float64(nil), pooled...)}
	for range mfaEMSteps {
		means, _, precision := a.posterior(r)
		var cross, second mat.Dense // Σ z rᵀ and Σ E[z zᵀ]
		cross.Mul(means.T(), r)
		second.Mul(means.T(), means)
		spread := inverse(precision)
		spread.Scale(float64(cases), spread)
		second.Add(&second, spread)
		a.loadings.Mul(inverse(&second), &cross)
		for j := range a.noise {
			own := (mat.Dot(r.ColView(j), r.ColView(j)) - mat.Dot(a.loadings.ColView(j), cross.ColView(j))) / float64(cases)
			a.noise[j] = max((1-cfg.Pooling)*own+cfg.Pooling*pooled[j], floor[j]*floor[j])
		}
		// Rescale so that the factors have unit covariance (parameter expansion). With thousands of
		// outputs, plain EM would take as many steps to get the loadings' size right.
		second.Scale(1/float64(cases), &second)
		var root mat.Cholesky
		if root.Factorize(mat.NewSymDense(cfg.Factors, second.RawMatrix().Data)) {
			a.loadings.Mul(root.RawU(), mat.DenseCopyOf(a.loadings))
		}
	}
	return a
}

// logDensity uses Woodbury's identity, so no outputs×outputs matrix is made.
func (a analyser) logDensity(r []float64) float64 {
	means, projected, precision := a.posterior(mat.NewDense(1, len(r), r))
	total, _ := mat.LogDet(precision)
	for j, v := range r {
		total += v*v/a.noise[j] + math.Log(a.noise[j]) + ops.Log2Pi
	}
	return -0.5 * (total - floats.Dot(means.RawRowView(0), projected.RawRowView(0)))
}

func nearest(subjects []subject, x []float64) analyser {
	best, least := subjects[0], math.Inf(1)
	for _, s := range subjects {
		if d := floats.Distance(x, s.x.RawRowView(0), 2); d < least {
			best, least = s, d
		}
	}
	return best.analyser
}

// LogLikelihood returns the mean of log p(y|x) over the cases.
func (m *MFA) LogLikelihood(_ context.Context, data learn.Pairs) (learn.Estimate, error) {
	standard, err := m.f.completeCases("MFA", data)
	if err != nil {
		return learn.Estimate{}, err
	}
	subjects, cases := unflattenSubjects(m.f.Run.Params), make([]float64, data.Len())
	for i := range cases {
		cases[i] = nearest(subjects, data.X.RawRowView(i)).logDensity(standard.Y.Matrix().RawRowView(i))
	}
	return m.f.LogLikelihood(cases, standard)
}

// Sample draws one y for each row of x.
func (m *MFA) Sample(_ context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(x, seed, 1)
}

// SampleMeans is Sample without the noise Ψ.
func (m *MFA) SampleMeans(_ context.Context, x *mat.Dense, seed uint64) (*mat.Dense, error) {
	return m.sample(x, seed, 0)
}

func (m *MFA) sample(x *mat.Dense, seed uint64, noise float64) (*mat.Dense, error) {
	if _, err := m.f.X(x); err != nil {
		return nil, err
	}
	y := array.Zeros(x.Dims())
	subjects, rng := unflattenSubjects(m.f.Run.Params), rand.New(rand.NewPCG(seed, 0))
	for i := range y.Dims[0] {
		a, row := nearest(subjects, x.RawRowView(i)), y.Matrix().RawRowView(i)
		for j := range row {
			row[j] = noise * math.Sqrt(a.noise[j]) * rng.NormFloat64()
		}
		for k := range a.loadings.RawMatrix().Rows {
			floats.AddScaled(row, rng.NormFloat64(), a.loadings.RawRowView(k))
		}
	}
	return m.f.Coding.Restore(y, x)
}

// LogProb is LogLikelihood, for [learn.LogProber].
func (m *MFA) LogProb(ctx context.Context, data learn.Pairs) (learn.Estimate, error) {
	return m.LogLikelihood(ctx, data)
}
