// Package predict holds the predictive distribution p(y|x) that every conditional model gives: a
// [Mixture] for each case. It does not link GoMLX.
//
//	mixture.go     all outputs of one case: mean, density and draws
//	chain.go       the same for a model that gives its outputs in turn
//	climb.go       the joint modes of Gaussians, and cluster.go those of any distribution
//	marginal.go    one output: mean, CDF, quantiles and CRPS
//	modes.go       its modes, and region.go its highest-density regions
//	ripple.go      which of a model's peaks the data supports
//	family.go      one output in one component
//	warp.go        bounds, circles, grids and atoms
//	spline.go      the splines of a flow
//	prediction.go  many cases: quantiles, PIT, coverage and CRPS against the truth
//
// Outputs are numbered as the columns of the matrix Y. Like a slice, a method panics on a number
// out of range, unless it returns an error.
package predict
