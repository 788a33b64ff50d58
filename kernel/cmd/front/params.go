package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/kernel/internal/cells"
	"github.com/manymodes/manymodes/kernel/internal/program"
)

var paramCommand = regexp.MustCompile(`^%param\s+("(?:[^"\\]|\\.)*"|\S+)\s+(.*\S)\s*$`)

// setParam carries out %param NAME JSON, which papermill writes for each of its parameters. The value
// reaches nb.Param, as one of --set does, and the variable of that name.
func (x *execution) setParam(line string) error {
	parts := paramCommand.FindStringSubmatch(line)
	if parts == nil || !json.Valid([]byte(parts[2])) {
		return errors.New(`%param takes a name and a value in JSON, as in %param file "wind.csv"`)
	}
	name, text := (cells.Command{Text: parts[1]}).Words()[0], parts[2]
	if token.IsIdentifier(name) {
		statement, err := assignment(x.state.Load(), name, text)
		if err != nil {
			return err
		}
		x.assignments = append(x.assignments, statement)
	}
	given := map[string]string{}
	_ = json.Unmarshal([]byte(os.Getenv(env.ParamsVar)), &given) // There may be none.
	_ = json.Unmarshal([]byte(text), &text)                      // All but a string is given as it is written.
	given[name] = text
	encoded, _ := json.Marshal(given) // Strings always can be.
	x.params = []string{env.ParamsVar + "=" + string(encoded)}
	return os.Setenv(env.ParamsVar, string(encoded))
}

// assignParams runs the statements of the cell's %param commands.
func (x *execution) assignParams() error {
	if len(x.assignments) == 0 {
		return nil
	}
	cell, err := cells.Parse("the parameters", strings.Join(x.assignments, "\n")+";")
	if err != nil {
		return err
	}
	return x.runGo(cell)
}

// assignment returns Go that gives a variable a value in JSON. One that exists keeps its type, so that
// a rate of 1 is still a float64.
func assignment(state *program.State, name, text string) (string, error) {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return "", err
	}
	v, exists := state.Variables[name]
	_, isString := value.(string)
	switch {
	case !exists && state.Has(name):
		return "", fmt.Errorf("%s is a parameter, but not a kept variable: declare it with %[1]s :=", name)
	case v.Type == "string" && !isString: // Papermill reads -p year 2024 as a number.
		return name + " = " + strconv.Quote(text), nil
	case exists && isString && v.Type == "time.Duration":
		return fmt.Sprintf("%s = nb.Must(time.ParseDuration(%q))", name, value), nil
	}
	start := ""
	if !exists {
		start = fmt.Sprintf("var %s %s; ", name, typeOf(value))
	} else if strings.HasPrefix(v.Type, "map[") || strings.HasPrefix(v.Type, "[]") { // Unmarshal would add to it, or write over what it shares.
		start = name + " = nil; "
	}
	return fmt.Sprintf("%sif problem_ := json.Unmarshal([]byte(%q), &%s); problem_ != nil { nb.Check(fmt.Errorf(\"%[3]s: %%w\", problem_)) }", start, text, name), nil
}

// typeOf returns the narrowest type that holds some values.
func typeOf(values ...any) string {
	kinds := map[string]bool{}
	var elements []any
	for _, value := range values {
		switch value := value.(type) {
		case json.Number:
			kinds[map[bool]string{true: "float64", false: "int"}[strings.ContainsAny(value.String(), ".eE")]] = true
		case string, bool:
			kinds[fmt.Sprintf("%T", value)] = true
		case []any:
			kinds["[]"], elements = true, append(elements, value...)
		case map[string]any:
			kinds["map[string]"], elements = true, slices.AppendSeq(elements, maps.Values(value))
		default:
			return "any"
		}
	}
	if kinds["float64"] {
		delete(kinds, "int")
	}
	if len(kinds) != 1 {
		return "any"
	}
	kind := slices.Collect(maps.Keys(kinds))[0]
	if strings.HasSuffix(kind, "]") {
		return kind + typeOf(elements...)
	}
	return kind
}
