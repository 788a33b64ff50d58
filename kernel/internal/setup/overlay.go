package setup

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/manymodes/manymodes/kernel/internal/lock"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// overlayFlags lets the go command read the modules in a home whose disk has no locks. It locks every go.mod
// and go.sum but those that an overlay names, so this one replaces each by itself.
func (in *Install) overlayFlags() []string {
	if !lock.Lacking(in.home) {
		return nil
	}
	same := map[string]string{}
	for _, pattern := range []string{"*/*/go.mod", "*/*/go.sum", "tools/*/*/go.mod", "tools/*/*/go.sum"} {
		names, _ := fs.Glob(os.DirFS(in.home), pattern) // It is well formed.
		for _, name := range names {
			same[filepath.Join(in.home, name)] = filepath.Join(in.home, name)
		}
	}
	content, _ := json.Marshal(map[string]any{"Replace": same}) // Strings always can be.
	file := filepath.Join(in.home, "overlays", step.Key(string(content))+".json")
	_ = step.WriteFile(file, content) // The go command will say if it is missing.
	return []string{"'-overlay=" + file + "'"}
}
