package exercise

// exercises lists each exercise under its solution's name, in the order of the lessons.
func exercises() map[string]exercise {
	return map[string]exercise{
		"squaredDistances": define(squaredDistances, checkSquaredDistances,
			"Give `a` the shape [n, 1, D] and `b` the shape [1, k, D] with `InsertAxes`. Their difference then holds every pair."),
		"lossGradient": define(lossGradient, checkLossGradient,
			"Build the loss from `MatMul`, `Sub`, `Square` and `ReduceAllMean`. `Gradient` returns a slice, with one node for each that you name."),
		"descend": define(descend, checkDescend,
			"`floats.AddScaled(w, a, g)` adds a·g to w in place, so take a copy with `slices.Clone` in each pass."),

		"logNormal": define(logNormal, checkLogNormal,
			"First compute z = (y − μ)/σ, with σ = `Exp(logSigma)`. `MulScalar` and `AddScalar` take a Go number as their second argument."),
		"logMixture": define(logMixture, checkLogMixture,
			"`LogSoftmax(logits)` is log π. A product of two factors is a sum of logarithms, and `compute.LogSumExp(x, -1)` adds up the components."),

		"logBernoulli": define(logBernoulli, checkLogBernoulli,
			"`Softplus(a)` is log(1 + eᵃ). The units are independent, so their logarithms add up over the last axis."),
		"importanceWeights": define(importanceWeights, checkImportanceWeights,
			"To exponentiate and then divide by the sum is a well-known function of neural nets, and GoMLX has it."),
		"emObjective": define(emObjective, checkEMObjective,
			"Sum over the samples, which are the last axis, and average over the cases. `StopGradient` makes a node a constant."),
		"climb": define(climb, checkClimb,
			"Start from the loop of lesson 1. Keep m and s in slices outside the loop, and count t from 1."),

		"logWeights": define(logWeights, checkLogWeights,
			"A weight is the probability that a sample should have, over the probability with which it was drawn."),
		"wakeObjective": define(wakeObjective, checkWakeObjective,
			"This is lesson 3's objective with one more term in the bracket. Normalise the weights with `Softmax`, and hold them constant."),

		"acceptance": define(acceptance, checkAcceptance,
			"Write both densities as exp(−F)/Z, and divide the new one by the old. Go has a built-in `min`."),
		"metropolisStep": define(metropolisStep, checkMetropolisStep,
			"Copy v with `slices.Clone`, and add `ε * rng.NormFloat64()` to each coordinate. `rng.Float64() < a` is true with probability a."),

		"leapfrog": define(leapfrog, checkLeapfrog,
			"Clone v and p. Each of the three equations is then one call of `floats.AddScaled(x, a, y)`, which adds a·y to x."),
		"hmcStep": define(hmcStep, checkHMCStep,
			"This is a Metropolis step whose proposal comes from `roll`. The test is on F(v) + ½‖p‖², and `floats.Dot(p, p)` is ‖p‖²."),

		"acceptOrStay": define(acceptOrStay, checkAcceptOrStay,
			"`Where(condition, a, b)` takes the rows of a where a condition of shape [chains] holds, and those of b elsewhere. `LessThan` makes a condition."),
		"contrastiveLoss": define(contrastiveLoss, checkContrastiveLoss,
			"Descent should lower the energy of the data and raise that of the samples. `StopGradient` belongs on the samples, and not on their energy."),

		"studentLayer": define(studentLayer, checkStudentLayer, "`Log1p(x)` is log(1 + x), and `Add` repeats the row c for each case."),
		"topEnergy":    define(topEnergy, checkTopEnergy, "`Exp(logAlpha)` is a row of positive weights, which `Mul` repeats for each case."),
		"frozenLayer": define(frozenLayer, checkFrozenLayer,
			"`StopGradient` blocks every gradient that would pass through it. Put it where only the gradients for w and c pass."),

		"logMeanExp": define(logMeanExp, checkLogMeanExp,
			"Subtract the largest value before you exponentiate, and add it back after the logarithm."),
		"anneal": define(anneal, checkAnneal,
			"Loop over k from 1. In each pass first add to the weight, at the point where the run stands, and then move it at the new β."),

		"meanGain": define(meanGain, checkMeanGain,
			"Subtract seed by seed first. `stat.MeanStdDev(x, nil)` returns a mean and a standard deviation."),
		"myEnergy": define(myEnergy, checkMyEnergy,
			"`MatMul(v, p[0])` gives K projections of each point, and lesson 1 shows how to get K distances. Pass either through a "+
				"bounded function, weigh by `p[1]`, and sum over the last axis."),
		"myJump": define(myJump, checkMyJump,
			"`rng.Normal(shape)` is symmetric, and stays so when it is multiplied by a random scale that is drawn apart from it."),

		"hand": define(hand, checkHand,
			"Walk along the arm with a running heading. Each link adds its angle to the heading, and then its length in that direction."),
		"keepNear": define(keepNear, checkKeepNear,
			"Loop over the rows. Where a row of `hands` is near enough, append the same row of `poses`."),
		"meanMiss": define(meanMiss, checkMeanMiss, "Call `reach` on each pose, and take the distance from there to the target before you average."),
	}
}
