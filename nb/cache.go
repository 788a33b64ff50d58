package nb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/manymodes/manymodes/internal/codehash"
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
// An entry is named by the input's whole contents and by f's code: its source less comments, the
// notebook declarations that it uses, the packages of this module that those use, and the notebook's
// parameters if any of that reads them. Change one and f runs again. Files that f opens are not
// watched, so pass their contents in.
//
// The result is stored with encoding/gob, so its fields must be exported. When f uses variables of
// the function around it, or the input holds a function, no name is safe, and f simply runs; the
// training and sampling inside it are still picked up from their own checkpoints.
func Cache[I, R any](f func(context.Context, I) (R, error), input I) R {
	return cached(f, func(ctx context.Context) (R, error) { return f(ctx, input) }, input)
}

func cached[R any](f any, run func(context.Context) (R, error), inputs ...any) R {
	Check(storable(reflect.TypeFor[R](), map[reflect.Type]bool{}))
	key, err := entryKey(f, inputs)
	if errors.Is(err, codehash.ErrHiddenInput) {
		note(fmt.Sprintf("This result is not cached: %v. Pass the value as an argument instead.", err))
	}
	if err != nil {
		return Must(run(Context()))
	}
	path := filepath.Join(env.Cache(), key+".result")
	result, err := readEntry[R](path)
	switch {
	case err == nil:
		return result
	case errors.Is(err, modelfile.ErrNeedsCode):
		return Must(run(Context()))
	case !errors.Is(err, fs.ErrNotExist):
		note(fmt.Sprintf("The cache entry %s is damaged, so it is built again.", filepath.Base(path)))
	}
	result = Must(run(Context()))
	if err := writeEntry(path, result); err != nil {
		note(fmt.Sprintf("This result could not be cached, and will be computed again: %v.", err))
	}
	return result
}

func entryKey(f any, inputs []any) (string, error) {
	code, err := codehash.Of(f)
	if err != nil {
		return "", err
	}
	var settings []string
	if code.Mentions("Scale", "ByScale") {
		settings = append(settings, Scale())
	}
	if code.Mentions("DataDir") {
		settings = append(settings, DataDir())
	}
	if code.Mentions("Param") {
		settings = append(settings, os.Getenv(env.ParamsVar), os.Getenv(env.WorkDirVar))
	}
	if code.Mentions("flag", "Args") {
		settings = append(settings, os.Args[1:]...)
	}
	return store.Key(code.Digest, reflect.TypeOf(f).String(), settings, inputs)
}
