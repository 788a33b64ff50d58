package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

var (
	trialSeeds = flag.String("seeds", "", "from which TestTrial draws its targets, with commas between")
	instance   = flag.Uint64("instance", 101, "the seed from which BenchmarkLogZ draws the trial's targets")
	wanted     = flag.Float64("error", 0.02, "that TestTrial and BenchmarkLogZ ask for")
	runs       = flag.Int("runs", 10, "of each target in BenchmarkLogZ")
)

// holds judges an estimate, its error bar and its samples. A warning does not excuse a miss.
func holds(t *testing.T, ctx context.Context, s solved, seed uint64) {
	start := time.Now()
	z, err := mcmc.EstimateLogZ(ctx, s.target(), mcmc.Precision{Error: *wanted, Budget: time.Minute, Seed: seed})
	if err != nil {
		t.Fatal(err)
	}
	miss, shares := z.Value-s.LogZ, s.shareError(z.Samples)
	t.Logf("%d dimensions: off by %+.3f ± %.3f, in reverse %+.3f, shares by %.3f, %d temperatures, %.1f s, warnings %q",
		s.Dim, miss, z.StdErr, z.Reverse.Value-s.LogZ, shares, z.Temperatures, time.Since(start).Seconds(), z.Warnings)
	if !(math.Abs(miss) <= min(0.1, 0.01+4*z.StdErr)) || shares > s.tolerance {
		t.Error("it does not hold")
	}
}

// TestTrial draws targets that the sampler has never seen.
func TestTrial(t *testing.T) {
	if *trialSeeds == "" {
		t.Skip("needs -seeds")
	}
	for text := range strings.SplitSeq(*trialSeeds, ",") {
		seed := device.Must(strconv.ParseUint(text, 10, 64))
		for _, s := range append(trialTargets(seed), ring(24).disguised(rand.New(rand.NewPCG(seed, 9)))) {
			t.Run(fmt.Sprint(s.Kind, "/", seed), func(t *testing.T) { holds(t, devicetest.XLA(t), s, seed) })
		}
	}
}

// TestQuickTrial is one seed of the trial, on four kinds. Package mcmc tests eight schools and the branch.
func TestQuickTrial(t *testing.T) {
	if testing.Short() {
		t.Skip("four estimates")
	}
	for _, s := range trialTargets(4) {
		if slices.Contains([]string{"wells", "funnel", "rosenbrock", "unequal"}, s.Kind) {
			t.Run(s.Kind, func(t *testing.T) { holds(t, devicetest.XLA(t), s, 4) })
		}
	}
}

// TestExportTargets leaves the trial's targets for the peer.
func TestExportTargets(t *testing.T) {
	if *exchange == "" {
		t.Skip("needs -exchange")
	}
	type checked struct {
		solved
		Point  []float64
		Energy float64
	}
	var all []checked
	for _, s := range trialTargets(*instance) {
		point := repeated(s.Dim, rand.New(rand.NewPCG(1, 0)).NormFloat64)
		all = append(all, checked{s, point, device.Must(s.target().Energies(t.Context(), mat.NewDense(1, s.Dim, point)))[0]})
	}
	if err := os.WriteFile(filepath.Join(*exchange, "targets.json"), device.Must(json.Marshal(all)), 0o644); err != nil {
		t.Fatal(err)
	}
}

// BenchmarkLogZ gives the root mean square error and the mean time, without compilation, of one recipe.
func BenchmarkLogZ(b *testing.B) {
	run := func(name string, s solved) {
		b.Run(name, func(b *testing.B) {
			ctx, release := device.SharePrograms(b.Context())
			defer release()
			var squares, seconds, longest, warnings float64
			for seed := range uint64(*runs) {
				var z *mcmc.Bracket
				warm, first := timeCompiled(func() time.Duration {
					start := time.Now()
					z = device.Must(mcmc.EstimateLogZ(ctx, s.target(), mcmc.Precision{Error: *wanted, Seed: seed + 1}))
					return time.Since(start)
				})
				b.Logf("%+.4f ± %.4f in %v, warnings %q", z.Value-s.LogZ, z.StdErr, warm.Round(time.Millisecond), z.Warnings)
				squares, seconds = squares+(z.Value-s.LogZ)*(z.Value-s.LogZ), seconds+warm.Seconds()
				longest, warnings = max(longest, first.Seconds()), warnings+float64(len(z.Warnings))
			}
			b.ReportMetric(math.Sqrt(squares/float64(*runs)), "error")
			b.ReportMetric(seconds/float64(*runs), "seconds")
			b.ReportMetric(longest, "longest-with-compilation")
			b.ReportMetric(warnings, "warnings")
		})
	}
	for _, s := range trialTargets(*instance) {
		run("trial-"+s.Kind, s)
	}
	for _, s := range []solved{grid(), funnel(), wells(16)} {
		run("plain-"+s.Kind, s)
	}
	for _, s := range boxedTargets() {
		run("boxed-"+s.Kind, s)
	}
}
