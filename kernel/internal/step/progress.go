package step

import (
	"fmt"
	"io"
	"os"
	"time"
)

// Show runs work and reports the time that it takes: in place on a terminal, else line by line.
func Show(progress io.Writer, title string, work func() error) error {
	start := time.Now()
	say := func(format string) { _, _ = fmt.Fprintf(progress, format, title, time.Since(start).Seconds()) }
	period, running, erase := 30*time.Second, "%s ... %.0f s\n", ""
	if isTerminal(progress) {
		erase = "\r\x1b[K"
		period, running = time.Second, erase+"%s ... %.0f s"
		say(running)
	} else {
		_, _ = fmt.Fprintf(progress, "%s ...\n", title)
	}
	finished := make(chan error, 1)
	go func() { finished <- work() }()
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			say(running)
		case err := <-finished:
			if err != nil {
				say(erase + "%s: stopped after %.0f s\n")
			} else {
				say(erase + "%s: done in %.0f s\n")
			}
			return err
		}
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"
}
