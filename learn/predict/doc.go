// Package predict holds the predictive distribution p(y|x) that every conditional model gives: a
// [Mixture] for each case. It does not link GoMLX.
//
//	mixture.go     all outputs of one case: mean and density
//	climb.go       their joint modes
//	marginal.go    one output: mean, CDF, quantiles and CRPS
//	shape.go       its modes and highest-density regions
//	family.go      one output in one component
//	spline.go      the splines of a flow
//	prediction.go  many cases: quantiles, PIT, coverage and CRPS against the truth
//
// Outputs are numbered as the columns of the matrix Y. Like a slice, a method panics on a number
// out of range, unless it returns an error.
package predict
