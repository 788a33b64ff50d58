package kernel

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/results"
)

// A scrubber replaces this machine's folders with names that mean the same anywhere, so that
// outputs can be shared and committed.
type scrubber []replacement

type replacement struct {
	folder  string
	pattern *regexp.Regexp
	name    string
}

func localPaths(w workspace, o runOptions) scrubber {
	userHome, _ := os.UserHomeDir()
	goRoot, goModules := w.GoFolders()
	// Of two names for one folder, the first is used.
	return newScrubber(
		".", ".", o.data, "$DATA", env.Cache(), "$"+env.CacheVar, w.Module, "manymodes", env.Home(), "$"+env.HomeVar,
		o.out, "$OUT", goRoot, "$GOROOT", goModules, "$GOMODCACHE", userHome, "~", os.TempDir(), "$TMPDIR")
}

// newScrubber takes pairs of a folder and its replacement.
func newScrubber(pairs ...string) scrubber {
	var s scrubber
	for pair := range slices.Chunk(pairs, 2) {
		folder, err := filepath.Abs(pair[0])
		if err != nil || pair[0] == "" || folder == "/" {
			continue
		}
		// Whole paths only: the same letters can turn up in a URL or inside a picture's base64.
		pattern := regexp.MustCompile(`(^|[^\w+/.~-])` + regexp.QuoteMeta(strings.ToValidUTF8(folder, "\uFFFD")) + `($|[^\w+.-]|\.(?:\s|$))`)
		s = append(s, replacement{folder, pattern, strings.ReplaceAll(pair[1], "$", "$$")})
	}
	slices.SortStableFunc(s, func(a, b replacement) int { return len(b.folder) - len(a.folder) })
	return s
}

func (s scrubber) scrub(text string) string {
	for _, r := range s {
		// Twice, since two neighbours share the character between them.
		for pass := 0; pass < 2 && strings.Contains(text, r.folder); pass++ {
			text = r.pattern.ReplaceAllString(text, "${1}"+r.name+"${2}")
		}
	}
	return text
}

// scrubNotebook scrubs the outputs, and leaves what the author wrote.
func (s scrubber) scrubNotebook(content []byte) ([]byte, error) {
	var parsed map[string]any
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		return nil, err
	}
	cells, _ := parsed["cells"].([]any)
	for _, cell := range cells {
		if fields, ok := cell.(map[string]any); ok {
			s.scrubValue(fields["outputs"])
		}
	}
	return results.Encode(parsed)
}

func (s scrubber) scrubValue(value any) any {
	switch v := value.(type) {
	case string:
		return s.scrub(v)
	case []any:
		for i := range v {
			v[i] = s.scrubValue(v[i])
		}
	case map[string]any:
		for key := range v {
			if !strings.HasPrefix(key, "image/") {
				v[key] = s.scrubValue(v[key])
			}
		}
	}
	return value
}
