// Package exercise checks the answers to the lessons' exercises. A lesson asks for a function, and
// passes it through [Check]:
//
//	logMeanExp := exercise.Check("logMeanExp", func(logW []float64) float64 {
//		return 0 // Your code here.
//	})
package exercise

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/nb"
)

// Check tries an answer to the named exercise, and returns it if it is right. Otherwise it says what
// is wrong, offers a folded hint with the solution folded inside it, and returns the solution, so
// that the rest of the lesson still runs. Only a changed name or signature ends the cell.
func Check[F any](name string, answer F) F {
	e, ok := exercises()[name]
	if !ok {
		nb.Check(fmt.Errorf("there is no exercise %q: the names are %s", name, strings.Join(slices.Sorted(maps.Keys(exercises())), ", ")))
	}
	solution, ok := e.solution.(F)
	if !ok {
		nb.Check(fmt.Errorf("the exercise %q asks for a %T, and this is a %T: keep its first line as it was", name, e.solution, answer))
	}
	help := "<details><summary>Hint</summary>\n\n" + strings.ReplaceAll(e.hint, "%", "%%") +
		"\n\n<details><summary>Solution</summary>\n\n```go\n%s\n```\n\n</details>\n</details>"
	shown := strings.ReplaceAll(solutionCell(name), "\t", "    ") // A browser gives a tab eight columns.
	switch err := e.judge(answer); {
	case err == nil:
		nb.Markdown("✓ **That is right.** The cells below now use your `%s`.", name)
		return answer
	case errors.Is(err, errBlank):
		nb.Markdown("**Not answered yet.** Until it is, the lesson uses the solution.\n\n"+help, shown)
	default:
		nb.Markdown("✗ **Not yet.** %s Until that is mended, the lesson uses the solution.\n\n"+help, err, shown)
	}
	return solution
}

// An exercise has a check, which calls an answer and complains by way of require.
type exercise struct {
	solution any
	hint     string // Markdown
	check    func(answer any)
}

func define[F any](solution F, check func(answer F), hint string) exercise {
	return exercise{solution, hint, func(answer any) { check(answer.(F)) }}
}

var errBlank = errors.New("not answered")

// A complaint is a sentence or two for the student.
type complaint string

func (c complaint) Error() string { return string(c) }

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(complaint(fmt.Sprintf(format, args...)))
	}
}

// judge returns what is wrong with an answer. One that has returned nothing but zeros is blank,
// and none may change its arguments.
func (e exercise) judge(answer any) (err error) {
	f := reflect.ValueOf(answer)
	if f.IsNil() {
		return errBlank
	}
	returned, blank := false, true
	watched := reflect.MakeFunc(f.Type(), func(args []reflect.Value) []reflect.Value {
		before := numbersIn(args)
		results := f.Call(args)
		returned = true
		blank = blank && !slices.ContainsFunc(results, func(v reflect.Value) bool { return !v.IsZero() })
		require(slices.Equal(numbersIn(args), before), "You changed one of your arguments, which the caller still needs. Work on a copy.")
		return results
	})
	defer func() {
		cause := recover()
		switch c, isComplaint := cause.(complaint); {
		case cause == nil:
		case returned && blank:
			err = errBlank
		case isComplaint:
			err = c
		default:
			err = stopped(cause)
		}
	}()
	e.check(watched.Interface())
	return nil
}

// numbersIn copies the numbers that a function could change under its caller.
func numbersIn(args []reflect.Value) (numbers []uint64) {
	for _, arg := range args {
		var values []float64
		switch arg := arg.Interface().(type) {
		case []float64:
			values = arg
		case [][]float64:
			values = slices.Concat(arg...)
		case *mat.Dense:
			values = arg.RawMatrix().Data
		}
		for _, v := range values {
			numbers = append(numbers, math.Float64bits(v)) // A NaN equals itself.
		}
	}
	return numbers
}

func stopped(cause any) complaint {
	first, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
	return complaint("Your code stopped with an error: " + strings.TrimSuffix(first, ".") + ".")
}

//go:embed solutions.go
var solutions string

// solutionCell returns the exercise's cell, filled in from the source of the function that is tested.
func solutionCell(name string) string {
	_, rest, _ := strings.Cut(solutions, "\nfunc "+name+"(")
	code, _, _ := strings.Cut(rest, "\n}\n")
	parameters, body, _ := strings.Cut(code, "{\n")
	opening := fmt.Sprintf("%s := exercise.Check(%[1]q,", name)
	if len(opening)+len(parameters) > 92 {
		return opening + strings.ReplaceAll("\nfunc("+parameters+"{\n"+body+"\n})", "\n", "\n\t")
	}
	return opening + " func(" + parameters + "{\n" + body + "\n})"
}
