package kernel

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/manymodes/manymodes/kernel/internal/setup"
)

func TestRestoringKeepsEveryVersion(t *testing.T) {
	emptyFolder(t, map[string][]byte{defaultLabDir + "/first.ipynb": []byte("new notes"), defaultLabDir + "/first-mine.ipynb": []byte("old notes"),
		"course/second.ipynb": []byte("notes")})
	expect(t, "restore first", 0, "first-mine-2.ipynb")
	expect(t, "restore first", 0, "already the original")
	expect(t, "restore course/second.ipynb", 0, "Restored")
	expect(t, "restore first --dir course", 0, "Restored")
	expect(t, "restore third", 1, "it has first, second")
	expect(t, "restore first --dir nowhere", 1, "no copy of the course")
	first, second := string(testSource["notebooks/first.ipynb"].Data), string(testSource["notebooks/second.ipynb"].Data)
	for name, want := range map[string]string{
		defaultLabDir + "/first": first, defaultLabDir + "/first-mine": "old notes", defaultLabDir + "/first-mine-2": "new notes",
		"course/first": first, "course/second": second, "course/second-mine": "notes",
	} {
		if got, _ := os.ReadFile(name + extension); string(got) != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestOnlyAuthorsWorkOnACheckoutsOwnNotebooks(t *testing.T) {
	checkout := &setup.Install{Checkout: true, Module: t.TempDir()}
	for author, want := range map[bool]string{false: defaultLabDir, true: courseDir} {
		if got, err := (labOptions{author: author}).folder(checkout, ""); err != nil || got != filepath.Join(checkout.Module, want) {
			t.Errorf("with author %v the lab serves %s (%v)", author, got, err)
		}
	}
	emptyFolder(t, nil)
	expect(t, "lab --author", 1, "inside one")
}
