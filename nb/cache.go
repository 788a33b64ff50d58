package nb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/manymodes/manymodes/internal/cell/codehash"
	"github.com/manymodes/manymodes/internal/cell/watch"
	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/internal/store"
)

// Fit returns fit(Context(), settings, data), from disk if it has been computed before. It is
// [Cache] for the two arguments that every model's Fit takes.
func Fit[S, D, M any](fit func(context.Context, S, D) (M, error), settings S, data D) M {
	return cached(fit, func(ctx context.Context) (M, error) { return fit(ctx, settings, data) }, settings, data)
}

// Cache returns f(Context(), input), from disk if it has been computed before.
//
// A result is named by the input's whole contents, by the code that f and the input reach, less its
// comments, and by the variables, parameters and files that this code reads. Change one and f runs
// again. When f depends on something that cannot be watched, such as a variable of the function
// around it, f runs every time, with a notice; the training and sampling inside it are still picked
// up from their own checkpoints. So does one that draws random numbers with no seed.
//
// What f records is recorded again when the result is read, and f runs again if a file that it has saved
// is no longer as it left it. What it prints or shows is not repeated.
//
// The result is stored with encoding/gob, so its fields must be exported.
func Cache[I, R any](f func(context.Context, I) (R, error), input I) R {
	return cached(f, func(ctx context.Context) (R, error) { return f(ctx, input) }, input)
}

func cached[R any](f any, run func(context.Context) (R, error), inputs ...any) (result R) {
	Check(storable(reflect.TypeFor[R](), map[reflect.Type]bool{}))
	compute := func() { result = Must(run(Context())) }
	key, call, err := entryKey(f, inputs)
	if errors.Is(err, codehash.ErrHiddenInput) {
		note(fmt.Sprintf("This result is not cached, since %v. To have it cached, move that out of the function, and pass it any value as an argument.", err))
	}
	if errors.Is(err, codehash.ErrUnseeded) {
		note(fmt.Sprintf("This result is not cached, since %v. To have it cached, draw from rand.New(rand.NewPCG(seed, 1)).", err))
	} else if err != nil {
		noteUnseeded(f)
	}
	if err != nil {
		compute()
		return result
	}
	path := filepath.Join(env.Cache(), key+".result")
	switch stored, err := readEntry[R](path); {
	case err == nil:
		store.Used(path)
		watch.Replay(stored.Reads...)
		for _, r := range stored.Records {
			Check(r.write())
		}
		return stored.Value
	case errors.Is(err, fs.ErrNotExist):
		noteUnseeded(f)
	case !errors.Is(err, errOutdated):
		note(fmt.Sprintf("The cache entry %s is damaged, so it is built again.", filepath.Base(path)))
	}
	var records []recorded
	var elsewhere bool
	reads := watch.Record(func() {
		records, elsewhere = recordedDuring(compute)
		for _, file := range call.Writes {
			watch.File(file)
		}
	})
	label := call.Function
	if elsewhere && call.Mentions("Record", "Compare", "Claim", "Judge", "JudgeAbove", "JudgeBelow") { // Those may be its own, or may not.
		note(fmt.Sprintf("This result is not cached, since %s records results while another goroutine does.", label))
		return result
	}
	if after, _, _ := entryKey(f, inputs); after != key { // Reading it from disk would leave the change out.
		note(fmt.Sprintf("This result is not cached, since %s changes an argument, a variable or a file that it reads.", label))
		return result
	}
	switch err := writeEntry(path, entry[R]{result, reads, records}); {
	case err == nil:
		store.Wrote(path, label+" → "+reflect.TypeFor[R]().String())
	case !errors.Is(err, modelfile.ErrNeedsCode): // Its checkpoint serves as well.
		note(fmt.Sprintf("This result could not be cached, and will be computed again: %v.", err))
	}
	return result
}

func noteUnseeded(f any) {
	if source := codehash.Unseeded(f); source != "" {
		note(fmt.Sprintf("This is computed afresh whenever its arguments differ, and %s gives other numbers on every run. "+
			"If the data come from it, draw them from a fixed seed, as with rand.New(rand.NewPCG(1, 1)).", source))
	}
}

func entryKey(f any, inputs []any) (key string, call codehash.Call, err error) {
	if call, err = codehash.Of(f, inputs...); err != nil {
		return "", call, err
	}
	var settings []string
	if call.Mentions("Scale", "ByScale", "Claim", "Judge", "JudgeAbove", "JudgeBelow") {
		settings = append(settings, Scale())
	}
	if call.Mentions("DataDir") {
		settings = append(settings, DataDir())
	}
	if call.Mentions("Param", "Path") {
		settings = append(settings, os.Getenv(env.ParamsVar), os.Getenv(env.WorkDirVar))
	}
	if call.Mentions("flag", "Args") {
		settings = append(settings, os.Args[1:]...)
	}
	key, err = store.Key(entryFormat, call.Digest, settings)
	return key, call, err
}
