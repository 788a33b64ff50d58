package nb

import (
	"testing"

	"github.com/manymodes/manymodes/internal/env"
)

func TestAPathStartsWhereItWasTyped(t *testing.T) {
	t.Setenv(env.ParamsVar, `{"file": "a.csv", "save": "./runs/", "files": "b.csv, c.csv", "empty": ""}`)
	t.Setenv(env.WorkDirVar, "/shell")
	for path, want := range map[string]string{
		"a.csv": "/shell/a.csv", "./runs/": "/shell/runs", "runs/net.model": "/shell/runs/net.model", "c.csv": "/shell/c.csv",
		"typed.csv": "typed.csv", "runs2": "runs2", "/data/a.csv": "/data/a.csv", "": "",
	} {
		if got := Path(path); got != want {
			t.Errorf("Path(%q) is %q, want %q", path, got, want)
		}
	}
}
