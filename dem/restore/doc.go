// Package restore denoises and inpaints whole pictures, with a density of small patches as the prior.
//
// Each overlapping patch is replaced by its posterior mean, which has the least expected squared
// error, and the patches are averaged where they overlap. Under an energy that mean comes from one
// HMC chain a patch. Under the Gaussian prior it is exact: the Wiener filter.
//
// A picture is a matrix of grey values, height×width.
//
// The paper has no restoration. denoise.go has the Wiener filter and the posterior under noise,
// inpaint.go the Gaussian's conditional mean and the posterior of missing pixels, posterior.go the
// chains, prior.go the basis of the whitened space, and patches.go the cutting and averaging.
package restore
