package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/env"
)

func inFolder(dir string, cmd *exec.Cmd, vars ...string) *exec.Cmd {
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), vars...)
	return cmd
}

// cloneOfThisTree commits the files as they are now to a new repository, and clones that by URL.
func cloneOfThisTree(t *testing.T) string {
	root, err := filepath.Abs("..")
	must(t, err)
	origin, clone := t.TempDir(), filepath.Join(t.TempDir(), "clone")
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"--work-tree", root, "add", "--all"},
		{"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message", "test"},
		{"clone", "--quiet", "file://" + origin, clone},
	} {
		finish(t, inFolder(origin, exec.Command("git", args...), "GIT_CONFIG_GLOBAL="+os.DevNull), 0)
	}
	return clone
}

func TestInstalledBinaryNeedsNoCheckout(t *testing.T) {
	in := needSetUp(t)
	t.Parallel()
	bin, clone := t.TempDir(), cloneOfThisTree(t)
	const first = "00-a-short-lesson"
	writeNotebook(t, clone+"/notebooks", first, `%%
d := data.SetA.Draw(50, 1)
y := nb.Must(nb.Fit(sfnn.Fit, sfnn.Config{Steps: 5}, d).Sample(nb.Context(), d.X, 1))
nb.Show(fig.New("", "x", "y").Points("", fig.Col(d.X, 0), fig.Col(y, 0)), data.ORL().Name)`)
	finish(t, inFolder(clone, exec.Command("go", "install", "."), "GOBIN="+bin, "GOPROXY=off"), 0)
	must(t, os.RemoveAll(clone))
	in.binary = filepath.Join(bin, "manymodes")

	// A new home, which borrows only what would have to be downloaded.
	home, anywhere := filepath.Join(t.TempDir(), "a home"), t.TempDir()
	must(t, os.Mkdir(home, 0o755))
	for _, part := range []string{"jupyter", "tools"} {
		must(t, os.Symlink(filepath.Join(env.Home(), part), filepath.Join(home, part)))
	}
	vars := []string{env.HomeVar + "=" + home, "PJRT_PLUGIN_LIBRARY_PATH=" + filepath.Dir(in.Plugin)}

	finish(t, inFolder(anywhere, in.command(t, "run", first, "--scale", "smoke", "--out", "out"), vars...), 0)
	if r := readResults(t, anywhere+"/out"); r.Backend != in.Backend || !r.Notebooks[0].OK {
		t.Errorf("%+v", r)
	}
	contains(t, outputsOf(t, anywhere, "out", first+".ipynb"), "image/png")

	edited := writeNotebook(t, anywhere+"/class", first, "// my own notes")
	lab := startLab(t, inFolder(anywhere, in.command(t, "lab", "class"), vars...))
	course, err := filepath.Glob("../notebooks/*.ipynb")
	must(t, err)
	listing := lab.request(t, "GET", "api/contents", nil)
	for _, file := range course {
		contains(t, listing, filepath.Base(file))
	}
	contains(t, lab.request(t, "GET", "api/kernelspecs", nil), "Go (manymodes)", filepath.Join(home, "modules"))
	contains(t, readFile(t, edited), "my own notes")
}

func TestAnotherModuleUsesTheModelsWithoutJupyter(t *testing.T) {
	needSetUp(t)
	t.Parallel()
	root, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	const module = "github.com/manymodes/manymodes"
	// It starts from our requirements, as `go mod tidy` would, but needs no network.
	goMod := strings.Replace(readFile(t, root, "go.mod"), "module "+module, "module example.com/user", 1)
	writeFile(t, dir+"/go.mod", fmt.Appendf(nil, "%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", goMod, module, root))
	writeFile(t, dir+"/go.sum", []byte(readFile(t, root, "go.sum")))
	writeFile(t, dir+"/main.go", []byte(`package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/sfnn"
)

func main() {
	x := mat.NewDense(4, 2, []float64{0, 1, 1, 0, 2, 2, 3, 1})
	net, err := sfnn.Fit(context.Background(), sfnn.Config{Steps: 3}, learn.Pairs{X: x, Y: x})
	if err != nil {
		panic(err)
	}
	_, err = dem.Load("no-such-file")
	fmt.Println("steps:", net.Step(), "refused:", err != nil)
}
`))
	contains(t, finish(t, inFolder(dir, exec.Command("go", "run", "."), "GOPROXY=off", "GOMLX_NO_AUTO_INSTALL=1"), 0), "steps: 3 refused: true")
	linked := finish(t, inFolder(dir, exec.Command("go", "list", "-deps", "."), "GOPROXY=off"), 0)
	for _, unwanted := range []string{"gonb", module + "/kernel", module + "/nb"} {
		if strings.Contains(linked, unwanted) {
			t.Errorf("the models link %s", unwanted)
		}
	}
}
