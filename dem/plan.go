package dem

import (
	"fmt"
	"slices"
	"strings"
)

const layerDigits = "123456789"

// A step of a plan.
type planStep struct {
	name   string
	layers []int // trained, counted from 1, ascending
	depth  int   // of the model during the stage
}

// parseStage reads "M2", "M12" or, for layers past the ninth, "M9,10" or "M10,".
func parseStage(name string) (layers []int, err error) {
	list, ok := strings.CutPrefix(name, "M")
	fields := strings.Split(list, "")
	if strings.Contains(list, ",") {
		fields = strings.Split(strings.TrimSuffix(list, ","), ",")
	}
	for _, field := range fields {
		var layer int
		_, err := fmt.Sscan(field, &layer)
		ok = ok && err == nil && fmt.Sprint(layer) == field && layer > 0 && (len(layers) == 0 || layer > slices.Max(layers))
		layers = append(layers, layer)
	}
	if !ok || len(layers) == 0 {
		return nil, fmt.Errorf("%q is not a stage: write M and then its layers in order, as in \"M1-M2-M12\"", name)
	}
	return layers, nil
}

// stageName names the stage that trains layers from to to.
func stageName(from, to int) string {
	if to <= len(layerDigits) {
		return "M" + layerDigits[from-1:to]
	}
	name := "M"
	for layer := from; layer <= to; layer++ {
		name += fmt.Sprint(layer, ",")
	}
	return name
}

// defaultPlan trains the layers that a model has, then each new one alone and with all below it.
func defaultPlan(have int, full architecture) []string {
	if full.kind().joint {
		return []string{stageName(1, full.depth())}
	}
	names := []string{stageName(1, max(have, 1))}
	for layer := max(have, 1) + 1; layer <= full.depth(); layer++ {
		names = append(names, stageName(layer, layer), stageName(1, layer))
	}
	return names
}

// parsePlan reads a plan for a model that has some layers already, and may grow to the full ones.
func parsePlan(plan string, have int, full architecture) ([]planStep, error) {
	names, most := strings.Split(plan, "-"), full.depth()
	if plan == "" {
		names = defaultPlan(have, full)
	}
	var steps []planStep
	for _, name := range names {
		name = strings.ToUpper(strings.TrimSpace(name))
		layers, err := parseStage(name)
		if err != nil {
			return nil, fmt.Errorf("in the plan %q, %w", plan, err)
		}
		for _, layer := range layers {
			if layer > most {
				return nil, fmt.Errorf("stage %s trains layer %d, but the model has only %d: add to Hidden (of the paper's families only SPoT and Sigmoid stack, and a custom energy needs Features)", name, layer, most)
			}
			if layer > have+1 {
				return nil, fmt.Errorf("stage %s trains layer %d before layer %d exists: put M%d first", name, layer, have+1, have+1)
			}
			have = max(have, layer)
		}
		steps = append(steps, planStep{name: name, layers: layers, depth: have})
	}
	return steps, nil
}
