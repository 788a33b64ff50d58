// Package dem implements Ngiam, Chen, Koh and Ng, "Learning Deep Energy Models" (ICML 2011).
//
// A deep energy model is a density p(v) = exp(−F(v))/Z whose free energy is a feedforward net:
//
//	F(v) = vᵀv/σ² + H(v) − bᵀv    (eq. 4)
//
// H is one of the paper's (see [Family]) or your own (see [Custom]). [Fit] trains it in greedy and
// joint stages, by contrastive backpropagation or by score matching. A [Model] then gives samples,
// features and, through annealed importance sampling, likelihoods. [FitClassifier] adds labels, as
// in section 6.
//
// Package mcmc has the samplers and estimators, which work with any energy. Package restore uses a
// model as a prior over photographs, and package baseline has the rivals.
package dem
