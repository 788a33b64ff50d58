package kernel

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
)

// settings are the flags that lab and run pass on to cells.
type settings struct {
	scale, data string
	assignments []string
}

func (s *settings) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.scale, "scale", "quick", "`SIZE` of the experiments: smoke (seconds), quick (minutes) or paper")
	cmd.Flags().StringVar(&s.data, "data", "", "`DIR` that holds the full data sets; without it, the embedded ones")
	cmd.Flags().StringArrayVar(&s.assignments, "set", nil, "a notebook's parameter, as `name=value`; may be repeated")
}

// variables checks the settings against the notebooks and returns them as NAME=value.
func (s settings) variables(notebooks []notebook) ([]string, error) {
	if !slices.Contains([]string{"smoke", "quick", "paper"}, s.scale) {
		return nil, fmt.Errorf("--scale %s: use smoke, quick or paper", s.scale)
	}
	if _, err := env.CacheLimit(); err != nil {
		return nil, err
	}
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	data := s.data
	if data != "" {
		if info, err := os.Stat(data); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--data %s: there is no such folder; `manymodes data get NAME --data DIR` fills one", data)
		}
		if data, err = filepath.Abs(data); err != nil {
			return nil, err
		}
	}
	params, err := parseAssignments(s.assignments, notebooks)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(params)
	return []string{
		env.ScaleVar + "=" + s.scale,
		env.DataVar + "=" + data,
		env.ParamsVar + "=" + string(encoded),
		env.WorkDirVar + "=" + workDir,
		env.CacheVar + "=" + env.Cache(),
	}, err
}

// parseAssignments refuses a name that no notebook reads, since a typo would silently do nothing.
func parseAssignments(assignments []string, notebooks []notebook) (map[string]string, error) {
	known := map[string]bool{}
	for _, n := range notebooks {
		for _, name := range n.params {
			known[name] = true
		}
	}
	params := map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		name = strings.TrimSpace(name)
		switch {
		case !ok || name == "":
			return nil, fmt.Errorf("--set %s: write it as name=value", assignment)
		case len(known) == 0:
			return nil, fmt.Errorf("--set %s: the chosen notebooks have no parameters", name)
		case !known[name]:
			return nil, fmt.Errorf("--set %s: no chosen notebook has that parameter; they have %s",
				name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		params[name] = value
	}
	return params, nil
}
