package kernel

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/kernel/internal/catalog"
)

func TestDataGetThenList(t *testing.T) {
	content := []byte("some pixels")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	defer server.Close()
	sets := []catalog.Set{{Name: "toy", Folder: "toys", Terms: "CC0", Files: []catalog.File{
		{URL: server.URL + "/toy.bin", Bytes: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))},
	}}}
	var out strings.Builder
	a, dir := app{testSource, &out, io.Discard}, t.TempDir()
	for _, err := range []error{a.listSets(sets, dir), a.getSets(t.Context(), sets, dir), a.listSets(sets, dir)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if !regexp.MustCompile(`(?s)toy +absent.*Use it with --data .*toy +present`).MatchString(out.String()) {
		t.Errorf("printed\n%s", out.String())
	}
	if got, _ := os.ReadFile(dir + "/toys/toy.bin"); string(got) != string(content) {
		t.Errorf("downloaded %q", got)
	}
}

func TestDataCommandWithoutADownload(t *testing.T) {
	emptyFolder(t, nil)
	for line, want := range map[string]string{"data list": "built in", "data get ORL": "needs no download", "data get nonesuch": "nonesuch"} {
		status, stdout, stderr := command(t, line)
		if !strings.Contains(stdout+stderr, want) || (status != 0) != (want == "nonesuch") {
			t.Errorf("%s: status %d, %s%s", line, status, stdout, stderr)
		}
	}
}
