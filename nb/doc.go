// Package nb is what a notebook cell calls: displays, a cache of trained models, the notebook's
// parameters, and recorded results, which [ReadSweep] reads back.
//
// A cell's variables live on until the kernel restarts. [Fit] and [Cache] also keep an expensive
// result across restarts, and compute it again only when its inputs or its code change:
//
//	model := nb.Fit(sfnn.Fit, sfnn.Config{}, data.SetA.Draw(3000, 1))
//
// A cell has no caller to return an error to, so functions here report the error and end the
// cell, as [Check] does. All of them also work in a plain Go program, where text is printed
// and pictures are written to files.
package nb
