// Package dem implements Ngiam, Chen, Koh and Ng, "Learning Deep Energy Models" (ICML 2011).
//
// A deep energy model is a density p(v) = exp(−F(v))/Z whose free energy is a feedforward net:
//
//	F(v) = vᵀv/σ² + H(v) − bᵀv    (eq. 4)
//
// H is built in (see [Family]) or your own (see [Custom]). [Fit] trains it in greedy and joint
// stages, by contrastive backpropagation with any sampler or by score matching. A [Model] then gives
// samples, features and, through annealed importance sampling, likelihoods. [FitClassifier] adds
// labels, as in section 6. [Paper] is the paper's own recipe.
//
// By default a mixture of Gaussians takes the quadratic's place (see [Base]), so that the model's modes have the
// data's shares. On a table, Fit scales the columns, stops early and checks the data. [Model.Condition] then
// samples or fills in unknown values, and [Model.Anomalies] scores how unusual rows are.
//
// Package mcmc has the samplers and estimators, which work with any energy. Package restore uses a
// model as a prior over photographs, and package baseline has the baselines.
//
// # Where the equations are
//
//	eq. 1, the forward pass g(v); backpropagation    layers.go
//	eq. 2, the sigmoid DEM                           sigmoid.go
//	eq. 3, the likelihood's gradient                 objective.go
//	one update: chains, gradient, fast weights       update.go
//	eq. 4, the free energy and its gradient          energy.go
//	the PoT and the SPoT                             spot.go
//	the cRBM and the mcRBM                           crbm.go, mcrbm.go
//	greedy and joint stages                          plan.go, fit.go
//	eq. 5, AIS                                       package mcmc, called from score.go; anneal.go
//	eq. 6, the energy with labels                    energy.go
//	eq. 7, the hybrid objective                      objective.go, run by classify.go
//
// Beyond the paper, mlp.go, conv.go, normalized.go and custom.go have the other energies, stacked.go
// puts layers on a custom one, and objective.go has score matching. Each energy's file shows its formula, its
// starting values and its gradient. A new built-in one is such a file, and an entry in
// architecture.go. For tables, scaling.go has the scaling, stopping.go the score for early
// stopping, warnings.go the checks of the result, and conditioner.go the conditional sampler.
// For many modes, base.go has the mixture's energy, strata.go the training within its components, weigher.go
// and weigh.go their weights, and jump.go the move of chains that a mixture only guides.
//
// GoMLX's graph package is imported as g, since its Sigmoid would clash with this package's.
package dem
