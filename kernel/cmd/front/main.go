// Front is the kernel that Jupyter starts. It stands in front of GoNB, and adds what a notebook's
// user expects: variables that live on, errors that name their cell and stop the queue, an
// interrupt that always works, and completion.
//
// Package program turns each cell into Go, and package toolchain builds it. GoNB holds the session
// that it runs in: the folder, the environment, standard input, and the pipes of gonbui and its
// widgets. GoNB also runs shell commands, scripts and the % commands that are not in commands.go.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/wire"
)

type options struct {
	connection, gonb, module, goRoot, device string
	link                                     []string
}

func main() {
	var o options
	flag.StringVar(&o.connection, "kernel", "", "Jupyter's connection file")
	flag.StringVar(&o.gonb, "gonb", "", "GoNB's executable")
	flag.StringVar(&o.module, "module", "", "the folder of the manymodes that cells import")
	flag.StringVar(&o.goRoot, "goroot", "", "the Go toolchain")
	flag.StringVar(&o.device, "device", "", "the folder of the device's program, and of the go-xla by which cells call it")
	link := flag.String("link", "", "the linker's flags, if cells can be built without the go command")
	socket := flag.String("lend", "", "run as GoNB's cell, and lend its session to the kernel at this socket")
	flag.Parse()
	o.link = strings.Fields(*link)
	var err error
	if *socket != "" {
		err = lend(*socket)
	} else {
		err = serve(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manymodes kernel:", err)
		os.Exit(1)
	}
}

func serve(o options) error {
	var connection wire.Connection
	content, err := os.ReadFile(o.connection)
	if err == nil {
		err = json.Unmarshal(content, &connection)
	}
	if err != nil {
		return err
	}
	sockets, err := connection.Listen(context.Background())
	if err != nil {
		return err
	}
	signalled, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	life, end := context.WithCancelCause(signalled)
	defer end(nil)
	k, err := newKernel(life, end, o, sockets)
	if err != nil {
		return err
	}
	defer k.close()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	parent, watch := os.Getppid(), time.NewTicker(time.Second)
	for {
		select {
		case <-interrupts:
			k.interrupt()
		case <-watch.C:
			if os.Getenv("JPY_PARENT_PID") != "" && os.Getppid() != parent { // Jupyter was killed.
				return nil
			}
		case <-life.Done():
			if cause := context.Cause(life); cause != context.Canceled && signalled.Err() == nil {
				return cause
			}
			return nil
		}
	}
}
