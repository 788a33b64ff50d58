package nb

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
)

// Scale returns the size at which the notebook runs, from --scale: "smoke" (seconds, for tests),
// "quick" (the default: enough to show each claim) or "paper" (the paper's own sizes).
func Scale() string {
	switch scale := os.Getenv(env.ScaleVar); scale {
	case "":
	case "smoke", "quick", "paper":
		return scale
	default:
		Check(fmt.Errorf("the scale is %q: use smoke, quick or paper", scale))
	}
	return "quick"
}

// ByScale returns the value for the current Scale.
func ByScale[T any](smoke, quick, paper T) T {
	return map[string]T{"smoke": smoke, "quick": quick, "paper": paper}[Scale()]
}

// DataDir returns the folder given with --data, or "".
func DataDir() string { return os.Getenv(env.DataVar) }

// Param returns the value given with --set name=value, or else the fallback.
func Param[T string | int | float64 | bool](name string, fallback T) T {
	text, ok := givenParams()[name]
	if !ok {
		return fallback
	}
	var (
		value any = text
		want  string
		err   error
	)
	switch any(fallback).(type) {
	case int:
		want = "a whole number"
		value, err = strconv.Atoi(text)
	case float64:
		want = "a number"
		value, err = strconv.ParseFloat(text, 64)
	case bool:
		want = "true or false"
		value, err = strconv.ParseBool(text)
	}
	if err != nil {
		Check(fmt.Errorf("--set %s=%s: give %s", name, text, want))
	}
	return value.(T)
}

// Path gives a relative path the meaning that its author had in mind. One that came from --set
// starts where the command was typed. One that was typed in a cell starts at the notebook's folder,
// where cells run, so it is left as it is.
func Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	for _, given := range givenParams() {
		// A cell may have added a file's name to a folder, or taken one path out of a list.
		for part := range strings.SplitSeq(given, ",") {
			if part = strings.TrimSpace(part); path == given || isWithin(path, part) {
				return filepath.Join(os.Getenv(env.WorkDirVar), path)
			}
		}
	}
	return path
}

func isWithin(path, folder string) bool {
	return folder != "" && strings.HasPrefix(filepath.Clean(path)+"/", filepath.Clean(folder)+"/")
}

func givenParams() (given map[string]string) {
	if text := os.Getenv(env.ParamsVar); text != "" {
		if err := json.Unmarshal([]byte(text), &given); err != nil {
			Check(fmt.Errorf("%s is not a JSON object of strings: %w", env.ParamsVar, err))
		}
	}
	return given
}
