// Package mcmc samples from any energy, and estimates its partition function.
//
// A [Target] is a density p(v) = exp(−F(v))/Z whose energy F is a GoMLX graph.
//
//	To get                               Call                   In
//	a named model's posterior            Model.Infer            model.go, posterior.go
//	samples of one mode                  Sample                 sample.go
//	samples of separate modes            ParallelTempering      tempering.go, sweep.go
//	samples and log Z together           SMC                    smc.go, islands.go
//	log Z to a given error               EstimateLogZ           estimate.go, estimator.go
//	log Z as the paper does              AIS, ReverseAIS        ais.go, anneal.go
//	samples and log Z of a binary RBM    RBM.Gibbs, RBM.LogZ    rbm.go
//
// All but the last move their chains by a [Kernel]: [Hamiltonian], [ChEES], [MALA], [ULA] or one of
// your own.
//
// Where to find Ngiam et al., Learning Deep Energy Models (2011):
//
//	section 2.1, footnote 3    HMC, and its leapfrog             hamiltonian.go
//	                           Metropolis's rule                 kernel.go
//	eq. 5                      the tempered energies             density.go, bridge
//	section 4                  the AIS step and its weight       anneal.go, annealing
//	footnote 2                 the schedule                      ais.go, PaperSchedule
//	Table 1                    log(Ẑ ± 3σ̂)                       logz.go
//	section 8.1                the Parzen estimate               parzen.go
//
// SMC keeps its particles on the device (particles.go). The default base comes from a search (search.go), whose
// chains are grouped by mode (modes.go) and covered by a mixture of Student-t (cover.go, mixture.go). Trial runs
// refit it (fit.go). Each chain moves in the coordinates of one component, and jumps between them (chart.go). The
// mass matrix is fitted in secant.go. The warnings come from diagnose.go, warnings.go and path.go.
//
// Long calls report progress. Sample, AIS and ParallelTempering keep checkpoints where their context asks for them.
package mcmc
