package step

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"
)

func TestEnsureRunsOnceForManyCallers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "part")
	var fills atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			err := Ensure(t.Context(), io.Discard, "part", dir, "v1", func() error {
				fills.Add(1)
				time.Sleep(50 * time.Millisecond)
				return WriteFile(dir+"/file", nil)
			})
			if _, missing := os.Stat(dir + "/file"); err != nil || missing != nil {
				t.Errorf("a caller came back before the work was done: %v, %v", err, missing)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestEnsureStartsAfreshAfterFailureOrANewKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "part")
	for i, attempt := range []struct {
		key     string
		outcome error
	}{{"v1", context.Canceled}, {"v1", nil}, {"v2", nil}} {
		ran := false
		err := Ensure(t.Context(), io.Discard, "part", dir, attempt.key, func() error {
			ran = true
			if _, err := os.Stat(dir); err == nil {
				t.Errorf("attempt %d found the remains of the last", i)
			}
			return errors.Join(WriteFile(dir+"/half", nil), attempt.outcome)
		})
		if !ran || !errors.Is(err, attempt.outcome) || Done(dir, attempt.key) != (attempt.outcome == nil) {
			t.Errorf("attempt %d: ran %v, error %v, done %v", i, ran, err, Done(dir, attempt.key))
		}
	}
}

func TestWaitingForAnotherSetUpCanBeInterrupted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "part")
	var progress strings.Builder
	err := Ensure(t.Context(), io.Discard, "outer", dir, "v1", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		return Ensure(ctx, &progress, "inner", dir, "v1", func() error { return nil })
	})
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(progress.String(), "waiting for another set-up") {
		t.Errorf("error %v after %q", err, progress.String())
	}
}

func TestKeyOfFilesSeesNamesAndContents(t *testing.T) {
	keys := map[string]bool{}
	for _, files := range []fstest.MapFS{
		{"a": {Data: []byte("1")}}, {"a": {Data: []byte("2")}}, {"b": {Data: []byte("1")}}, {"a": {Data: []byte("1")}, "d/b": {}},
	} {
		key, err := KeyOfFiles(files, ".")
		if err != nil || keys[key] {
			t.Errorf("key %q repeats, or %v", key, err)
		}
		keys[key] = true
	}
}

func TestOutputQuotesAFailingProgram(t *testing.T) {
	_, err := Output(Command(t.Context(), []string{"WHY=no disk"}, "sh", "-c", "echo $WHY >&2; exit 3"))
	if err == nil || !strings.Contains(err.Error(), "exit status 3") || !strings.Contains(err.Error(), "no disk") {
		t.Errorf("got %v", err)
	}
}
