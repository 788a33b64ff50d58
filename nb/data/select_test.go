package data

import (
	"fmt"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/learn"
	"gonum.org/v1/gonum/mat"
)

const houses = `id,sold,owner,town,tenure,garden,area,remark,price
17,2024-01-05,Ann,Ayr,lease,yes,50,,41
12,2024-01-05,Bob,Ely,freehold,no,,damp,62
30,2024-01-20,Cy,Ayr,lease,no,120,,99
31,2024-01-20,Di,none,lease,yes,64,,50
`

// printed lets NaN equal NaN.
func printed(m *mat.Dense) string { return fmt.Sprint(values(m)) }

func TestTheDefaultChoiceUsesCategoriesAndExplainsItself(t *testing.T) {
	s := must(selectFrom(houses, "", "", 0))
	equal(t, "names", s.XNames, []string{"sold", "town=Ayr", "town=Ely", "town=none", "tenure=lease", "garden", "area"})
	equal(t, "x", printed(s.Pairs.X), "[19727 1 0 0 1 1 50 19742 1 0 0 1 0 120 19742 0 0 1 1 1 64]")
	noted(t, s.Notes, `y is "price"`, `x is "sold", "town", "tenure", "garden", "area"`, `"id" (it names`, `"sold" is a time`,
		`"owner" (its 4 different`, `"remark" (it is text, and mostly empty`, `dropped: 1 in "area"`)
}

func TestRowNamesAreLeftOut(t *testing.T) {
	for _, name := range []string{"", "rownames", "Unnamed: 0", "index", "PassengerId", "...1"} {
		s := must(selectFrom(name+",a,b\n0,5,6\n1,7,8\n", "", "", 0))
		equal(t, name, s.XNames, []string{"a"})
		noted(t, s.Notes, "left out")
	}
	equal(t, "y before a last column of row numbers", must(selectFrom("a,b,id\n5,6,1\n7,8,2\n", "", "", 0)).YNames, []string{"b"})
	days := "day,a,b\n"
	for i := range 10 {
		days += fmt.Sprintf("%d,5,6\n", i+1)
	}
	s := must(selectFrom(days, "", "", 0))
	equal(t, "a named count is an input", s.XNames, []string{"day", "a"})
	noted(t, s.Notes, `"day" counts the rows`)
	noted(t, must(selectFrom("0,1,2\n1.5,2,3\n", "1", "2", 0)).Notes, "name of column 2")
}

func TestKindsOfOutputAndMissingValues(t *testing.T) {
	table := tableFrom("zone,kind,sick,visits\n10,cat,0,3\n2,,1,0\n,dog,,1\n1,eel,1,\n", TableOptions{})
	s := must(table.SelectWith(SelectOptions{X: "zone", Y: "2-4", Categories: "zone", Counts: "visits", KeepMissing: true}))
	equal(t, "columns", *s.Pairs.Columns, learn.Columns{
		X: []learn.Column{{Name: "zone", Position: 1, Kind: learn.CategoryColumn, Levels: []string{"1", "2", "10"}}},
		Y: []learn.Column{
			{Name: "kind", Position: 2, Kind: learn.CategoryColumn, Levels: []string{"cat", "dog", "eel"}},
			{Name: "sick", Position: 3, Kind: learn.BinaryColumn}, {Name: "visits", Position: 4, Kind: learn.CountColumn},
		},
	})
	equal(t, "x", printed(s.Pairs.X), "[0 0 1 0 1 0 NaN NaN NaN 1 0 0]")
	equal(t, "y", printed(s.Pairs.Y), "[1 0 0 0 3 NaN NaN NaN 1 0 0 1 0 NaN 1 0 0 1 1 NaN]")
	noted(t, s.Notes, "3 of 4 rows lack a value, and were kept")
}

func TestAmbiguousColumnsAreRefusedOrNoted(t *testing.T) {
	for cause, content := range map[string]string{
		"01/02/2024": "a,b\n01/02/2024,1\n03/04/2024,2\n", `"<0.1"`: "a,b\n0.5,1\n<0.1,2\n<0.1,3\n",
	} {
		_, err := selectFrom(content, "a", "b", 0)
		refused(t, err, cause)
	}
	_, err := tableFrom("a,b\n1,2.5\n", TableOptions{}).SelectWith(SelectOptions{Counts: "b"})
	refused(t, err, `"2.5" is not a count`)
	s := must(selectFrom("a,b\nRed,1\nred.,2\nCaf\u00e9,3\nCafe\u0301,4\n", "a", "b", 0))
	equal(t, "levels", s.Columns.X[0].Levels, []string{"Café", "Red", "red."})
	noted(t, s.Notes, `both "Red" and "red."`)
}

func TestCodeRepeatsTheCodingOnANewTable(t *testing.T) {
	table := tableFrom(houses, TableOptions{})
	s := must(table.SelectWith(SelectOptions{X: "town,tenure,garden,area", KeepMissing: true}))
	again, _, err := table.Code(s.Columns.X)
	equal(t, "the same table", []any{printed(again), err}, []any{printed(s.Pairs.X), nil})

	fresh := tableFrom("AREA;garden;Tenure;town\n1,5 m²;TRUE;freehold;ELY\n2 m²;0;freehold;Rye\n", TableOptions{})
	x, notes, err := fresh.Code(s.Columns.X)
	equal(t, "a new table", []any{printed(x), err}, []any{"[0 1 0 0 1 1.5 NaN NaN NaN 0 0 2]", nil})
	noted(t, notes, `new values, which are taken as unknown: "Rye"`, "in m² here")
	_, notes, _ = tableFrom("town,area\nRye,1\n,2\nRye,3\n", TableOptions{}).Code(s.Columns.X[:1])
	equal(t, "a new value is not also a missing one", notes, []string{`"town" has new values, which are taken as unknown: "Rye"`, `values are missing: 1 in "town"`})

	for cause, content := range map[string]string{
		`no column is called "area"`: strings.Replace(houses, "area", "size", 1), "neither true nor false": "town,tenure,garden,area\nAyr,lease,2,5\n",
	} {
		_, _, err = tableFrom(content, TableOptions{}).Code(s.Columns.X)
		refused(t, err, "t.csv", cause)
	}
}

func TestCodeRecoversEachRowFromAnySubset(t *testing.T) {
	spellings := []string{"01", "2", "3+", "yes", "no", "none", "Ayr"}
	for seed := range uint64(30) {
		random, lines := newRandom(seed, 0), []string{"a,b,a"}
		for range 12 {
			lines = append(lines, fmt.Sprintf("%s,%.2f,%d", spellings[random.IntN(len(spellings))], random.Float64(), random.IntN(9)))
		}
		s := must(tableFrom(strings.Join(lines, "\n"), TableOptions{}).SelectWith(SelectOptions{X: "1,3", Y: "b", Categories: "1"}))
		i := random.IntN(12)
		x, _, err := tableFrom(lines[0]+"\n"+lines[1+i], TableOptions{}).Code(s.Columns.X)
		equal(t, lines[1+i], []any{values(x), err}, []any{s.Pairs.X.RawRowView(i), nil})
	}
}

// Select and SelectWith are one thing.
func TestAnOutputOfZeroAndOneIsBinary(t *testing.T) {
	table := tableFrom("smokes,dose,sick\n1,1.5,0\n0,2.5,1\n", TableOptions{})
	s := must(table.Select("", ""))
	equal(t, "kinds", []learn.ColumnKind{s.Columns.X[0].Kind, s.Columns.Y[0].Kind}, []learn.ColumnKind{learn.RealColumn, learn.BinaryColumn})
	noted(t, s.Notes, "so it is a binary output")
	for _, c := range [][2]string{{"", ""}, {"dose", "smokes,sick"}, {"sick", "dose"}} {
		equal(t, fmt.Sprint(c), must(table.Select(c[0], c[1])), must(table.SelectWith(SelectOptions{X: c[0], Y: c[1]})))
	}
}

func TestListsTakeSpacesAndAnyCase(t *testing.T) {
	table := tableFrom("X[0],X[1],x[0],Z[0],Z[1],Wind speed,y\n1,2,3,4,5,6,7\n", TableOptions{})
	for list, want := range map[string]string{"2 - 3": "[2 3]", "X": "[1 2]", "x": "[3]", " z , WIND  SPEED,": "[4 5 6]"} {
		equal(t, list, printed(must(table.Select(list, "Y")).Pairs.X), want)
	}
	equal(t, "arrays", must(ReadTable("testdata/arrays.npz", TableOptions{Sheet: " x, Y"})).Columns, []string{"X[0]", "X[1]", "y"})
}

func TestCodesAndAmountsAreKeptAsWritten(t *testing.T) {
	table := tableFrom("zip,account,price,size\n01234,12345678901234567891,$5,0.5\n20095,7,$6.50,0\n", TableOptions{})
	equal(t, "cells", table.Written, [][]string{{"01234", "20095"}, {"12345678901234567891", "7"}, {"$5", "$6.50"}, nil})
}
