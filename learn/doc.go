// Package learn holds the plain values that the models, the data sets and the notebook helpers
// share: training pairs, labelled cases, picture shapes, estimates with their uncertainty,
// optimiser settings, and the progress hook that every long call finds in its context. Its
// interfaces, such as [Conditional], let one loop score and sample every model of p(y|x).
//
// Data is always a gonum matrix with one case a row. The package does not link GoMLX.
package learn
