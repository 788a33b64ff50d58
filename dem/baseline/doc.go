// Package baseline holds what deep energy models are compared with: the multivariate Gaussian and
// Student-t, whose likelihoods are exact, and a linear support vector machine.
//
// Each is a struct of exported numbers, which encoding/gob stores.
package baseline
