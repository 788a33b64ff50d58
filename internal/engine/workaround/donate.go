package workaround

import "github.com/gomlx/gomlx/pkg/core/graph"

// Alias lets XLA write the program's output of that number over an input of the same shape, in a
// call that donates the input. GoMLX's DonateTensorBuffer alone only frees the buffer after the
// call, since nothing in the program that it emits says that an input may be written over.
func Alias(input *graph.Node, output int) {
	for _, value := range emitted(input) {
		value.Attributes = map[string]any{"tf.aliasing_output": int32(output)}
	}
}
