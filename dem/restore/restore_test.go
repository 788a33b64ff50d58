package restore_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/dem/restore"
	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
)

// linear maps z to 0.5 + z·patterns.
type linear struct{ patterns *mat.Dense }

func (l linear) Invert(z *mat.Dense) (*mat.Dense, error) {
	var x mat.Dense
	x.Mul(z, l.patterns)
	x.Apply(func(_, _ int, v float64) float64 { return v + 0.5 }, &x)
	return &x, nil
}

// haar has 2×2 patches: two edges and a chequer of lengths 0.2, 0.2 and 0.1, then the brightness.
func haar(components int) restore.Prior {
	patterns := []float64{0.1, 0.1, -0.1, -0.1, 0.1, -0.1, 0.1, -0.1, 0.05, -0.05, -0.05, 0.05, 0.5, 0.5, 0.5, 0.5}
	return restore.Prior{Whitener: linear{mat.NewDense(components, 4, patterns[:4*components])}, Target: mcmc.Target{Dim: components}}
}

func TestOnePatchHasItsExactPosteriorMean(t *testing.T) {
	ctx := devicetest.Go(t)
	// An edge of one deviation is halved by noise as strong as itself. The brightness is free.
	got := device.Must(restore.Denoise(ctx, haar(3), mat.NewDense(2, 2, []float64{0.9, 0.9, 0.7, 0.7}), 0.2))
	if want := mat.NewDense(2, 2, []float64{0.85, 0.85, 0.75, 0.75}); !mat.EqualApprox(got, want, 1e-12) {
		t.Errorf("denoised to %v, want %v", got, want)
	}
	// The last pixel x minimises ((1 − x)² + (1 + x)²)/0.4² + (x − 1)²/0.2², up to a constant.
	got = device.Must(restore.Inpaint(ctx, haar(3), mat.NewDense(2, 2, []float64{0, 1, 0, math.NaN()}), mat.NewDense(2, 2, []float64{1, 1, 1, 0})))
	if want := mat.NewDense(2, 2, []float64{0, 1, 0, 2.0 / 3}); !mat.EqualApprox(got, want, 1e-12) {
		t.Errorf("inpainted to %v, want %v", got, want)
	}
}

// N(0, I/4) on patterns twice as long is the same Gaussian, so the chains must find the exact
// answer, though they start elsewhere.
func TestChainsAgreeWithTheExactGaussian(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	picture, known := array.Normal(rng, 0.5, 26, 25).Matrix(), array.Full(1, 26, 25).Matrix()
	for i := 1; i < 25; i += 3 {
		known.Set(i, i, 0)
	}
	exact, sampled := haar(4), haar(4)
	lengths := mat.NewDense(1, 4, []float64{2, 1, 3, 2})
	patterns := sampled.Whitener.(linear).patterns
	patterns.Apply(func(k, _ int, v float64) float64 { return v * lengths.At(0, k) }, patterns)
	sampled.Transitions, sampled.Target.Params = 90, []*mat.Dense{lengths}
	sampled.Target.Energy = func(v *Node, p []*Node) *Node { return MulScalar(ReduceSum(Square(Mul(v, p[0])), 1), 0.5) }
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		before := device.Compilations()
		denoised := restore.PSNR(device.Must(restore.Denoise(ctx, exact, picture, 0.2)), device.Must(restore.Denoise(ctx, sampled, picture, 0.2)))
		inpainted := restore.PSNR(device.Must(restore.Inpaint(ctx, exact, picture, known)), device.Must(restore.Inpaint(ctx, sampled, picture, known)))
		if compiled := device.Compilations() - before; !(denoised > 36 && inpainted > 50) || compiled != 2 {
			t.Errorf("they agree to %.1f dB in denoising and %.1f in inpainting, with %d graphs", denoised, inpainted, compiled)
		}
	})
}

func TestBadInputIsExplained(t *testing.T) {
	ctx, picture := devicetest.Go(t), mat.NewDense(4, 4, nil)
	failure := func(_ *mat.Dense, err error) error { return err }
	oblique := restore.Prior{Whitener: linear{mat.NewDense(2, 4, []float64{1, 0, 0, 0, 1, 1, 0, 0})}, Target: mcmc.Target{Dim: 2}}
	for want, err := range map[string]error{
		"needs a Whitener":            failure(restore.Denoise(ctx, restore.Prior{}, picture, 1)),
		"not orthogonal":              failure(restore.Denoise(ctx, oblique, picture, 1)),
		"give its standard deviation": failure(restore.Denoise(ctx, haar(4), picture, 0)),
		"smaller than a patch":        failure(restore.Denoise(ctx, haar(4), mat.NewDense(1, 9, nil), 1)),
		"needs them all":              failure(restore.Inpaint(ctx, haar(2), picture, picture)),
		"only 0 and 1":                failure(restore.Inpaint(ctx, haar(4), picture, array.Full(255, 4, 4).Matrix())),
		"use larger patches":          failure(restore.Inpaint(ctx, haar(4), picture, picture)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func ExampleDenoise() {
	clean := array.Full(0.5, 32, 32).Matrix()
	noisy := array.Normal(rand.New(rand.NewPCG(1, 0)), 0.2, 32, 32).Matrix()
	noisy.Add(noisy, clean)

	prior := haar(3) // With a trained model: restore.Prior{Whitener: whitener, Target: model.Target()}.
	denoised, err := restore.Denoise(context.Background(), prior, noisy, 0.2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f dB before, %.0f after\n", restore.PSNR(clean, noisy), restore.PSNR(clean, denoised))
	// Output: 14 dB before, 19 after
}
