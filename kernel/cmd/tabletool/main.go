// Tabletool does the work of `manymodes fit` and `manymodes predict`. It is a program apart because
// the command must build without a C compiler, which GoMLX needs. It reads a request.Request as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/manymodes/manymodes/kernel/internal/request"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/nb/data/tables"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var r request.Request
	err := json.NewDecoder(os.Stdin).Decode(&r)
	if err == nil {
		err = tool{os.Stdout, os.Stderr}.run(ctx, r)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "manymodes:", inFlags(err.Error()))
		os.Exit(1)
	}
}

// A tool writes answers to stdout, and progress, notes and warnings to stderr.
type tool struct{ stdout, stderr io.Writer }

func (t tool) run(ctx context.Context, r request.Request) (err error) {
	if r.Fit != nil {
		err = t.fit(ctx, *r.Fit)
	} else {
		err = t.predict(ctx, *r.Predict)
	}
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted; no file was written")
	}
	return err
}

// tell prints each remark after its label, such as "Note".
func (t tool) tell(label string, remarks ...string) {
	for _, remark := range remarks {
		_, _ = fmt.Fprintf(t.stderr, "%s: %s.\n", label, inFlags(remark))
	}
}

func readTable(r request.Table) (data.Table, error) {
	return tables.Read(r.File, data.TableOptions{
		Header:    map[string]data.Header{"yes": data.HasHeader, "no": data.NoHeader}[r.Header],
		Decimal:   map[string]rune{"point": '.', ".": '.', "comma": ',', ",": ','}[r.Decimal],
		Separator: r.SeparatorRune(), SkipRows: r.Skip, Sheet: r.Sheet, KeepSummaries: r.Summaries, Encoding: r.Encoding,
	})
}
