package gemm

import "golang.org/x/sys/cpu"

var hasKernel = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// kernel sets tile to the product of a 4×n panel and an n×12 panel, with n at least 1.
//
//go:noescape
func kernel(tile *[tileRows * tileColumns]float64, left, right *float64, n int)
