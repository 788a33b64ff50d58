// Package baseline holds what deep energy models are compared with: the multivariate Gaussian, the
// Student-t and a mixture of Gaussians, whose likelihoods are exact, and a linear support vector machine.
//
// student.go has the Student-t's density and its EM, and collapse.go why tied cases can defeat
// it. svm.go has the squared hinge loss; the paper's footnote 5 trains such a machine on a DEM's features.
//
// Each model has a Save method, and [Load] reads its file. Each is also a struct of exported numbers,
// which encoding/gob stores.
package baseline
