// Package regress holds what the models of p(y|x) share.
//
//	coding.go      from a table to the cases that a net sees, and back
//	columns.go     the kinds of a table's columns
//	features.go    what a net sees of x; whiten.go whitens it, and missing.go fills it in
//	supports.go    outputs with bounds, circles, grids or atoms, whose likelihood frame.go builds
//	robust.go      long tails, outliers, idle inputs, and inputs beyond the training range
//	data.go        cases on the host and in a graph
//	layers.go      dense layers and their starting weights; activation.go has their units
//	head.go        the distribution of real, binary, category and count outputs
//	plan.go        how to train, and the defaults
//	calibrate.go   what the held-out cases then show: how wide the noise is, and which modes are real
//	warnings.go    warnings about the data, and review.go about a finished run
//	fitted.go      a trained model, whose graphs evaluate.go runs over blocks of cases
//	chain.go       a model for each output, given the ones before it
//	predict.go     the predictive distribution, which draws.go fits to samples where it must
//	export.go      the NumPy file
package regress
