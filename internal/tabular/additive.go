package tabular

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	mostCosines   = 6
	casesACosine  = 25
	backfitPasses = 4
	costOfACosine = 4 // in t²
)

// An Additive is a quick, sparse model of one output, y = Σⱼ fⱼ(xⱼ) + the effects of factors + noise. It shows which inputs tell
// anything of y, before a net is trained. Each fⱼ is a line and a few cosines of the input's rank, and is zero unless Neyman's
// smooth test finds it beyond chance.
type Additive struct {
	Terms     [][]float64 // fⱼ at each case, or nil
	Telling   []bool      // of y's mean or its spread, alone or beside the others
	Effects   []Effects
	Residuals []float64 // NaN where y is
}

// A Factor is the level of each case, or NaN.
type Factor struct {
	Levels int
	Level  []float64
}

// FitAdditive backfits the model, from the last feature to the first. Cases in one block may depend on one another.
func FitAdditive(features *mat.Dense, factors []Factor, y []float64, blocks [][]int) Additive {
	d := features.RawMatrix().Cols
	a := Additive{Terms: make([][]float64, d), Telling: make([]bool, d), Effects: make([]Effects, len(factors)), Residuals: slices.Clone(y)}
	t := smoothTest{blocks: blocks, threshold: 5 + 2*math.Log(float64(d))}
	floats.AddConst(-stat.Mean(sorted(y), nil), a.Residuals)
	r, shifts, ranks := a.Residuals, make([][]float64, len(factors)), make([][]float32, d)
	for j := range ranks {
		ranks[j] = rankCosines(mat.Col(nil, j, features))
	}
	first := slices.Clone(r)
	for pass := range backfitPasses {
		for j := d - 1; j >= 0; j-- {
			if a.Terms[j] != nil {
				floats.Add(r, a.Terms[j])
			}
			basis := t.basis(mat.Col(nil, j, features), ranks[j], y)
			if a.Terms[j] = t.fit(basis, r); a.Terms[j] != nil {
				floats.Sub(r, a.Terms[j])
			}
			if pass == backfitPasses-1 {
				a.Telling[j] = a.Terms[j] != nil || t.fit(basis, first) != nil || t.fit(basis, spreadOf(r)) != nil
			}
		}
		for k, f := range factors {
			if shifts[k] != nil {
				floats.Add(r, shifts[k])
			}
			a.Effects[k], shifts[k] = NewEffects(f.Levels, f.Level, r), make([]float64, len(r))
			for i, level := range f.Level {
				shifts[k][i], _ = a.Effects[k].Posterior(level)
			}
			floats.Sub(r, shifts[k])
		}
	}
	return a
}

// spreadOf returns the root of each residual's size, centred.
func spreadOf(residuals []float64) []float64 {
	spread, sum, n := make([]float64, len(residuals)), 0.0, 0.0
	for i, r := range residuals {
		if spread[i] = math.Sqrt(math.Abs(r)); !math.IsNaN(r) {
			sum, n = sum+spread[i], n+1
		}
	}
	floats.AddConst(-sum/n, spread)
	return spread
}

// rankCosines returns cos πu, for each value's middle rank u from 0 to 1.
func rankCosines(x []float64) []float32 {
	order, cosines := make([]int, len(x)), make([]float32, len(x))
	floats.Argsort(x, order)
	for from, to := 0, 0; from < len(x); from = to {
		for to < len(x) && x[to] == x[from] {
			to++
		}
		for _, i := range order[from:to] {
			cosines[i] = float32(math.Cos(math.Pi * float64(from+to) / float64(2*len(x))))
		}
	}
	return cosines
}

type smoothTest struct {
	blocks    [][]int
	threshold float64 // that the best of so many inputs seldom reaches by chance
}

// basis returns orthonormal, centred functions of one input, which are zero where y is missing: a line, and then cosines.
func (t smoothTest) basis(x []float64, cosine []float32, y []float64) (basis [][]float64) {
	before, now := slices.Repeat([]float64{1}, len(x)), make([]float64, len(x))
	add := func(f []float64) {
		f = slices.Clone(f)
		for i, v := range y {
			if math.IsNaN(v) {
				f[i] = 0
			}
		}
		length := floats.Dot(f, f)
		for _, b := range basis {
			floats.AddScaled(f, -floats.Dot(f, b), b)
		}
		if left := floats.Dot(f, f); left > 1e-6*length {
			floats.Scale(1/math.Sqrt(left), f)
			basis = append(basis, f)
		}
	}
	add(before)
	add(x)
	for i, c := range cosine {
		now[i] = float64(c)
	}
	for range min(mostCosines, 1+len(t.blocks)/casesACosine) {
		for i, c := range cosine { // Chebyshev's recurrence gives the next. The first is too like the line.
			before[i], now[i] = now[i], 2*float64(c)*now[i]-before[i]
		}
		add(now)
	}
	return basis[min(1, len(basis)):]
}

// fit returns the projection of r on as many of the functions as pay their way, or nil if that is within chance. Each
// coefficient is judged by the larger of its usual standard error and one that is robust to the blocks.
func (t smoothTest) fit(basis [][]float64, r []float64) (term []float64) {
	left, n := slices.Clone(r), 0.0
	for i, v := range left {
		if n++; math.IsNaN(v) {
			left[i], n = 0, n-1
		}
	}
	coefficients := make([]float64, len(basis))
	for k, b := range basis {
		coefficients[k] = floats.Dot(left, b)
		floats.AddScaled(left, -coefficients[k], b)
	}
	usual, score, best, kept := floats.Dot(left, left)/max(1, n-float64(len(basis))-1), float64(costOfACosine), t.threshold, 0
	for k, b := range basis {
		robust := 0.0
		for _, block := range t.blocks {
			sum := 0.0
			for _, i := range block {
				sum += b[i] * left[i]
			}
			robust += sum * sum
		}
		if score += coefficients[k]*coefficients[k]/max(usual, robust, 1e-12) - costOfACosine; score > best {
			best, kept = score, k+1
		}
	}
	if kept > 0 {
		term = make([]float64, len(r))
	}
	for k, b := range basis[:kept] {
		floats.AddScaled(term, coefficients[k], b)
	}
	return term
}
