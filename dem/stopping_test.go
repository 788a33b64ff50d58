package dem

import "testing"

func TestOnlyANoisyCurveIsRunAgain(t *testing.T) {
	curve := func(slope, jitter float64) []float64 {
		scored := []float64{-1, jitter + 0.01}
		for i := range patience {
			scored = append(scored, slope*float64(i)+jitter*float64(1-2*(i%2)))
		}
		return scored
	}
	if !stoppedByNoise(curve(0, 0.3)) || stoppedByNoise(curve(0, 0.01)) || stoppedByNoise(curve(-0.5, 0.3)) {
		t.Error("a noisy curve must be run again, and neither a level nor a falling one")
	}
}
