package learn

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/internal/store"
)

func TestOptimizerIsAPlainValue(t *testing.T) {
	linear := func(end float64) Optimizer {
		return Optimizer{Beta2: 0.99, Warmup: 3, CustomSchedule: NewSchedule(func(p float64) float64 { return 1 + (end-1)*p })}
	}
	var back Optimizer
	if text, err := json.Marshal(linear(0.1)); err != nil || json.Unmarshal(text, &back) != nil || back != linear(0.1) {
		t.Errorf("came back from JSON as %+v: %v", back, err)
	}
	key := func(o Optimizer) string {
		key, err := store.Key(o)
		if err != nil {
			t.Fatal(err)
		}
		return key
	}
	if key(back) != key(linear(0.1)) || key(back) == key(linear(0.1001)) {
		t.Error("the cache key does not follow the schedule")
	}
	if text, _ := json.Marshal(Optimizer{}); !strings.HasSuffix(string(text), `"WeightDecay":0}`) {
		t.Errorf("unset settings changed the JSON: %s", text)
	}
}
