package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

func TestPrune(t *testing.T) {
	const declared = `package main
import (
	"fmt"
	rand "math/rand/v2"
	. "github.com/gomlx/gomlx/pkg/core/graph"
	"` + prelude.Module + `/sfnn"
)
func model() *sfnn.Model {
	return rand.N(1)
}
func energy(v *Node) {}
func viaModel() { model() }
func points() {}
`
	first, _ := prune([]byte(declared + "func main() {}"))
	for rest, want := range map[string]string{
		"func main() { fmt.Println(points) }":         "fmt=fmt _=math/rand/v2",
		"func main() { viaModel() }":                  "",
		"func main() { energy(nil) }":                 "",
		"var m = model; func main() {}":               "",
		"func init() { model() }; func main() {}":     "",
		"func (T) M() { viaModel() }; func main() {}": "",
	} {
		declarations, pruned := prune([]byte(declared + rest))
		if bytes.Equal(declarations, first) != strings.HasPrefix(rest, "func main") {
			t.Errorf("%s: the declarations are\n%s", rest, declarations)
		}
		if (pruned == nil) != (want == "") {
			t.Errorf("%s: pruned to\n%s", rest, pruned)
		} else if pruned != nil && (importsOf(t, pruned) != want || bytes.Count(pruned, []byte("\n")) != strings.Count(declared, "\n") ||
			!bytes.Contains(pruned, []byte("func points"))) {
			t.Errorf("%s: pruned to\n%s", rest, pruned)
		}
	}
}
