package learn

import "gonum.org/v1/gonum/mat"

// Labelled is the data of a classifier.
type Labelled struct {
	X *mat.Dense
	// Labels has a class for each row, counted from 0, or −1 where it is not known. Only a
	// generative model learns from such a row; the others leave it out.
	Labels []int

	// The validation cases, if there are any, choose among settings and the step to stop at.
	ValidationX      *mat.Dense
	ValidationLabels []int
}
