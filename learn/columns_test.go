package learn

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

func TestColumnsNameEachMatrixColumnAndSurviveJSON(t *testing.T) {
	columns := Columns{X: []Column{
		{Name: "area", Position: 1, Unit: "m²"},
		{Name: "town", Kind: CategoryColumn, Levels: []string{"Ayr", "Ely", "Rye"}},
		{Name: "tenure", Kind: BinaryColumn, Levels: []string{"freehold", "lease"}},
		{Name: "garden", Kind: BinaryColumn},
	}}
	width := 0
	for _, c := range columns.X {
		width += c.Width()
	}
	want := []string{"area", "town=Ayr", "town=Ely", "town=Rye", "tenure=lease", "garden"}
	if got := CodedNames(columns.X); !slices.Equal(got, want) || width != len(want) {
		t.Errorf("the %d matrix columns are %q, want %q", width, got, want)
	}
	var back Columns
	text, _ := json.Marshal(columns)
	if err := json.Unmarshal(text, &back); err != nil || !reflect.DeepEqual(back, columns) {
		t.Errorf("%s came back as %+v, %v", text, back, err)
	}
}
