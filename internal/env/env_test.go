package env

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTwoSpellingsOfAHomeAreOneHome(t *testing.T) {
	disk, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(disk, link); err != nil {
		t.Fatal(err)
	}
	for _, below := range []string{"", "not/made/yet"} {
		t.Setenv(HomeVar, filepath.Join(disk, below))
		want := Home()
		t.Setenv(HomeVar, filepath.Join(link, below)+"/")
		if got := Home(); got != want {
			t.Errorf("through the link the home is %s, not %s", got, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"0": 0, "500MB": 5e8, "1.5 gb": 15e8, "2GiB": 2 << 30} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%s is %d bytes (%v), want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "big", "-1GB", "1,5GB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}
