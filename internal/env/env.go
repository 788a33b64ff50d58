// Package env is the agreement between the command and the cells it starts: the environment
// variables, the product's folders, and the record of a result.
package env

import (
	"os"
	"path/filepath"
)

// The variables that users set.
const (
	HomeVar  = "MANYMODES_HOME"
	CacheVar = "MANYMODES_CACHE"
)

// The variables by which `lab` and `run` pass their flags to cells.
const (
	ScaleVar   = "MANYMODES_SCALE"   // smoke, quick or paper; empty means quick
	DataVar    = "MANYMODES_DATA"    // an absolute path, or empty
	ParamsVar  = "MANYMODES_PARAMS"  // a JSON object of strings, from --set
	ResultsVar = "MANYMODES_RESULTS" // a file to which cells append one JSON Result a line
	WorkDirVar = "MANYMODES_WORKDIR" // where the command was typed: relative paths in --set start there
)

// Home returns the folder that holds all that set-up installs.
func Home() string {
	if dir := os.Getenv(HomeVar); dir != "" {
		return absolute(dir)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return filepath.Join(base, "manymodes")
}

// Cache returns the folder of cached models.
func Cache() string {
	if dir := os.Getenv(CacheVar); dir != "" {
		return absolute(dir)
	}
	return filepath.Join(Home(), "cache")
}

// Plugins returns the folder in which set-up leaves a PJRT plugin that it has built.
func Plugins() string { return filepath.Join(Home(), "plugins") }

func absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}

// Result is one entry of results.json. Of several with one ID, the last counts.
type Result struct {
	ID       string   `json:"id"`
	Value    float64  `json:"value"`
	StdErr   float64  `json:"stderr"`
	Paper    *float64 `json:"paper,omitempty"`
	Data     string   `json:"data"`
	Warnings []string `json:"warnings"`

	// A result that judges one of a paper's claims states it, and says whether it holds.
	Claim string `json:"claim,omitempty"`
	Holds *bool  `json:"holds,omitempty"`
}
