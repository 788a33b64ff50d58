// Manymodes is a notebook lab for stochastic feedforward nets and deep energy models.
//
//	manymodes lab    opens the course in JupyterLab
//	manymodes run    runs it without a browser
//	manymodes help   lists the rest
package main

import (
	"embed"
	"os"

	"github.com/manymodes/manymodes/kernel"
)

// source is the library and the course, so that an installed binary needs no checkout.
//
//go:embed go.mod go.sum compute dem internal kernel learn nb notebooks sfnn
var source embed.FS

func main() {
	os.Exit(kernel.Main(source, os.Args[1:]))
}
