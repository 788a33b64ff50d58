package workaround

import (
	"slices"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
)

// GoMLX's own rules. It has none for the first two.
var (
	stockReverseGradient = VJPRegistration[NodeTypeReverse]
	stockPadGradient     = VJPRegistration[NodeTypePad]
	stockConvGradient    = VJPRegistration[NodeTypeConvGeneral]
)

// GoMLX builds the gradients of Convolve and Slice from Reverse, Pad and a convolution with a dilated
// input or unusual axes, none of which it can differentiate. These rules give both a second
// derivative, which score matching needs, and a convolution a first one on the go backend.
func init() {
	VJPRegistration[NodeTypeReverse] = reverseGradient
	VJPRegistration[NodeTypePad] = padGradient
	VJPRegistration[NodeTypeConvGeneral] = convGradient
}

func reverseGradient(node *Node, adjoints []*Node, _ shapes.Shape) []*Node {
	return []*Node{Reverse(adjoints[0], setting[[]int](node, "axes")...)}
}

// padGradient gives the operand the adjoint at its own places, and the filling all the rest.
func padGradient(node *Node, adjoints []*Node, _ shapes.Shape) []*Node {
	kept := unpad(adjoints[0], setting[[]PadAxis](node, "axesConfig"))
	return []*Node{kept, Sub(ReduceAllSum(adjoints[0]), ReduceAllSum(kept))}
}

// unpad is the transpose of padding with zeros. A negative padding cut values off, which get zero.
func unpad(padded *Node, padding []PadAxis) *Node {
	restored, cut := make([]PadAxis, padded.Rank()), false
	for axis, p := range padding {
		restored[axis], cut = PadAxis{Start: max(0, -p.Start), End: max(0, -p.End)}, cut || p.Start < 0 || p.End < 0
	}
	if cut {
		padded = Pad(padded, ScalarZero(padded.Graph(), padded.DType()), restored...)
	}
	ranges := slices.Repeat([]SliceAxisSpec{AxisRange()}, padded.Rank())
	for axis, p := range padding {
		ranges[axis] = AxisRange(max(0, p.Start), padded.Shape().Dim(axis)-max(0, p.End)).Stride(p.Interior + 1)
	}
	return Slice(padded, ranges...)
}

// A convolution holds the settings of one without groups, with no list left empty.
type convolution struct {
	axes                                     ConvolveAxesConfig
	strides, inputDilations, kernelDilations []int
	paddings                                 [][2]int
}

func (c convolution) apply(input, kernel *Node) *Node {
	return ConvGeneral(input, kernel, c.axes, c.strides, c.paddings, c.inputDilations, c.kernelDilations, 1, 1)
}

// convGradient leaves GoMLX the convolutions with groups.
func convGradient(node *Node, adjoints []*Node, shape shapes.Shape) []*Node {
	if setting[int](node, "channelGroupCount") > 1 || setting[int](node, "batchGroupCount") > 1 {
		return stockConvGradient(node, adjoints, shape)
	}
	input, kernel, axes := setting[*Node](node, "input"), setting[*Node](node, "kernel"), setting[ConvolveAxesConfig](node, "axes")
	ones := slices.Repeat([]int{1}, len(axes.InputSpatial))
	orOnes := func(name string) []int { return slices.Concat(setting[[]int](node, name), ones)[:len(ones)] }
	c := convolution{axes: axes, strides: orOnes("strides"), inputDilations: orOnes("inputDilations"), kernelDilations: orOnes("kernelDilations"),
		paddings: slices.Concat(setting[[][2]int](node, "paddings"), make([][2]int, len(ones)))[:len(ones)]}

	forInput, forKernel := c.transposes(input, kernel, node)
	return []*Node{forInput.apply(adjoints[0], Reverse(kernel, axes.KernelSpatial...)), forKernel.apply(input, adjoints[0])}
}

// transposes returns the convolutions of the adjoint with the reversed kernel, and of the input with
// the adjoint, which are the two gradients. In each, the strides trade places with a dilation.
func (c convolution) transposes(input, kernel, output *Node) (forInput, forKernel convolution) {
	a := c.axes
	forInput = convolution{strides: c.inputDilations, inputDilations: c.strides, kernelDilations: c.kernelDilations, axes: ConvolveAxesConfig{
		InputBatch: a.OutputBatch, InputChannels: a.OutputChannels, InputSpatial: a.OutputSpatial,
		KernelInputChannels: a.KernelOutputChannels, KernelOutputChannels: a.KernelInputChannels, KernelSpatial: a.KernelSpatial,
		OutputBatch: a.InputBatch, OutputChannels: a.InputChannels, OutputSpatial: a.InputSpatial}}
	forKernel = convolution{strides: c.kernelDilations, inputDilations: c.inputDilations, kernelDilations: c.strides, axes: ConvolveAxesConfig{
		InputBatch: a.InputChannels, InputChannels: a.InputBatch, InputSpatial: a.InputSpatial,
		KernelInputChannels: a.OutputBatch, KernelOutputChannels: a.OutputChannels, KernelSpatial: a.OutputSpatial,
		OutputBatch: a.KernelInputChannels, OutputChannels: a.KernelOutputChannels, OutputSpatial: a.KernelSpatial}}

	reach := func(x *Node, axis, dilation int) int { return (x.Shape().Dim(axis) - 1) * dilation }
	for i, padding := range c.paddings {
		in, out := reach(input, a.InputSpatial[i], c.inputDilations[i]), reach(output, a.OutputSpatial[i], c.strides[i])
		window, before := reach(kernel, a.KernelSpatial[i], c.kernelDilations[i]), padding[0]
		forInput.paddings = append(forInput.paddings, [2]int{window - before, in - out + before})
		forKernel.paddings = append(forKernel.paddings, [2]int{before, out + window - in - before})
	}
	return forInput, forKernel
}
