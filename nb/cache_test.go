package nb

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/modelfile"
	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

var calls int

func emptyCache(t *testing.T) string {
	t.Setenv(env.CacheVar, t.TempDir())
	calls = 0
	return env.Cache()
}

func double(_ context.Context, v []float64) (learn.Estimate, error) {
	calls++
	return learn.Estimate{Value: 2 * v[0], Warnings: []string{"kept"}}, nil
}

func TestCacheComputesOnceForEachInputAndMendsDamage(t *testing.T) {
	dir := emptyCache(t)
	use := func(v float64, wantCalls int) string {
		output, _ := cell(false, func() {
			if got := Cache(double, []float64{v}); got.Value != 2*v || got.Warnings[0] != "kept" || calls != wantCalls {
				t.Errorf("got %v after %d calls, want %v after %d", got, calls, 2*v, wantCalls)
			}
		})
		return output
	}
	use(1, 1)
	use(1, 1)
	entry := Must(filepath.Glob(filepath.Join(dir, "*.result")))[0]
	use(2, 2)
	Check(os.Truncate(entry, Must(os.Stat(entry)).Size()/2))
	expectAll(t, use(1, 3), "is damaged")
	use(1, 3)
}

func squareWithReports(ctx context.Context, k int) (int, error) {
	for step := range 3 {
		learn.Report(ctx, learn.Progress{Task: "squaring", Done: step, Total: 2})
	}
	return k * k, nil
}

func TestCacheServesGoroutines(t *testing.T) {
	dir, got := emptyCache(t), make([]int, 8)
	output, _ := cell(true, func() {
		var all sync.WaitGroup
		for i := range got {
			all.Go(func() { got[i] = Cache(squareWithReports, i%4) })
		}
		all.Wait()
	})
	if want := []int{0, 1, 4, 9, 0, 1, 4, 9}; !slices.Equal(got, want) || strings.Contains(output, "cache") {
		t.Errorf("got %v and the output %q, want %v and no notice", got, output, want)
	}
	if entries := Must(filepath.Glob(filepath.Join(dir, "*.result"))); len(entries) != 4 {
		t.Errorf("the cache has %d results, want 4", len(entries))
	}
}

func TestCacheNeverServesAClosureAnothersResult(t *testing.T) {
	emptyCache(t)
	output, _ := cell(false, func() {
		for k := range 2 {
			if got := Cache(func(context.Context, int) (int, error) { return k, nil }, 0); got != k {
				t.Errorf("got %d, want %d", got, k)
			}
		}
	})
	expectAll(t, output, "not cached")
}

func sumOfFile(_ context.Context, path string) (float64, error) {
	calls++
	return mat.Sum(Must(Must(data.ReadTable(path, data.TableOptions{})).Select("x", "y")).Pairs.Y), nil
}

func twiceSumOfFile(_ context.Context, path string) (float64, error) {
	return 2 * Cache(sumOfFile, path), nil
}

func TestCacheWatchesTheFilesThatTheLibraryReads(t *testing.T) {
	emptyCache(t)
	for i, step := range []struct {
		table     string
		sum       float64
		wantCalls int
	}{{"x,y\n1,2\n3,4\n", 6, 1}, {"x,y\n1,2\n3,4\n", 6, 1}, {"x,y\n1,2\n3,5\n", 7, 2}} {
		t.Chdir(t.TempDir()) // One relative name means another file in another notebook's folder.
		Check(os.WriteFile("t.csv", []byte(step.table), 0o644))
		if inner, outer := Cache(sumOfFile, "t.csv"), Cache(twiceSumOfFile, "t.csv"); inner != step.sum || outer != 2*step.sum || calls != step.wantCalls {
			t.Errorf("step %d: got %v and %v after %d calls", i, inner, outer, calls)
		}
	}
}

func wipe(_ context.Context, v []float64) (int, error) { clear(v); return 1, nil }

type optional struct{ Count *int }

func pointerToZero(context.Context, int) (optional, error) { return optional{new(int)}, nil }

type settingsWithCode struct {
	Rate  float64
	Shape func(float64) float64
}

func half(x float64) float64  { return x / 2 }
func third(x float64) float64 { return x / 3 }

func apply(_ context.Context, s settingsWithCode) (float64, error) {
	calls++
	return s.Shape(s.Rate), nil
}

func settingsOf(_ context.Context, rate float64) (settingsWithCode, error) {
	calls++
	return settingsWithCode{Rate: rate}, nil
}

// coded is a model whose file cannot hold all of it.
type coded struct{ f func(float64) float64 }

func (*coded) MarshalBinary() ([]byte, error) { return []byte("weights"), nil }
func (*coded) UnmarshalBinary([]byte) error   { return modelfile.ErrNeedsCode }

func useCoded(_ context.Context, m *coded) (float64, error) { return m.f(6), nil }

func TestCacheStoresNothingThatItCannotGiveBackWhole(t *testing.T) {
	emptyCache(t)
	for range 2 {
		output, _ := cell(false, func() {
			v := []float64{1}
			if Cache(wipe, v); v[0] != 0 {
				t.Error("the change to the argument was left out")
			}
			if Cache(pointerToZero, 0).Count == nil {
				t.Error("the pointer was lost")
			}
		})
		expectAll(t, output, "changes an argument", "would be lost")
	}
}

func TestCacheTellsFunctionsInSettingsApart(t *testing.T) {
	emptyCache(t)
	output, _ := cell(false, func() {
		for range 2 {
			if a, b := Cache(apply, settingsWithCode{6, half}), Cache(apply, settingsWithCode{6, third}); a != 3 || b != 2 || Cache(settingsOf, 4.0).Rate != 4 || calls != 3 {
				t.Errorf("got %v and %v after %d calls", a, b, calls)
			}
		}
		for k := range 2 {
			if got := Cache(apply, settingsWithCode{6, func(x float64) float64 { return x + float64(k) }}); got != 6+float64(k) {
				t.Errorf("closure %d gave %v", k, got)
			}
		}
		if a, b := Cache(useCoded, &coded{half}), Cache(useCoded, &coded{third}); a != 3 || b != 2 {
			t.Errorf("two models with one file gave %v and %v", a, b)
		}
	})
	if strings.TrimSpace(output) != "" {
		t.Errorf("it said %q", output)
	}
}

func measure(_ context.Context, x float64) (float64, error) {
	calls++
	Record(Result{ID: "x", Estimate: learn.Estimate{Value: x}})
	Claim("positive", "", "It is positive", x > 0, learn.Estimate{})
	return x, nil
}

func measureAgain(_ context.Context, x float64) (float64, error) { return Cache(measure, x), nil }

func TestACachedFunctionRecordsAsIfItHadRun(t *testing.T) {
	emptyCache(t)
	var first string
	for i, f := range []func(context.Context, float64) (float64, error){measure, measure, measureAgain, measureAgain} {
		file := filepath.Join(t.TempDir(), "records")
		t.Setenv(env.ResultsVar, file)
		cell(false, func() { Cache(f, -2) })
		records := string(Must(os.ReadFile(file)))
		if first = cmp.Or(first, records); records != first || calls != 1 {
			t.Errorf("run %d has made %d calls, and recorded\n%s", i, calls, records)
		}
	}
	expectAll(t, first, `"value":-2`, `"holds":false`)
}

func saveModel(_ context.Context, text string) (int, error) {
	calls++
	return 0, modelfile.WriteAtomic("saved", []byte(text))
}

func TestACachedFunctionLeavesItsFilesAsIfItHadRun(t *testing.T) {
	emptyCache(t)
	t.Chdir(t.TempDir())
	for i, text := range []string{"a", "a", "b", "a"} {
		if Cache(saveModel, text); string(Must(os.ReadFile("saved"))) != text || calls != max(i, 1) {
			t.Errorf("after %d calls, the file for %q is stale", calls, text)
		}
	}
	Check(os.Remove("saved"))
	Cache(saveModel, "a")
	Check(os.Remove("saved"))
}
