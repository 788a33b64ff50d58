package data

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func tableFrom(content string, options TableOptions) Table {
	return must(readTable(inMemory("t.csv", []byte(content)), options))
}

// noted checks that the notes hold each phrase.
func noted(t *testing.T, notes []string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(notes, "\n"), phrase) {
			t.Errorf("want a note with %q, got %q", phrase, notes)
		}
	}
}

func TestHeadersAndFooters(t *testing.T) {
	const two, three = "1.5,2.5\n3.5,4.5\n", "0.1,0.2,0.3\n0.2,0.3,0.5\n0.3,0.1,0.4\n"
	shares := func(label string) (rows string) {
		random := newRandom(1, 0)
		for i := range 12 {
			rows += strings.Replace(label, "%d", strconv.Itoa(i+1), 1) +
				fmt.Sprintf("%.3f,%.3f,%.3f,%.3f\n", random.Float64(), random.Float64(), random.Float64(), random.Float64())
		}
		return rows
	}
	for _, c := range []struct {
		content, names string
		options        TableOptions
		rows           int
		note           string
	}{
		{content: "country,2019,2020,2021\nPeru,1,2,3\nChad,2000,2010,2030\n", names: "country 2019 2020 2021", rows: 2, note: "NoHeader"},
		{content: "Births,,\ncountry,2020,2010\nPeru,1,2\n", names: "country 2020 2010", rows: 1, note: "line 2 is the header"},
		{content: "400,410,420,fat\n0.1,0.2,0.3,12\n", names: "400 410 420 fat", rows: 1, note: "NoHeader"},
		{content: "400.5,402.1,405\n" + three, names: "400.5 402.1 405", rows: 3, note: "NoHeader"},
		{content: "sample,0.5,2,8,24\n" + shares("S%d,"), names: "sample 0.5 2 8 24", rows: 12, note: "NoHeader"},
		{content: "0,0.5,1,2\n" + shares(""), names: "0 0.5 1 2", rows: 12},
		{content: "sample,24,0.5,8,2\n" + shares("S%d,"), names: "sample 24 0.5 8 2", rows: 12},
		{content: "group,1,2,4\n" + strings.Repeat("a,7,1,3\nb,0,9,2\n", 6), names: "group 1 2 4", rows: 12},
		{content: "control,0.131,0.552,0.213,0.874\n" + shares("S%d,"), names: "1 2 3 4 5", rows: 13},
		{content: "S0,0.131,0.252,0.5,999\n" + shares("S%d,"), names: "1 2 3 4 5", rows: 13},
		{content: "10m,20m,30m\n" + three, names: "10m 20m 30m", rows: 3},
		{content: "0,1\n" + two, names: "0 1", rows: 2, note: "NoHeader"},
		{content: ",0,1\n0,5,6\n1,7,8\n", names: " 0 1", rows: 2},
		{content: ",a,b\n0,1,2\n1,3.5,4\n", names: " a b", rows: 2},
		{content: "0,1,2\n1,0,2\n2,2,1\n", names: "1 2 3", rows: 3, note: "HasHeader"},
		{content: "1,2,3\n4,5,6\n", names: "1 2 3", rows: 2, note: "HasHeader"},
		{content: "Ann,1990,2001\nBob,1985,2003\n", names: "1 2 3", rows: 2},
		{content: "0,1\n" + two, options: TableOptions{Header: NoHeader}, names: "1 2", rows: 3},
		{content: "3,1\n" + two, options: TableOptions{Header: HasHeader}, names: "3 1", rows: 2},
		{content: "1,2\n\n\"open\na,b\n" + two, options: TableOptions{SkipRows: 3}, names: "a b", rows: 2, note: "above line 4"},
		{content: "a:b\n1,5:2\n", options: TableOptions{Separator: ':'}, names: "a b", rows: 1},
		{content: "town;size\nAyr;big\nEly;small\n", names: "town size", rows: 2},

		{content: "\"wind speed\" \"town\"\n\"7\" 1.5 \"New \\\"Old\\\" York\"\n\"2\" 2.5 \"Ely\"\n", names: " wind speed town", rows: 2, note: "row names"},
		{content: "a\tb\nx1\t1\t2\nx2\t3\t4\n", names: " a b", rows: 2, note: "row names"},
		{content: "a b\n1 5 6\n2 7 8\n", names: " a b", rows: 2, note: "row names"},

		{content: "n,a\nx,1\nz,3\nMean,2\nSD,1.4\n", names: "n a", rows: 2, note: `line 4, "Mean", line 5, "SD"`},
		{content: "n,a\nx,1\nz,3\nAll,4\n", names: "n a", rows: 2, note: "KeepSummaries"},
		{content: "id,n,a\n1,x,1\n2,z,3\n,Std. Dev.,1.4\n4,Total (all),4\n", names: "id n a", rows: 2},
		{content: "n,a\nx,1\nAll,4\n", options: TableOptions{KeepSummaries: true}, names: "n a", rows: 2},
		{content: "state,a\nSC,1\nSD,3\nTotal,4\n", names: "state a", rows: 2},
		{content: "dose,a\nmax,1\nmin,3\nmax,4\n", names: "dose a", rows: 3},
		{content: "n,a\nx,1\nSubtotal,1\nz,3\n", names: "n a", rows: 3, note: "line 3"},
	} {
		table, err := readTable(inMemory("t.csv", []byte(c.content)), c.options)
		if err != nil {
			t.Errorf("%q: %v", c.content, err)
			continue
		}
		equal(t, c.content, []any{strings.Join(table.Columns, " "), table.rows()}, []any{c.names, c.rows})
		noted(t, table.Notes, c.note)
	}
}

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	for cells, want := range map[string][]float64{
		`"$41,000"|"$1,250,000"`: {41000, 1250000}, `"$41,000"|"$52,500"`: {41000, 52500}, `-£5.50|(£3)|7`: {-5.5, -3, 7},
		`"1.234,50 €"|"3,00 €"`: {1234.5, 3}, `USD 5|USD 6.5`: {5, 6.5}, `12.5%|0|-3 %`: {12.5, 0, -3}, `5 kg|6.5kg`: {5, 6.5},
		`True|FALSE|true`: {1, 0, 1}, `yes|No|1`: {1, 0, 1}, `5-|2`: {-5, 2},
	} {
		table := tableFrom("area,rooms,price\n50,2,"+strings.ReplaceAll(cells, "|", "\n70,3,"), TableOptions{})
		s := must(table.Select("", ""))
		equal(t, cells, []any{s.YNames, values(s.Pairs.Y)}, []any{[]string{"price"}, want})
		noted(t, append(table.Notes, s.Notes[1:]...), "price")
	}
	for cells, cause := range map[string]string{
		`$5|€6`: "one unit", `12%|0.12`: "one unit", `950|41k|1.2M`: "one unit", `$5|$6|on request`: `"on request"`, `"41,000"|7`: "set decimal",
	} {
		_, err := selectFrom("area,rooms,price\n50,2,"+strings.ReplaceAll(cells, "|", "\n70,3,"), "", "", 0)
		refused(t, err, cause, "column 3")
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for name, options := range map[string]TableOptions{
		"Decimal": {Decimal: ';'}, "Separator": {Separator: '"'}, "Header": {Header: 7}, "SkipRows": {SkipRows: -1},
	} {
		_, err := ReadTable("t.csv", options)
		refused(t, err, name)
	}
	_, err := readTable(inMemory("t.csv", []byte(cleanTable)), TableOptions{SkipRows: 1 << 40})
	refused(t, err, "lower SkipRows")
}
