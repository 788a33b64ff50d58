package xlacpu

import (
	"os"
	"testing"

	"github.com/gomlx/go-xla/pkg/pjrt"

	"github.com/manymodes/manymodes/internal/env"
)

func TestThePluginReadsNoFurtherThanAProgramsEnd(t *testing.T) {
	path := Builder{Dir: env.Plugins()}.Plugin()
	if _, err := os.Stat(path); err != nil {
		t.Skip("set-up has not built this plugin")
	}
	plugin, err := pjrt.GetPlugin(path)
	if err != nil {
		t.Fatal(err)
	}
	client, err := plugin.NewClient(nil)
	if err != nil {
		t.Fatal(err)
	}
	const program = "module @m { func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> } }\n"
	if _, err := client.Compile().WithStableHLO([]byte(program + "#the next object!")[:len(program)]).Done(); err != nil {
		t.Error(err)
	}
}
