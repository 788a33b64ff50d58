// Package sfnn implements Tang and Salakhutdinov's stochastic feedforward nets ("A New Learning
// Algorithm for Stochastic Feedforward Neural Nets"): models of p(y|x) with many modes.
//
// Some hidden units h are binary and random, so the net is a mixture of up to 2ⁿ components,
//
//	p(y|x) = Σₕ p(y|h, x) p(h|x)    (eq. 1 and 2),
//
// from which an exact sample is one forward pass. [Fit] trains it by the paper's importance-sampled
// EM, or by another [Estimator]. [Paper] is the paper's whole recipe.
// [Custom] replaces its activation, layers, output distribution or
// gradient estimator with code of your own. Package baseline has the paper's baselines.
//
// Where to read the paper in the code:
//
//	eq. 1 and 2, the sum over every state     exact.go       enumerate
//	eq. 3, the likelihood from samples        importance.go  sumWeights
//	eq. 7, the importance weights             estimator.go   em
//	eq. 8 and 9, the objective Q              estimator.go   em
//	Algorithm 1, lines 1 to 6, forward pass   forward.go     forward
//	Algorithm 1, line 7, p(y|h, x)            output.go      LogProb of each family
//	the posterior p(h|x, y)                   importance.go  accumulate
//	the starting weights                      parameters.go  initial
//
// Beyond the paper, chain.go gives each output a net of its own, and estimator.go has VIMCO, straight-through and Gumbel-softmax. recognition.go has
// the recognition network, which wakesleep.go and variational.go train. anneal.go moves over h, and
// bracket.go bounds the likelihood with those moves. fast.go arranges the same sums to cost less.
package sfnn
