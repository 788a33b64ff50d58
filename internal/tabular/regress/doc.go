// Package regress holds what the models of p(y|x) share.
//
//	scaler.go      standard units, and the change of variables back to the data's
//	columns.go     the kinds of a table's columns
//	missing.go     missing inputs and outputs
//	head.go        the distribution of real, binary, category and count outputs
//	doubts.go      warnings about the data
//	plan.go        how to train, and the safe defaults
//	review.go      warnings about a finished run
//	data.go        the training and validation cases of a job
//	layers.go      dense layers, their starting weights, and the noise's variance
//	activation.go  the built-in activations
//	predict.go     from a model's components to its predictive distribution
//	export.go      NumPy files
//	flat.go        from a flat list of arrays back to named parts
//	evaluate.go    a trained model's graphs, run over blocks of cases
package regress
