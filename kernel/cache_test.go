package kernel

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// expect runs a command, and checks its status and all that it printed.
func expect(t *testing.T, line string, wantStatus int, wants ...string) {
	t.Helper()
	status, stdout, stderr := command(t, line)
	for _, want := range wants {
		if status != wantStatus || !strings.Contains(stdout+stderr, want) {
			t.Errorf("%s: want status %d and %q, got %d and:\n%s%s", line, wantStatus, want, status, stdout, stderr)
		}
	}
}

func TestListingAndPruningTheCache(t *testing.T) {
	emptyFolder(t, map[string][]byte{"cache/notes.txt": []byte("mine")})
	t.Setenv(env.CacheLimitVar, "")
	expect(t, "cache", 0, "0 entries", "10 GB")
	t.Setenv(env.CacheVar, "cache")
	for days := range 4 {
		path := filepath.Join("cache", fmt.Sprintf("%032x.checkpoint", days))
		if err := step.WriteFile(path, make([]byte, 1000)); err != nil {
			t.Fatal(err)
		}
		store.Wrote(path, fmt.Sprint("net ", days))
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(days)*25*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, "cache list", 0, "2 days ago  1.0 kB  checkpoint  net 2", "4 entries, of 4.0 kB")
	expect(t, "cache prune --keep lots", 1, "not a size")
	expect(t, "cache prune --older-than 30", 1, "such as 90m")
	expect(t, "cache prune", 0, "Removed 0 entries")
	expect(t, "cache prune --all -n", 0, "net 0", "Would remove 4")
	expect(t, "cache prune --older-than 3d", 0, "Removed 1 entry")
	expect(t, "cache prune --keep 1.5kB", 0, "Removed 2 entries")
	expect(t, "cache", 0, "net 0", "1 entry")
	expect(t, "cache prune --all", 0, "Kept 0 entries")
	if files, _ := os.ReadDir("cache"); len(files) != 1 {
		t.Errorf("only the user's file should be left, but there are %v", files)
	}
	t.Setenv(env.CacheLimitVar, "huge")
	expect(t, "run --out o", 1, env.CacheLimitVar)
}
