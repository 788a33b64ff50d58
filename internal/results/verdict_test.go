package results

import (
	"math"
	"math/rand/v2"
	"testing"
)

func margins(stdErr float64, values ...float64) (runs []Entry) {
	for _, v := range values {
		runs = append(runs, Entry{Value: v, StdErr: stdErr, Margin: true, Holds: new(v > 2*stdErr), Verdict: OfMargin(v, stdErr)})
	}
	return runs
}

func plain(holds ...bool) (runs []Entry) {
	for _, h := range holds {
		runs = append(runs, Entry{Holds: &h, Verdict: Of(h)})
	}
	return runs
}

func TestVerdictsOverSeeds(t *testing.T) {
	smoke := margins(0.1, -5, -5, -5)
	smoke[0].Verdict = CutShort
	for name, c := range map[string]struct {
		runs []Entry
		want string
	}{
		"a clear lead":                  {margins(0.1, 1, 1.1, 0.9), Holds},
		"a clear loss":                  {margins(0.1, -1, -1.1, -0.9), Fails},
		"a lead within the test set's":  {margins(1, 1, 1.1, 0.9), Undecided},
		"a lead within the seeds' luck": {margins(0.001, 0.1, 0.2, 3), Undecided},
		"one seed against":              {margins(0.001, 9, 9, 9, 9, 9, 9, -1), Undecided},
		"too few seeds":                 {margins(0.1, 1, 1), Undecided},
		"true each time":                {plain(true, true, true), Holds},
		"false each time":               {plain(false, false, false), Fails},
		"true twice":                    {plain(true, false, true), Undecided},
		"smoke":                         {smoke, CutShort},
		"no claim":                      {[]Entry{{Value: 1}, {Value: 2}}, ""},
	} {
		if got := OverSeeds(c.runs); got.Verdict != c.want || got.Seeds != len(c.runs) {
			t.Errorf("%s: %+v, want %q", name, got, c.want)
		}
	}
	if got, want := OverSeeds(margins(0.5, 1, 2, 3)), math.Sqrt(1.0/3+0.25); got.Value != 2 || math.Abs(got.StdErr-want) > 1e-12 {
		t.Errorf("got %v ± %v, want 2 ± %v", got.Value, got.StdErr, want)
	}
}

func TestATieIsRarelyDecided(t *testing.T) {
	random, decided := rand.New(rand.NewPCG(1, 1)), 0
	const trials = 2000
	for range trials {
		testSet := random.NormFloat64()
		if OverSeeds(margins(1, testSet+random.NormFloat64(), testSet+random.NormFloat64(), testSet+random.NormFloat64())).Verdict != Undecided {
			decided++
		}
	}
	if decided > trials*7/100 {
		t.Errorf("%d of %d ties were decided", decided, trials)
	}
}

func TestEvidenceHasTheMeasurementOverSeeds(t *testing.T) {
	runs := margins(0, 1, 2, 3)
	for i := range runs {
		runs[i].Measured, runs[i].Threshold = new(10+runs[i].Value), new(10.0)
	}
	if got, want := OverSeeds(runs).Evidence(), "12 against 10, margin 2.00 ± 0.58"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	runs[2].Measured = nil
	if got, want := OverSeeds(runs).Evidence(), "2.00 ± 0.58"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
