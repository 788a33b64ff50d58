package compute_test

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

func TestSeedsShareTheirPrograms(t *testing.T) {
	ctx, emitted := devicetest.Record(t, "xla:cpu")
	ctx, release := compute.SharePrograms(ctx)
	defer release()
	train := func(seed uint64) (compute.Values, int) {
		training := leastSquares(1)
		training.Steps, training.Seed = 3, seed
		fit, err := compute.Train(ctx, training, regression(1, 20, 1))
		if err != nil {
			t.Fatal(err)
		}
		return fit.Params, len(emitted())
	}
	first, compiled := train(1)
	second, compiledAgain := train(2)
	if compiled == 0 || compiledAgain != 0 || mat.Equal(first["w"], second["w"]) {
		t.Errorf("the seeds compile %d and %d programs, and learn %v and %v", compiled, compiledAgain, first["w"], second["w"])
	}
}
