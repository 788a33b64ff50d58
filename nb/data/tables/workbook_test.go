package tables

import (
	"archive/zip"
	"bytes"
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/learn"
	"github.com/manymodes/manymodes/nb/data"
)

// workbook packs one sheet's rows, with the XML that follows them. edit may change each part's name
// and content.
func workbook(edit *strings.Replacer, rows, after string) []byte {
	links := func(all ...string) (xml string) {
		for i := 0; i < len(all); i += 2 {
			xml += fmt.Sprintf(`<Relationship Id="r%d" Type="relationships/%s" Target="%s"/>`, i, all[i], all[i+1])
		}
		return "<Relationships>" + xml + "</Relationships>"
	}
	if edit == nil {
		edit = strings.NewReplacer()
	}
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for name, xml := range map[string]string{
		"_rels/.rels":                links("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": links("worksheet", "/xl/sheet.xml", "styles", "styles.xml", "sharedStrings", "texts.xml"),
		"xl/workbook.xml":            `<workbook xmlns:r="r"><workbookPr/><sheets><sheet name="S" r:id="r0"/></sheets><calcPr/></workbook>`,
		"xl/styles.xml":              `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="CODE"/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs></styleSheet>`,
		"xl/texts.xml":               `<sst><si><r><t>do</t></r><r><t>s_x0065_</t></r><rPh><t>sound</t></rPh></si></sst>`,
		"xl/sheet.xml":               "<worksheet><sheetData>" + rows + "</sheetData>" + after + "</worksheet>",
	} {
		must(must(archive.Create(edit.Replace(name))).Write([]byte(edit.Replace(xml))))
	}
	must(0, archive.Close())
	return content.Bytes()
}

// row writes numbers, text, and cells that are XML already.
func row(line int, cells ...any) string {
	xml := fmt.Sprintf(`<row r="%d">`, line)
	for _, cell := range cells {
		switch text, isText := cell.(string); {
		case !isText:
			xml += fmt.Sprintf("<c><v>%v</v></c>", cell)
		case strings.HasPrefix(text, "<"):
			xml += text
		default:
			xml += `<c t="inlineStr"><is><t>` + text + "</t></is></c>"
		}
	}
	return xml + "</row>"
}

func tableOf(t *testing.T, content []byte) data.Table {
	return must(Read(save(t, content), data.TableOptions{}))
}

func TestPartsAreFoundWhereverTheyLie(t *testing.T) {
	rows := row(1, `<c t="s"><v>0</v></c>`, "price") + row(2, 1, `<c r="B2" s="" t="n"><v>19.25</v></c>`) + row(5, `<c r="B5"><v>7</v></c>`)
	for _, edit := range [][]string{nil, {"xl/_rels/", `xl\_rels\`, "xl/", `xl\`, "_rels/", `_rels\`}, {"xl/", "Book/Parts/"}, {"xl/texts", "XL/Texts"}} {
		table := tableOf(t, workbook(strings.NewReplacer(edit...), rows, ""))
		mentions(t, fmt.Sprint(table.Columns, table.Values.RawMatrix().Data, table.Lines), "[dose price] [1 19.25 NaN 7] [2 5]")
	}
}

func TestNumberFormatsSayWhatANumberIs(t *testing.T) {
	cell := func(stored string, edit ...string) string {
		rows := row(1, "a", "b") + row(2, 1, `<c s="1"><v>`+stored+`</v></c>`)
		return "<" + tableOf(t, workbook(strings.NewReplacer(edit...), rows, "")).Cell(0, 1) + ">"
	}
	for _, c := range [][]string{
		{"45322", "2024-01-31", "yyyy-mm", "m/d", "yyyymmdd", "yyyy", "mmmm", "DDD", `[$-F800]dddd\,\ mmmm\ dd`, `yyyy"年"m"月";@`},
		{"45322.75", "2024-01-31 18:00:00", "h:mm", "d.m.yy", "m/d/yy h:mm:ss.000"},
		{"1.25", "30:00:00", "[h]:mm", "[mm]"},
		{"0.39583333333333331", "09:30:00", "h:mm AM/PM"},
		{"45322", "45322", "General", `0 "days"`, `#,##0\ \m`, "[Red]0.00E+00", `"day "General`, "[Magenta]General", "@", "000-000"},
		{"7", "007", "000"},
		{"0.10000000000000001", "0.1", "0.00"},
	} {
		for _, code := range c[2:] {
			mentions(t, code+cell(c[0], "CODE", html.EscapeString(code)), "<"+c[1]+">")
		}
	}
	mentions(t, cell("45322", `<xf numFmtId="164"`, `<xf numFmtId="17"`), "<2024-01-31>")
	mentions(t, cell("43860", "CODE", "d", "<workbookPr", `<workbookPr date1904="1"`), "<2024-01-31>")
}

func TestAModelOfSerialNumbersStillGetsThem(t *testing.T) {
	table := must(Read(fixture("houses.xlsx"), data.TableOptions{}))
	x, notes, err := table.Code([]learn.Column{{Name: "sold"}})
	mentions(t, fmt.Sprint(x.RawMatrix().Data, notes, err), "[45296 45296 45311 45322]", "serial numbers")
}

// The levels are spelt as release 2dc0506 saved them: as the workbook shows them, or as its serial numbers.
func TestAModelOfDatesAsCategoriesStillFindsItsLevels(t *testing.T) {
	for _, c := range []struct{ code, stored, levels, want string }{
		{"mm-dd-yy", "45322 45293 45323 45000", "01-02-24|01-31-24|02-01-24", "[1 0 2 NaN]"},
		{"dd/mm/yyyy", "45323 45352 45292", "01/01/2024|01/02/2024|01/03/2024", "[1 2 0]"},
		{"dd/mm/yyyy", "45323", "01/02/2024|02/01/2024", "[NaN]"}, // Nothing tells the order.
		{"yyyy-mm-dd", "45322.75 45323", "2024-01-31|2024-02-01", "[0 1]"},
		{"mmm-yy", "45322 45323 45681", "Feb-24|Jan-24|Mar-24", "[1 0 NaN]"},
		{"yy/mm/dd", "45322 45323", "24/01/31|24/02/01", "[0 1]"},
		{"d-mmm", "45322 45323", "1-Feb|31-Jan", "[1 0]"},
		{"dddd, mmmm d, yyyy", "45322 45323", "Thursday, February 1, 2024|Wednesday, January 31, 2024", "[1 0]"},
		{"m/d/yy h:mm", "45322.75 45322 45322.5", "1/31/24 00:00|1/31/24 18:00", "[1 0 NaN]"},
		{"h:mm AM/PM", "0.39583333333333331 45322.75", "6:00 PM|9:30 AM", "[1 0]"},
		{"mm:ss", "0.003819444444444444 0.0006944444444444445", "01:00|05:30", "[1 0]"},
		{"yyyy-mm", "45322 45323.25 45324", "45322|45323.25", "[0 1 NaN]"},
	} {
		rows := row(1, "a", "day")
		for i, stored := range strings.Fields(c.stored) {
			rows += row(2+i, 1, `<c s="1"><v>`+stored+`</v></c>`)
		}
		column := learn.Column{Name: "day", Kind: learn.FactorColumn, Levels: strings.Split(c.levels, "|")}
		x, notes, err := tableOf(t, workbook(strings.NewReplacer("CODE", c.code), rows, "")).Code([]learn.Column{column})
		said := strings.Join(notes, "; ")
		if err != nil || fmt.Sprint(x.RawMatrix().Data) != c.want || strings.Contains(said, "new values") != strings.Contains(c.want, "NaN") ||
			strings.Contains(said, "was taken for") == (c.want == "[NaN]") {
			t.Errorf("%s: the levels are %v, want %s; %q, %v", c.code, x, c.want, notes, err)
		}
	}
}

func TestUncalculatedFormulasAreRefused(t *testing.T) {
	onLoad := strings.NewReplacer("<calcPr", `<calcPr fullCalcOnLoad="1"`)
	formula := func(value string) string { return "<c><f>A2</f>" + value + "</c>" }
	zero, start := formula("<v>0</v>"), row(1, "a", "b", "c")+row(2, "x", 1, 5)
	for _, last := range []string{zero, formula("<v/>"), formula(""), `<c t="str"><f>A2</f></c>`} {
		mentions(t, readBytes(t, workbook(onLoad, start+row(3, "z", last, 6), "")), "line 3, column 2 (b)", "never calculated", "spreadsheet")
	}
	for want, content := range map[string][]byte{
		"[NaN 1 5 NaN 0 6]":         workbook(nil, start+row(3, "z", zero, 6), ""),
		"[NaN 1 5 NaN NaN 6]":       workbook(onLoad, start+row(3, "z", `<c t="str"><f>""</f><v/></c>`, 6), ""),
		"[NaN 1 5 NaN 0 6 NaN 2 7]": workbook(onLoad, start+row(3, "z", zero, 6)+row(4, "w", formula("<v>2</v>"), 7), ""),
		"[NaN 1 5]":                 workbook(onLoad, start+row(3, "Total", zero, formula("")), ""),
	} {
		mentions(t, tableOf(t, content).Values.RawMatrix().Data, want)
	}
}

func TestMergedCellsGiveEachRowTheirValue(t *testing.T) {
	const blank = "<c/>"
	rows := row(1, "Trial") + row(2, "temp", "Measured") + row(3, blank, "dose", "response") +
		row(4, 20, 1, 2) + row(5, blank, 3) + row(6, blank) + row(7, 30, 5, 6) + row(8, blank, 7, 8) + row(9, blank, 9, 10)
	var merged string
	for _, cells := range strings.Fields("A1:C1 A2:A3 B2:C2 A4:A6 C4:C5 A7:A8") {
		merged += `<mergeCell ref="` + cells + `"/>`
	}
	table := tableOf(t, workbook(nil, rows, "<mergeCells>"+merged+"</mergeCells>"))
	mentions(t, fmt.Sprint(table.Columns, table.Values.RawMatrix().Data), "[temp dose response] [20 1 2 20 3 2 30 5 6 30 7 8 NaN 9 10]")
}

func TestHiddenRowsAndColumnsAreNoted(t *testing.T) {
	hide := strings.NewReplacer(`r="3"`, `r="3" hidden="1"`, "<sheetData>", `<cols><col min="1" max="1"/><col min="2" max="2" hidden="true"/></cols><sheetData>`)
	mentions(t, tableOf(t, workbook(hide, row(1, "a", "b")+row(2, 1, 2)+row(3, 3, 4), "")), "2 rows", `filtered out, and were read with the others: 3;`, `others: "b".`)
}
