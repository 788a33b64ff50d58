// Package bench times the models on the workloads of the JAX and PyTorch scripts in peers/, and
// checks that memory and time grow as they should. docs/performance.md has the results.
package bench
