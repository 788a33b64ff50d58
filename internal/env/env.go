// Package env is the agreement between the command and the cells it starts: the environment
// variables and the product's folders.
package env

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
)

// The variables that users set.
const (
	HomeVar       = "MANYMODES_HOME"
	CacheVar      = "MANYMODES_CACHE"
	CacheLimitVar = "MANYMODES_CACHE_LIMIT" // such as 20GB, or none
	VariablesVar  = "MANYMODES_VARIABLES"   // the folder of kept variables
)

// The variables by which `lab` and `run` pass their flags to cells.
const (
	ScaleVar   = "MANYMODES_SCALE"   // smoke, quick or paper; empty means quick
	DataVar    = "MANYMODES_DATA"    // an absolute path, or empty
	ParamsVar  = "MANYMODES_PARAMS"  // a JSON object of strings, from --set
	ResultsVar = "MANYMODES_RESULTS" // a file to which cells append one JSON results.Entry a line
	ShardsVar  = "MANYMODES_SHARDS"  // in a sweep, the folder in which cells leave their AIS runs
	WorkDirVar = "MANYMODES_WORKDIR" // where the command was typed: relative paths in --set start there
)

// FallBackSuffix, added to the file that ResultsVar names, is the file that a cell makes if CUDA fails it and it runs on the CPU.
const FallBackSuffix = ".cpu"

// Home returns the folder that holds all that set-up installs. Symbolic links are resolved, since
// set-up names what it builds by this path, and two spellings of it would undo each other's work.
func Home() string {
	if dir := os.Getenv(HomeVar); dir != "" {
		return resolved(absolute(dir))
	}
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	return resolved(filepath.Join(base, "manymodes"))
}

// Cache returns the folder of cached models.
func Cache() string {
	if dir := os.Getenv(CacheVar); dir != "" {
		return absolute(dir)
	}
	return filepath.Join(Home(), "cache")
}

// CacheLimit returns the bytes beyond which the cache evicts.
func CacheLimit() (int64, error) {
	limit, err := ParseSize(cmp.Or(os.Getenv(CacheLimitVar), "10GB"))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", CacheLimitVar, err)
	}
	return limit, nil
}

// ParseSize reads a number of bytes such as 500MB or 2GiB. "none" is no limit.
func ParseSize(text string) (int64, error) {
	if text == "none" {
		return math.MaxInt64, nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || strings.Contains(text, ",") { // 1,5GB would be read as 15GB.
		return 0, fmt.Errorf("%q is not a size: write it as 500MB or 1.5GB, or as none", text)
	}
	return int64(min(size, math.MaxInt64)), nil
}

// Plugins returns the folder in which set-up leaves a PJRT plugin that it has built.
func Plugins() string { return filepath.Join(Home(), "plugins") }

func absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return dir
}

// resolved follows the links in an absolute path, whose last parts need not exist yet.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}
