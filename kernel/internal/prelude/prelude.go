// Package prelude lists the packages that a cell may use without importing them.
package prelude

import (
	"maps"
	"slices"
)

// Module is this module's path.
const Module = "github.com/manymodes/manymodes"

// CellModule is the module that cells are in. Its path lets the code around them import Runtime.
const CellModule = Module + "/cells"

// Runtime is the package that loads and saves a cell's variables.
const Runtime = Module + "/internal/cell"

// Flags are those of the go command for a cell. Linking is most of a cell's delay, and takes a third less
// when the packages have no debug information and no cgo.
const Flags = NoDWARF + " -tags=cell,netgo,osusergo"

// NoDWARF leaves out the debug information.
const NoDWARF = "-gcflags=all=-dwarf=false"

// Paths lists the packages that set-up compiles in advance.
func Paths() []string { return append(slices.Sorted(maps.Values(Packages)), Runtime) }

// Packages maps each name to the package that it means in a cell. Other names are looked for in the
// standard library and in this module.
var Packages = map[string]string{
	"learn":    Module + "/learn",
	"compute":  Module + "/compute",
	"nb":       Module + "/nb",
	"fig":      Module + "/nb/fig",
	"data":     Module + "/nb/data",
	"tables":   Module + "/nb/data/tables",
	"exercise": Module + "/nb/exercise",
	"sfnn":     Module + "/sfnn",
	"baseline": Module + "/sfnn/baseline",
	"dem":      Module + "/dem",
	"mcmc":     Module + "/dem/mcmc",

	"mat":     "gonum.org/v1/gonum/mat",
	"floats":  "gonum.org/v1/gonum/floats",
	"stat":    "gonum.org/v1/gonum/stat",
	"distuv":  "gonum.org/v1/gonum/stat/distuv",
	"distmv":  "gonum.org/v1/gonum/stat/distmv",
	"plot":    "gonum.org/v1/plot",
	"plotter": "gonum.org/v1/plot/plotter",
	"vg":      "gonum.org/v1/plot/vg",

	"graph":   "github.com/gomlx/gomlx/pkg/core/graph",
	"dtypes":  "github.com/gomlx/gomlx/pkg/core/dtypes",
	"shapes":  "github.com/gomlx/gomlx/pkg/core/shapes",
	"tensors": "github.com/gomlx/gomlx/pkg/core/tensors",
	"gonbui":  "github.com/janpfeifer/gonb/gonbui",

	"bytes": "bytes", "cmp": "cmp", "color": "image/color", "context": "context", "errors": "errors",
	"filepath": "path/filepath", "flag": "flag", "fmt": "fmt", "image": "image", "io": "io",
	"log": "log", "maps": "maps", "math": "math", "os": "os", "rand": "math/rand/v2",
	"slices": "slices", "sort": "sort", "strconv": "strconv", "strings": "strings", "sync": "sync",
	"time": "time",
}
