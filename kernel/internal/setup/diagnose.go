package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/manymodes/manymodes/internal/engine/plugins"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// A Check is the state of one part of the installation.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

const runSetup = "run `manymodes setup`"

// Diagnose tries each part afresh, installs nothing, and leaves in Backend what cells would use.
func (in *Install) Diagnose(ctx context.Context) []Check {
	checks := []Check{{Name: "go", OK: true, Detail: in.goEnv.GOVERSION + " in " + in.goEnv.GOROOT}}
	add := func(name string, ok bool, detail, problem, fix string) {
		if ok {
			checks = append(checks, Check{Name: name, OK: true, Detail: detail})
		} else {
			checks = append(checks, Check{Name: name, Detail: problem, Fix: fix})
		}
	}
	err := in.checkCompiler()
	problem, fix, _ := strings.Cut(fmt.Sprint(err), ": ")
	add("compiler", err == nil, in.goEnv.CC, problem, fix)

	python, version := in.findJupyter(ctx)
	fix = runSetup
	if len(jupyterInstallers()) == 0 {
		fix = jupyterAdvice + "; then " + runSetup
	}
	add("jupyter", python != "", "JupyterLab "+version+" in "+python, "no JupyterLab 4.2 or later, with nbconvert", fix)

	for _, t := range in.tools() {
		add(t.name, in.built(t), in.dirOf(t), "not built", runSetup)
	}
	library := in.Module
	if !step.Done(in.warmDir(), "warm") {
		library += " (to be compiled at the next start)"
	}
	add("library", in.Checkout || step.Done(in.Module, in.moduleKey), library, "not unpacked", runSetup)

	err = writable(env.Cache())
	add("cache", err == nil, env.Cache(), fmt.Sprint(err), "set "+env.CacheVar+" to a folder that you can write to")
	return append(checks, in.diagnoseBackend(ctx))
}

// writable tries dir, or the nearest folder above it that exists.
func writable(dir string) error {
	file, err := os.CreateTemp(dir, ".doctor-*")
	if errors.Is(err, os.ErrNotExist) && filepath.Dir(dir) != dir {
		return writable(filepath.Dir(dir))
	}
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func (in *Install) diagnoseBackend(ctx context.Context) Check {
	check := Check{Name: "backend", Fix: runSetup}
	r, err := parseRequest(os.Getenv(backendVar))
	if err != nil {
		check.Detail, check.Fix, _ = strings.Cut(err.Error(), ": ")
		return check
	}
	if r.devices == nil {
		in.Backend = Backend{Name: "go", config: r.config}
		return Check{Name: check.Name, OK: true, Detail: "go, as " + backendVar + " asks; XLA is 10 to 20 times faster"}
	}
	if !in.built(in.tool("device")) {
		check.Detail = "not tried, since the device's program is not built"
		return check
	}
	var notes []string
	for _, failure := range in.choose(ctx, r, false) {
		notes = append(notes, failure.Error())
	}
	if in.Backend.Name != "" {
		if in.Backend.Name != onGPU && len(r.devices) > 1 && plugins.HasGPU() {
			notes = append(notes, "This machine has an NVIDIA GPU that is not used. To use it, "+cudaAdvice()+".")
		}
		detail := append([]string{in.Backend.Name + " from " + in.Backend.Plugin}, notes...)
		return Check{Name: check.Name, OK: true, Detail: strings.Join(detail, "\n")}
	}
	check.Detail = "no " + strings.Join(r.devices, " or ") + " plugin for XLA works"
	if r.config == "" {
		in.Backend = Backend{Name: "go", config: "go"}
		check.Detail += ", so cells would run on go, 10 to 20 times slower"
	}
	check.Detail = strings.Join(append([]string{check.Detail}, notes...), "\n")
	check.Fix = "unset " + noDownloadVar + " to let GoMLX download a plugin, or install micromamba and g++ to have one built; then " + runSetup
	if r.devices[len(r.devices)-1] == "cuda" {
		check.Fix = cudaAdvice()
	}
	return check
}
