// Package nb is what a notebook cell calls: displays, a cache of trained models, the notebook's
// parameters, and recorded results.
//
// GoNB runs each cell as a new process, so no variable outlives a cell. A notebook therefore
// declares functions, and wraps the expensive ones in [Fit] or [Cache]:
//
//	func model() *sfnn.Model { return nb.Fit(sfnn.Fit, sfnn.Config{}, data.SetA.Draw(3000, 1)) }
//
// A cell has no caller to return an error to, so functions here print the error and end the
// process, as [Check] does. All of them also work in a plain Go program, where text is printed
// and pictures are written to files.
package nb
