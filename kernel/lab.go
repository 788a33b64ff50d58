package kernel

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/setup"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

const (
	firstNotebook = "00-start-here" + extension
	defaultLabDir = "manymodes-notebooks"
)

// Left alone, JupyterLab asks about its news over the first notebook and looks for updates. It also
// shows the kernel as "Unknown" until a cell has run, since it ignores the one status message that
// GoNB sends at the start.
//
//go:embed page_config.json
var pageConfig []byte

var urlPath = regexp.MustCompile(`^/[\w./@~-]*$`)

type labOptions struct {
	settings
	ip        string
	baseURL   string
	port      int
	exactPort bool
	noBrowser bool
	author    bool
}

func (a app) labCommand() *cobra.Command {
	var o labOptions
	cmd := &cobra.Command{
		Use:   "lab [DIR]",
		Short: "Open the course in JupyterLab",
		Long: `Set up what is missing, copy the course into DIR, and open JupyterLab there, on loopback with a token.
Files that are already in DIR are never overwritten; "manymodes restore" brings an original back.
DIR is by default ` + defaultLabDir + `: at the top of a checkout, or else in the working folder.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.exactPort = cmd.Flags().Changed("port")
			return a.lab(cmd.Context(), append(args, "")[0], o)
		},
	}
	o.addFlags(cmd)
	cmd.Flags().IntVar(&o.port, "port", 8888, "port to listen on; left unsaid, the next free one is taken")
	cmd.Flags().StringVar(&o.ip, "ip", "127.0.0.1", "`address` to listen on; whoever reaches it with the token can run code as you")
	cmd.Flags().StringVar(&o.baseURL, "base-url", "/", "the `PATH` to serve under, for a proxy in front of the lab")
	cmd.Flags().BoolVar(&o.noBrowser, "no-browser", false, "only print the address")
	cmd.Flags().BoolVar(&o.author, "author", false, "edit the checkout's own notebooks, instead of a copy")
	return cmd
}

// folder returns the folder to serve.
func (o labOptions) folder(install *setup.Install, dir string) (string, error) {
	switch {
	case o.author && !install.Checkout:
		return "", errors.New("--author edits the notebooks of a checkout: run it inside one")
	case o.author && dir != "":
		return "", errors.New("--author edits the checkout's notebooks, so it takes no folder")
	case o.author:
		return filepath.Join(install.Module, courseDir), nil
	case isFile(dir):
		return "", fmt.Errorf("%s is a file: give lab the folder to work in", dir)
	}
	return workFolder(install, dir)
}

func (a app) lab(ctx context.Context, dir string, o labOptions) error {
	if o.port < 1 || o.port > 65535 {
		return fmt.Errorf("--port %d: use a number from 1 to 65535", o.port)
	}
	if net.ParseIP(o.ip) == nil && o.ip != "localhost" {
		return fmt.Errorf("--ip %q is not an address, such as 127.0.0.1", o.ip)
	}
	if !urlPath.MatchString(o.baseURL) {
		return fmt.Errorf("--base-url %q is not the path of an address, such as /node/gpu7/8888/", o.baseURL)
	}
	o.baseURL = strings.TrimSuffix(path.Clean(o.baseURL), "/") + "/"
	install, err := setup.Inspect(ctx, a.source, a.stderr)
	if err != nil {
		return err
	}
	if dir, err = o.folder(install, dir); err != nil {
		return err
	}
	// A damaged notebook must not stop the lab, which is where it can be mended.
	course, _ := a.chooseNotebooks(install, nil)
	own, _ := a.chooseNotebooks(install, []string{dir})
	vars, err := o.variables(append(own, course...))
	if err != nil {
		return err
	}
	if err := a.copyCourse(install, dir); err != nil {
		return err
	}
	if err := install.Ensure(ctx, setup.Options{}); err != nil {
		return err
	}
	w, err := newWorkspace(install)
	if err != nil {
		return err
	}
	defer w.remove()
	if err := w.WriteKernelspec(w.dir, vars); err != nil {
		return err
	}
	if err := step.WriteFile(w.file("labconfig/page_config.json"), pageConfig); err != nil {
		return err
	}
	a.trustCourse(ctx, w, dir)
	return a.serve(ctx, w, dir, o)
}

func (o labOptions) jupyterArguments(dir string) []string {
	args := []string{"-m", "jupyterlab",
		"--ServerApp.root_dir=" + dir, "--ServerApp.ip=" + o.ip, "--ServerApp.port=" + strconv.Itoa(o.port),
		"--ServerApp.base_url=" + o.baseURL,
		"--MappingKernelManager.default_kernel_name=" + setup.KernelName,
		"--LabApp.extension_manager=readonly", // The usual one calls PyPI.
	}
	if isFile(filepath.Join(dir, firstNotebook)) {
		args = append(args, "--LabApp.default_url=/lab/tree/"+firstNotebook)
	}
	if o.exactPort {
		args = append(args, "--ServerApp.port_retries=0")
	}
	if o.noBrowser {
		args = append(args, "--no-browser")
	}
	if os.Geteuid() == 0 {
		args = append(args, "--allow-root")
	}
	return args
}

// serve runs JupyterLab until it is shut down or ctx ends.
func (a app) serve(ctx context.Context, w workspace, dir string, o labOptions) error {
	log, err := os.Create(w.file("lab.log"))
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // Only the child writes to it.
	token := cmp.Or(os.Getenv("JUPYTER_TOKEN"), rand.Text())
	server := w.python(ctx, o.jupyterArguments(dir)...)
	server.Env = append(server.Env, "JUPYTER_TOKEN="+token)
	// Python imports from its working folder, where a random.py of the user's would break Jupyter.
	server.Dir, server.Stdout, server.Stderr = w.dir, log, log
	if err := server.Start(); err != nil {
		return err
	}
	finished := make(chan error, 1)
	go func() { finished <- server.Wait() }()
	poll := time.NewTicker(100 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case <-poll.C:
			if address, ok := listeningAt(w, o.ip); ok {
				poll.Stop()
				a.say("JupyterLab is serving %s at %s scale on %s. Open\n\n    http://%s%s?token=%s\n", dir, o.scale, w.Backend.Name, address, o.baseURL, token)
				a.say("Models are kept in %s, and the log is %s.\nStop with Ctrl-C.", env.Cache(), log.Name())
			}
		case err := <-finished:
			if err == nil || ctx.Err() != nil {
				return nil
			}
			content, _ := os.ReadFile(log.Name())
			return fmt.Errorf("JupyterLab stopped (%w):\n%s", err, step.Tail(string(content), 6))
		}
	}
}

// listeningAt reads the file that the server writes once it has settled on a port.
func listeningAt(w workspace, ip string) (address string, ok bool) {
	files, _ := fs.Glob(os.DirFS(w.dir), "runtime/jpserver-*.json")
	if len(files) == 0 {
		return "", false
	}
	var server struct{ Port int }
	if content, err := os.ReadFile(w.file(files[0])); err != nil || json.Unmarshal(content, &server) != nil {
		return "", false
	}
	if net.ParseIP(ip).IsUnspecified() {
		ip = "127.0.0.1"
	}
	address = net.JoinHostPort(ip, strconv.Itoa(server.Port))
	connection, err := net.DialTimeout("tcp", address, time.Second) // The file comes before it listens.
	return address, err == nil && connection.Close() == nil
}
