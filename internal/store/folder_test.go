package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/manymodes/manymodes/internal/env"
)

func TestTheLeastRecentlyUsedAreEvicted(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(env.CacheLimitVar, "350B")
	path := func(i int) string {
		return filepath.Join(dir, fmt.Sprintf("%032x.%s", i, []string{"result", "checkpoint"}[i%2]))
	}
	write := func(name string, size int) {
		if err := os.WriteFile(name, make([]byte, size), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(want string) {
		t.Helper()
		entries, err := List(dir)
		got := ""
		for _, e := range entries {
			got += e.Label()
		}
		if got != want || err != nil {
			t.Errorf("the cache holds %q (%v), want %q", got, err, want)
		}
	}
	theirs, draft := filepath.Join(dir, "thesis.result"), filepath.Join(dir, "."+filepath.Base(path(9))+"123")
	write(theirs, 1000)
	write(draft, 10)
	if err := os.Chtimes(draft, time.Time{}, time.Now().Add(-2*abandonedTime)); err != nil {
		t.Fatal(err)
	}
	for i, label := range []string{"a", "b", "c"} {
		write(path(i), 100)
		Wrote(path(i), label)
	}
	expect("cba")
	Used(path(0))
	write(path(3), 100)
	Wrote(path(3), "d")
	expect("dac")
	write(path(4), 500)
	Wrote(path(4), "e")
	expect("e")
	if files, _ := os.ReadDir(dir); len(files) != 3 || files[2].Name() != "thesis.result" {
		t.Errorf("want the entry, its label and the user's own file, but there are %v", files)
	}
}
