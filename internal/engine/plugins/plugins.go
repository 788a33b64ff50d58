// Package plugins knows where XLA's PJRT plugins are, and which CUDA plugin suits a machine. Set-up and
// the cells share it, so that they agree. It does not link GoMLX.
package plugins

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
)

// PathVar lists the folders that are searched first.
const PathVar = "PJRT_PLUGIN_LIBRARY_PATH"

// Find lists the files of the plugins of a kind, "cpu" or "cuda", best first, without loading any:
// those in PathVar's folders if it is set, the CUDA plugins that set-up has fetched, those in go-xla's
// usual folders, and the one that set-up has built.
func Find(kind string) []string {
	list, isSet := os.LookupEnv(PathVar)
	paths := inFolders(kind, filepath.SplitList(list)...)
	if kind == "cuda" {
		for _, build := range CUDABuilds {
			if build.Fetched() {
				paths = append(paths, build.Plugin())
			}
		}
	}
	// go-xla searches no other folder once PathVar is set, not even the one that it downloads to.
	home, _ := os.UserHomeDir()
	bases, system := []string{home + "/.local/lib", home + "/Library/Application Support"}, []string(nil)
	if !isSet {
		bases = append(bases, "/usr/local/lib")
		system = append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")), "/usr/local/lib", "/usr/lib")
	}
	for _, base := range bases {
		paths = append(paths, inFolders(kind, base+"/go-xla", base+"/go-xla/nvidia", base+"/gomlx/pjrt")...)
	}
	var found []string
	for _, path := range append(paths, inFolders(kind, append(system, env.Plugins())...)...) {
		if !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// fileNames are go-xla's, and then JAX's.
var fileNames = []string{"pjrt_c_api_%s_plugin.so", "pjrt_c_api_%s_plugin.dylib", "pjrt_plugin_%s.so", "pjrt-plugin-%s.so", "xla_%s_plugin.so"}

func inFolders(kind string, folders ...string) (paths []string) {
	for _, folder := range folders {
		for _, name := range fileNames {
			path, _ := filepath.Abs(filepath.Join(folder, fmt.Sprintf(name, kind)))
			if _, err := os.Stat(path); err == nil && folder != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Kind returns "cuda" or "cpu" for a plugin's name or path.
func Kind(plugin string) string {
	if strings.Contains(filepath.Base(plugin), "cuda") {
		return "cuda"
	}
	return "cpu"
}
