package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/manymodes/manymodes/internal/env"
)

func hubPrograms(t *testing.T) string {
	cache, err := os.UserCacheDir()
	bin := filepath.Join(cache, "manymodes-hub", "bin")
	if err != nil || !exists(bin+"/jupyterhub") {
		lacks(t, "JupyterHub")
	}
	return bin
}

// localHub is the shipped configuration, with processes in place of containers. They start from the
// image's entry point with the image's command.
const localHub = `
load_subconfig(%q)
c.JupyterHub.bind_url, c.JupyterHub.hub_port, c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:%s", %s, "http://127.0.0.1:%s"
del c.JupyterHub["ip"]
c.JupyterHub.hub_ip = "127.0.0.1"
c.JupyterHub.authenticator_class, c.DummyAuthenticator.password = "dummy", %q
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = %q
c.Spawner.cmd, c.Spawner.args = [%q, "lab"], ["--allow-root"]
c.Spawner.env_keep = list(__import__("os").environ)
`

// startHub returns the hub's address, and the folder of its users' homes.
func startHub(t *testing.T, in installation, password string) (address, homes string) {
	bin, dir, port := hubPrograms(t), t.TempDir(), freePort(t)
	checkout, err := filepath.Abs("..")
	must(t, err)
	finish(t, in.command(t, "setup", "--register", dir+"/jupyter"), 0)
	goFolders, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOENV").Output()
	must(t, err)
	// The single-user servers share the installation, as they share the image's. They find the course
	// in this checkout, so that set-up has no second copy of the library to compile.
	writeFile(t, dir+"/bin/manymodes", fmt.Appendf(nil, "#!/bin/sh\ncd %q && exec %q \"$@\"\n", checkout, in.binary))
	must(t, os.Chmod(dir+"/bin/manymodes", 0o755))
	hub := exec.Command(bin+"/jupyterhub", "-f", writeFile(t, dir+"/config.py", fmt.Appendf(nil, localHub,
		checkout+"/docker/jupyterhub_config.py", port, freePort(t), freePort(t), password, dir+"/{username}", checkout+"/docker/start")))
	hub.Dir = dir
	hub.Env = append(os.Environ(), "PATH="+dir+"/bin:"+os.Getenv("PATH")+":"+bin, "JUPYTER_PATH="+dir+"/jupyter", "MANYMODES_STUDENTS=ada,ben",
		"MANYMODES_SCALE=smoke", env.HomeVar+"="+env.Home(), env.CacheVar+"=", env.VariablesVar+"=", "GOPROXY=off", "GOMLX_NO_AUTO_INSTALL=1")
	for i, folder := range strings.Split(strings.TrimSpace(string(goFolders)), "\n") {
		hub.Env = append(hub.Env, []string{"GOCACHE", "GOMODCACHE", "GOENV"}[i]+"="+folder)
	}
	daemon(t, hub)
	waitFor(t, "the hub", func() bool {
		connection, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && connection.Close() == nil
	})
	return "http://127.0.0.1:" + port, dir
}

func TestAClassOnJupyterHub(t *testing.T) {
	installed := needSetUp(t)
	password := fmt.Sprint("p", time.Now().UnixNano())
	address, homes := startHub(t, installed, password)
	for _, student := range []string{"ada", "ben"} {
		t.Run(student, func(t *testing.T) {
			work := filepath.Join(homes, student, "work")
			writeNotebook(t, work, "exercise", `func scale(context.Context, int) (string, error) { fmt.Println("computed"); return nb.Scale(), nil }
kept := 1
fmt.Println(nb.Cache(scale, 0), os.Getenv("USER"))
nb.Live(func(c *nb.Controls) fig.Figure { return fig.New("", "x", "y").XRange(0, 1+c.Slider("x", 0, 1, 0.5)) })`)
			p := openBrowser(t)
			waitFor(t, "the login page", func() bool {
				p.do(chromedp.Navigate(address + "/hub/login?next=/hub/user-redirect/lab/tree/exercise.ipynb"))
				return p.until(`String(!!document.querySelector('#username_input'))`) == "true"
			})
			p.do(chromedp.SendKeys(chromedp.CSS("#username_input"), student), chromedp.SendKeys(chromedp.CSS("#password_input"), password+"\n"))
			waitFor(t, "the student's lab", func() bool { // The page is replaced several times on the way.
				ready, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool](`!!document.querySelector('.jp-Notebook')`))
				return ready
			})
			p.awaitKernel()
			p.run(1)
			contains(t, p.finished(1, 1), "computed", "smoke "+student)
			p.set(in(1, "input[type=range]"), 0.37)
			p.until(in(1, panelPicture) + ".alt.startsWith('x = 0.37. ')")
			p.screenshot("hub-" + student)
			if results, _ := filepath.Glob(work + "/.models/*.result"); len(results) != 1 || !exists(work+"/00-start-here.ipynb") {
				t.Errorf("%s lacks a course or a cache of their own: %v", student, results)
			}
			if values, _ := filepath.Glob(work + "/.variables/*/*/*.value"); len(values) != 1 {
				t.Errorf("the variables in %s's volume are %v", student, values)
			}
		})
	}
}

func TestTheHubAsksDockerForOneGPUAndAShareOfTheMachine(t *testing.T) {
	cmd := exec.Command(hubPrograms(t)+"/python", "-c", `
from types import SimpleNamespace as Object
from traitlets.config.loader import PyFileConfigLoader
c = PyFileConfigLoader("../docker/jupyterhub_config.py").load_config()
for id in 1, 2:
    spawner = Object(user=Object(id=id), extra_host_config=c.DockerSpawner.extra_host_config)
    c.Spawner.pre_spawn_hook(spawner)
    print(c.DockerSpawner.image, spawner.extra_host_config["device_requests"][0]["DeviceIDs"], spawner.extra_host_config["cap_drop"])
print(c.Spawner.mem_limit, c.Spawner.cpu_limit)`)
	cmd.Env = append(os.Environ(), "MANYMODES_STUDENTS=ada,ben", "MANYMODES_GPUS=2,3")
	contains(t, finish(t, cmd, 0), "manymodes:cuda ['3'] ['ALL']\nmanymodes:cuda ['2']", "8G 2.0")
}
