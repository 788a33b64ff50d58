// Package regress holds what the models of p(y|x) share.
//
//	scaler.go      standard units, and the change of variables back to the data's
//	doubts.go      warnings about the data
//	data.go        the training and validation cases of a job
//	layers.go      dense layers, their starting weights, and the noise's variance
//	activation.go  the built-in activations
//	flat.go        from a flat list of arrays back to named parts
//	evaluate.go    a trained model's graphs, run over blocks of cases
package regress
