//go:build !amd64

package gemm

var hasKernel = false

func kernel(*[tileRows * tileColumns]float64, *float64, *float64, int) {
	panic("gemm: no kernel for this processor")
}
