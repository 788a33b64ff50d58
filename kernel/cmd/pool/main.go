// Pool merges shards of AIS for `manymodes sweep`. It is a program apart because the command must
// build without a C compiler, which GoMLX needs. Each argument is a file, and it prints the estimate
// that they give together as JSON.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/manymodes/manymodes/dem/mcmc"
)

func main() {
	if err := pool(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func pool(files []string) (err error) {
	parts := make([]*mcmc.LogZ, len(files))
	for i, file := range files {
		if parts[i], err = mcmc.LoadLogZ(file); err != nil {
			return err
		}
	}
	all, err := mcmc.Merge(parts...)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(all.Estimate)
}
