package bench

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/nb/data"
	"github.com/manymodes/manymodes/sfnn"
	"github.com/manymodes/manymodes/sfnn/inverse"
)

var (
	inverseData   = flag.String("sbibm", "", "the data folder that holds sbibm; without it there is only two moons")
	inverseFolder = flag.String("posteriors", "", "where BenchmarkInverse writes its simulations and draws")
	simulations   = flag.Int("simulations", 10000, "of BenchmarkInverse")
)

// BenchmarkInverse times one fit, with its compiling. It leaves the simulations and the draws for inverse.py to judge.
func BenchmarkInverse(b *testing.B) {
	const draws, observations = 10000, 10
	for name, problem := range map[string]inverse.Problem{"two_moons": inverse.TwoMoons(), "gaussian_mixture": inverse.GaussianMixture(), "slcp": inverse.SLCP()} {
		b.Run(name, func(b *testing.B) {
			ctx := devicetest.XLA(b)
			references, err := data.SBIBM(*inverseData, name)
			if errors.Is(err, fs.ErrNotExist) && name == "two_moons" {
				fresh := device.Must(problem.Simulate(ctx, observations, 2))
				for k := range observations {
					x := fresh.X.RawRowView(k)
					references = append(references, data.Posterior{Observation: x, Draws: device.Must(inverse.TwoMoonsPosterior(x, draws, uint64(k)))})
				}
			} else if err != nil {
				b.Skip(err)
			}
			simulated := device.Must(problem.Simulate(ctx, *simulations, 3))
			var posterior *inverse.Posterior
			for b.Loop() {
				posterior = device.Must(inverse.Fit(ctx, sfnn.Config{}, simulated))
			}
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "seconds")
			files := map[string]*mat.Dense{"x": simulated.X, "theta": simulated.Y}
			for k, r := range references {
				files[fmt.Sprint("observation", k)], files[fmt.Sprint("reference", k)] = mat.NewDense(1, len(r.Observation), r.Observation), r.Draws
				files[fmt.Sprint("sfnn", k)] = device.Must(inverse.Draw(ctx, posterior, r.Observation, draws, uint64(k)))
			}
			for file, m := range files {
				if err := data.WriteNPY(filepath.Join(cmp.Or(*inverseFolder, b.TempDir()), file+".npy"), m); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
