// Package inverse solves inverse problems by simulation: given a prior over some parameters and a simulator, it
// learns p(parameters | observation) from simulated pairs, and checks the answer.
//
//	problem.go    the prior, the simulator, and running it
//	posterior.go  fitting the posterior, and drawing from it
//	check.go      calibration by ranks, and joint coverage
//	c2st.go       the classifier two-sample test
//	tasks.go      three problems from the benchmark of Lueckmann et al.
package inverse
