package kernel_test

import (
	"fmt"
	"os"

	"github.com/manymodes/manymodes/kernel"
)

func ExampleMain() {
	// The command passes the module that it embeds. Here, a mistake gives a message and a status.
	status := kernel.Main(os.DirFS(".."), []string{"run", "--out", os.TempDir(), "--scale", "huge"})
	fmt.Println(status)
	// Output: 1
}
