// Package regress holds what the models of p(y|x) share.
//
//	coding.go      from a table to the cases that a net sees, and back
//	columns.go     the kinds of a table's columns
//	missing.go     missing inputs and outputs
//	whiten.go      the whitening of inputs
//	data.go        cases on the host and in a graph
//	layers.go      dense layers and their starting weights; activation.go has their units
//	head.go        the distribution of real, binary, category and count outputs
//	plan.go        how to train, and the defaults
//	warnings.go    warnings about the data, and review.go about a finished run
//	fitted.go      a trained model, whose graphs evaluate.go runs over blocks of cases
//	predict.go     its predictive distribution, which draws.go fits to samples where it must
//	export.go      its NumPy file
package regress
