// Package mcmc samples from any energy, and estimates its partition function.
//
// A [Target] is a density p(v) = exp(−F(v))/Z whose energy F is a GoMLX graph.
//
//   - [Sample] runs Hamiltonian Monte Carlo with many chains at once, and diagnoses them.
//     [Leapfrog] shows the trajectories inside it.
//   - [AIS] estimates log Z by annealed importance sampling (section 4 of Ngiam et al., Learning
//     Deep Energy Models, 2011). [ReverseAIS] errs to the other side, and [Merge] pools runs.
//   - [Parzen] is the kernel estimate of section 8.1, which needs only samples.
//
// Long calls report progress and keep checkpoints where their context asks for them.
package mcmc
