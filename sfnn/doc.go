// Package sfnn implements Tang and Salakhutdinov's stochastic feedforward nets ("A New Learning
// Algorithm for Stochastic Feedforward Neural Nets"): models of p(y|x) with many modes.
//
// Some hidden units h are binary and random, so the net is a mixture of up to 2ⁿ components,
//
//	p(y|x) = Σₕ p(y|h, x) p(h|x)    (eq. 1 and 2),
//
// from which exact samples are one forward pass. [Fit] trains it by the paper's importance-sampled
// EM, or by another [Estimator]. Package baseline has the paper's rivals.
//
// Where to read the paper in the code:
//
//	network.go    the forward pass, lines 1 to 6 of Algorithm 1
//	output.go     p(y|h, x), line 7
//	estimator.go  the weights of eq. 7 and the objective of eq. 8 and 9
//	infer.go      the likelihood by eq. 3, and the posterior
//	fast.go       the same sums, arranged to cost less
package sfnn
