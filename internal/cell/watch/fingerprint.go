package watch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// largestHashed is the size up to which a single file is read whole.
const largestHashed = 32 << 20

// deepest ends the walk of a folder that holds a link to itself.
const deepest = 8

// Fingerprint returns a text that changes when a file or folder does, or comes into being. A file
// counts by its content. A large one, or one inside a folder, counts by its size and time.
func Fingerprint(path string) string {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= largestHashed {
		if content, err := os.ReadFile(path); err == nil {
			return fmt.Sprintf("%x", sha256.Sum256(content))
		}
	}
	return Outline(path)
}

// Outline is a Fingerprint that opens no file: it goes by names, sizes and times alone.
func Outline(path string) string {
	h := sha256.New()
	describe(h, path, deepest)
	return hex.EncodeToString(h.Sum(nil))
}

func describe(w io.Writer, path string, depth int) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		_, _ = fmt.Fprintln(w, "absent")
	case !info.IsDir():
		_, _ = fmt.Fprintln(w, info.Size(), info.ModTime().UnixNano())
	case depth > 0:
		entries, _ := os.ReadDir(path) // What cannot be listed cannot be read either.
		for _, entry := range entries {
			_, _ = fmt.Fprintf(w, "%d %q ", depth, entry.Name())
			describe(w, filepath.Join(path, entry.Name()), depth-1)
		}
	}
}
