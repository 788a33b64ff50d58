package workaround

import "testing"

func TestGoMLXStillLacksGradientsOfReverseAndPad(t *testing.T) {
	if stockReverseGradient != nil || stockPadGradient != nil {
		t.Error("GoMLX now has these rules: see how much of secondorder.go is still needed")
	}
}

func TestGoMLXStillLacksTheGradientOfAtan2(t *testing.T) {
	if stockAtan2Gradient != nil {
		t.Error("GoMLX now has this rule: delete atan2.go")
	}
}
