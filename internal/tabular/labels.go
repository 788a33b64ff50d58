package tabular

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/internal/engine/array"
	"github.com/manymodes/manymodes/learn"
)

// maxClasses stops a column of identifiers from being taken for labels.
const maxClasses = 10_000

// Classes checks training labels, of which −1 means unknown, and returns the number of classes.
func Classes(name string, x *mat.Dense, labels []int) (int, error) {
	if err := inRange(name, x, labels, -1, maxClasses); err != nil {
		return 0, err
	}
	top := slices.Max(labels)
	if !slices.ContainsFunc(labels, func(label int) bool { return label >= 0 && label != top }) {
		return 0, fmt.Errorf("%s has fewer than two classes: label cases of at least two", name)
	}
	return top + 1, nil
}

// CheckLabels requires a known class for each row of x.
func CheckLabels(name string, x *mat.Dense, labels []int, classes int) error {
	return inRange(name, x, labels, 0, classes)
}

func inRange(name string, x *mat.Dense, labels []int, least, classes int) error {
	if rows, _ := x.Dims(); rows != len(labels) {
		return fmt.Errorf("%s has %d labels for %d cases: give each row one", name, len(labels), rows)
	}
	if i := slices.IndexFunc(labels, func(label int) bool { return label < least || label >= classes }); i >= 0 {
		return fmt.Errorf("%s[%d] is %d: use labels from %d to %d", name, i, labels[i], least, classes-1)
	}
	return nil
}

// Labelled returns the rows that have a label, and their labels.
func Labelled(x *mat.Dense, labels []int) (*mat.Dense, []int) {
	var rows, known []int
	for i, label := range labels {
		if label >= 0 {
			rows, known = append(rows, i), append(known, label)
		}
	}
	return learn.Rows(x, rows...), known
}

// OneHot returns a row for each label.
func OneHot(labels []int, classes int) array.Array {
	a := array.Zeros(len(labels), classes)
	for i, label := range labels {
		a.Values[i*classes+label] = 1
	}
	return a
}

// Accuracy returns the share of rows whose highest score is their label's.
func Accuracy(scores *mat.Dense, labels []int) (learn.Estimate, error) {
	if err := CheckLabels("labels", scores, labels, scores.RawMatrix().Cols); err != nil {
		return learn.Estimate{}, err
	}
	right := make([]float64, len(labels))
	for i, label := range labels {
		if floats.MaxIdx(scores.RawRowView(i)) == label {
			right[i] = 1
		}
	}
	return learn.Mean(right), nil
}
