package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/manymodes/manymodes/kernel/internal/step"
)

// JobCommand is the hidden subcommand that runs the job in a folder.
const JobCommand = "sweep-job"

const visibleDevicesVar = "CUDA_VISIBLE_DEVICES"

// gpus names the cards that this process may use.
func gpus(ctx context.Context) []string {
	list, chosen := os.LookupEnv(visibleDevicesVar)
	if !chosen {
		list, _ = step.Output(step.Command(ctx, nil, "nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"))
	}
	if list == "-1" {
		return nil
	}
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

// RunLocally runs the missing jobs, so many at a time. If that is zero it is one for each GPU, or
// else one for every four cores, since XLA spreads a job over several.
func (p Plan) RunLocally(ctx context.Context, program string, atOnce int, progress io.Writer) {
	cards, missing := gpus(ctx), p.Missing()
	if atOnce == 0 {
		if atOnce = len(cards); atOnce == 0 {
			atOnce = max(1, runtime.GOMAXPROCS(0)/4)
		}
	}
	queue := make(chan Job, len(missing))
	for _, job := range missing {
		queue <- job
	}
	close(queue)
	var workers sync.WaitGroup
	var printing sync.Mutex
	finished := len(p.Jobs) - len(missing)
	for worker := range min(atOnce, len(missing)) {
		var vars []string
		if len(cards) > 0 {
			vars = []string{visibleDevicesVar + "=" + cards[worker%len(cards)]}
		}
		workers.Go(func() {
			for job := range queue {
				if ctx.Err() != nil {
					return
				}
				start, verdict := time.Now(), "ok  "
				if p.runOne(ctx, program, job, vars) != nil {
					verdict = "FAIL"
				}
				printing.Lock()
				finished++
				_, _ = fmt.Fprintf(progress, "%s  %s  %.1f s  (%d of %d)\n", verdict, p.Title(job), time.Since(start).Seconds(), finished, len(p.Jobs))
				printing.Unlock()
			}
		})
	}
	workers.Wait()
}

func (p Plan) runOne(ctx context.Context, program string, job Job, vars []string) error {
	log, err := os.OpenFile(p.file(job, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	cmd := step.Command(ctx, vars, program, JobCommand, p.file(job, ""))
	cmd.Stdout, cmd.Stderr = log, log
	if err = cmd.Run(); err != nil {
		_, _ = fmt.Fprintln(log, "The job ended with", err)
	}
	return errors.Join(err, log.Close())
}
