// Package learn holds the plain values that the models, the data sets and the notebook helpers
// share: training pairs, picture shapes, estimates with their uncertainty, optimiser settings, and
// the two hooks (progress and checkpoints) that every long call finds in its context.
//
// Data is always a gonum matrix with one case a row. The package does not link GoMLX.
package learn
