// Package installer takes the place of go-xla's in a cell. Set-up has installed the plugins, and the
// real package would link a web client into every cell that computes.
package installer

import "errors"

// VerbosityLevel is how much an installer says.
type VerbosityLevel int

// Normal is the usual level.
const Normal VerbosityLevel = 1

var errInCell = errors.New("a cell cannot install a plugin: run `manymodes setup`")

// AutoInstall leaves the plugins as they are.
func AutoInstall(string, bool, VerbosityLevel) error { return nil }

// CPUAutoInstall refuses.
func CPUAutoInstall(string, bool, VerbosityLevel) error { return errInCell }

// DefaultHomeLibPath refuses.
func DefaultHomeLibPath() (string, error) { return "", errInCell }
