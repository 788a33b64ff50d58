// Package compute runs and trains GoMLX graphs of your own, on the backend that the models use.
//
//	To                                             Use        In
//	run a graph once                               [Eval]     function.go
//	run it many times, compiled once               [Compile]  function.go
//	minimise a loss, with progress and checkpoints [Train]    train.go
//	repeat a step inside a graph, as a sampler     [Loop]     loop.go
//	draw random numbers inside a graph             [Rand]     rand.go
//	use log Γ, or solve with a small matrix        [LogGamma] math.go, cholesky.go
//
// docs/training.md is the guide to these.
//
// The backend is the one that GOMLX_BACKEND names. With that unset it is, in order: a CUDA plugin if
// there is a GPU, a CPU plugin on PJRT's search path, the one that `manymodes setup` built, GoMLX's download
// (unless GOMLX_NO_AUTO_INSTALL is set), and last GoMLX's slow go backend, with a notice.
//
// Importing this package or a model also replaces GoMLX's rule for the gradient of a matrix
// product with one that gives the same values far faster, so graph.MatMul is safe to differentiate.
package compute
