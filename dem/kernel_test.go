package dem_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	. "github.com/gomlx/gomlx/pkg/core/graph"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/compute"
	"github.com/manymodes/manymodes/dem"
	"github.com/manymodes/manymodes/dem/mcmc"
	"github.com/manymodes/manymodes/internal/engine/device"
	"github.com/manymodes/manymodes/internal/engine/device/devicetest"
	"github.com/manymodes/manymodes/internal/store"
	"github.com/manymodes/manymodes/learn"
)

// persistent is Horowitz's sampler, which keeps most of its momentum from step to step.
type persistent struct{}

func (persistent) Init(s mcmc.State) mcmc.State {
	s.Own["momentum"], s.Own["steps"] = OnesLike(s.Position), ZerosLike(s.LogStep)
	return s
}

func (persistent) Step(d mcmc.Density, s mcmc.State, rng *compute.Rand) (mcmc.State, mcmc.Info) {
	p := Add(MulScalar(s.Own["momentum"], 0.8), MulScalar(rng.Normal(s.Position.Shape()), 0.6))
	to, end := d.Leapfrog(s.Point, p, s.StepSize(), s.Metric, 3)
	next, info := mcmc.Metropolis(s.Point, to, Add(Sub(to.Energy, s.Energy), MulScalar(ReduceSum(Sub(Square(end), Square(p)), 1), 0.5)), rng)
	s.Point, s.Own["momentum"], s.Own["steps"] = next, Where(Equal(next.Energy, to.Energy), end, Neg(p)), OnePlus(s.Own["steps"])
	return s, info
}

// forgetful is the same, but starts from rest at every step.
type forgetful struct{ persistent }

func (f forgetful) Step(d mcmc.Density, s mcmc.State, rng *compute.Rand) (mcmc.State, mcmc.Info) {
	return f.persistent.Step(d, f.Init(s), rng)
}

func TestAUsersKernelTrains(t *testing.T) {
	devicetest.Both(t, func(t *testing.T, ctx context.Context) {
		m := device.Must(dem.Fit(ctx, dem.Paper(dem.Config{Hidden: []int{8}, Kernel: persistent{}, Steps: 200, Batch: 64, Snapshots: 1, Optimizer: learn.Optimizer{Rate: 0.05}}), plane))
		_, before := quadrature(ctx, m.Snapshots()[0])
		if _, after := quadrature(ctx, m); after < before+0.5 {
			t.Errorf("the exact likelihood went from %v to %v", before, after)
		}
	})
}

func TestAKernelsOwnStateIsCarriedAndCheckpointed(t *testing.T) {
	ctx := devicetest.Go(t)
	_, y := clusters(400, 2, 0.4, 1)
	fit := func(ctx context.Context, kernel mcmc.Kernel) (*dem.Classifier, error) {
		return dem.FitClassifier(ctx, dem.ClassifierConfig{Steps: 8, Stopping: learn.AllSteps, Model: dem.Paper(dem.Config{Hidden: []int{4}, Kernel: kernel, Steps: 8, Batch: 16, Snapshots: 1})},
			learn.Labelled{X: plane, Labels: y})
	}
	last := func(c *dem.Classifier) *dem.Model { return c.Model().Snapshots()[3] }
	want := last(device.Must(fit(ctx, persistent{})))
	if mat.Equal(last(device.Must(fit(ctx, forgetful{}))).Chains(), want.Chains()) {
		t.Error("the momentum does not pass from one update to the next")
	}
	ctx = store.WithDir(ctx, t.TempDir())
	var stops string
	for range 30 {
		_, err := fit(stopAfter{ctx, new(5)}, persistent{})
		if !errors.Is(err, context.Canceled) {
			break
		}
		stops += err.Error()
	}
	if !strings.Contains(stops, "M1 stopped") || !strings.Contains(stops, "labels(α=0.25) stopped") {
		t.Fatalf("both stages should have been interrupted: %s", stops)
	}
	if got := last(device.Must(fit(ctx, persistent{}))); !reflect.DeepEqual(got.Parameters(), want.Parameters()) || !mat.Equal(got.Chains(), want.Chains()) {
		t.Error("the resumed run differs from the unbroken one")
	}
}

func TestTheDefaultKernelIsThePapers(t *testing.T) {
	ctx, named := devicetest.Go(t), tiny("M1")
	named.Kernel, named.Leapfrogs, named.Rescalings = mcmc.Hamiltonian{Leapfrogs: 2, Rescalings: 1}, 0, 0
	if !mat.Equal(device.Must(dem.Fit(ctx, named, plane)).Chains(), device.Must(dem.Fit(ctx, tiny("M1"), plane)).Chains()) {
		t.Error("mcmc.Hamiltonian moves the chains otherwise than the default does")
	}
	named.Kernel, named.Leapfrogs = mcmc.Hamiltonian{Leapfrogs: 5, Rescalings: 1}, 2
	if !mat.Equal(device.Must(dem.Fit(ctx, named, plane)).Chains(), device.Must(dem.Fit(ctx, tiny("M1"), plane)).Chains()) {
		t.Error("Leapfrogs does not set those of the Kernel")
	}
}
