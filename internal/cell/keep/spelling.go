package keep

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Qualified matches path.Name in a spelling, or else a struct's tag, which may look like one. Most
// cells never need it, and it takes a while to compile.
var Qualified = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|([\pL\pN_][\pL\pN_./~%-]*)\.([\pL\pN_·]+)`)
})

// Writable reports whether a cell may name all that a spelling takes from libraries.
func Writable(spelling string) bool {
	for _, parts := range Qualified().FindAllStringSubmatch(spelling, -1) {
		path, folders := parts[1], "/"+parts[1]+"/"
		initial, _ := utf8.DecodeRuneInString(parts[2])
		private := strings.Contains(folders, "/internal/") || strings.Contains(folders, "/vendor/") || strings.Contains(path, "%")
		ours := strings.HasPrefix(path, "github.com/manymodes/manymodes/internal/")
		if path != "" && path != "main" && (!unicode.IsUpper(initial) || (private && !ours)) {
			return false
		}
	}
	return true
}
