//go:build prelude

package prelude

// These imports keep in go.mod and go.sum all that the packages of the prelude need, whether or
// not the rest of the module uses them.
import (
	_ "github.com/gomlx/gomlx/pkg/core/dtypes"
	_ "github.com/gomlx/gomlx/pkg/core/graph"
	_ "github.com/gomlx/gomlx/pkg/core/shapes"
	_ "github.com/gomlx/gomlx/pkg/core/tensors"
	_ "github.com/janpfeifer/gonb/gonbui"
	_ "gonum.org/v1/gonum/floats"
	_ "gonum.org/v1/gonum/mat"
	_ "gonum.org/v1/gonum/stat"
	_ "gonum.org/v1/gonum/stat/distmv"
	_ "gonum.org/v1/gonum/stat/distuv"
	_ "gonum.org/v1/plot"
	_ "gonum.org/v1/plot/plotter"
	_ "gonum.org/v1/plot/vg"
)
