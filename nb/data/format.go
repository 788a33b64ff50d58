package data

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/formats/sheet"
)

// unreadFormats name, by their first bytes, the files that are often given as tables and are not read.
var unreadFormats = [][2]string{
	{"MATLAB ", "a MATLAB file; save the table with writetable"},
	{"\x89HDF", "an HDF5 or netCDF-4 file; save the table as CSV"},
	{"CDF\x01", "a netCDF file; save the table as CSV"},
	{"\xd0\xcf\x11\xe0", "an old .xls workbook, or one with a password; save it as a plain .xlsx or as CSV"},
	{"ARROW1", "an Arrow or Feather file; save it as Parquet or CSV"},
	{"SQLite format 3", "an SQLite database; export the table as CSV"},
	{"<stata_dta>", "a Stata file; save it with export delimited"},
	{"$FL2@", "an SPSS file; save it as CSV"},
	{"X\n\x00\x00\x00", "an R .rds file; save the table with write.csv"},
	{"RDX", "an R workspace; save the table with write.csv"},
	{"\x80\x04\x95", "a Python pickle; save the table with to_csv"},
	{"\x80\x05\x95", "a Python pickle; save the table with to_csv"},
	{"%PDF-", "a PDF document; give the table as CSV"},
	{"\x89PNG", "a PNG picture; give pictures to ReadImages"},
	{"\xff\xd8\xff", "a JPEG picture; give pictures to ReadImages"},
	{"7z\xbc\xaf", "a 7z archive; unpack it"},
	{"PARE", "an encrypted Parquet file; save it without encryption"},
}

// decodeTable goes by a file's content, since programs often give a table the wrong extension.
func decodeTable(name string, content []byte, options sheet.Options) (s *sheet.Sheet, err error) {
	starts := func(magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }
	if content, err = unpack(content); err != nil {
		return nil, err
	}
	switch {
	case starts(zipMagic):
		return decodeArchive(content, options)
	case starts(npyMagic), strings.EqualFold(path.Ext(name), ".npy"):
		s, err = parseNPY(content)
	case starts("PAR1") && (starts("PAR1\x15") || bytes.HasSuffix(content, []byte("PAR1"))):
		if sheet.Parquet == nil {
			return nil, needsTables("a Parquet file")
		}
		s, err = sheet.Parquet(content, options)
	default:
		for _, format := range unreadFormats {
			if starts(format[0]) && bytes.ContainsFunc(content[:min(len(content), 512)], func(c rune) bool { return c < '\t' || c == '\ufffd' }) {
				return nil, errors.New("it is " + format[1])
			}
		}
		s, err = sheet.Parse(content, options)
		options = sheet.Options{Sheet: options.Sheet}
	}
	if err == nil {
		noteUnused(s, options)
	}
	return s, err
}

// noteUnused tells of options that mean nothing to the file's format.
func noteUnused(s *sheet.Sheet, options sheet.Options) {
	if options.SkipRows > 0 || options.HasHeader || options.NoHeader || options.Separator != 0 || options.Encoding != "" {
		s.Note("SkipRows, Header, Separator and Encoding do not apply to this format, and were not used")
	}
	if options.Sheet != "" {
		s.Note("the file holds one table, so Sheet was not used")
	}
}

func needsTables(format string) error {
	return fmt.Errorf("it is %s; call tables.Read, from package nb/data/tables, in place of data.ReadTable", format)
}

// decodeArchive reads the formats that are zip archives. Package zip fails an entry that is longer
// than its stated size.
func decodeArchive(content []byte, options sheet.Options) (*sheet.Sheet, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, errors.New("it is a workbook or an archive that is cut short or damaged; fetch or copy it again")
	}
	var names []string
	var unpacked uint64
	for _, entry := range archive.File {
		names = append(names, entry.Name)
		unpacked += min(entry.UncompressedSize64, uint64(sheet.MaxBytes)+1)
	}
	has := func(base string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(strings.ToLower(name), base) })
	}
	switch {
	case unpacked > uint64(sheet.MaxBytes):
		return nil, sheet.ErrUnpacked
	case has("workbook.bin"), slices.Contains(names, "content.xml"):
		return nil, errors.New("it is an .xlsb or OpenDocument file; save it as .xlsx or CSV")
	case has(".rels"):
		if sheet.Workbook == nil {
			return nil, needsTables("an Excel workbook")
		}
		return sheet.Workbook(content, options)
	case slices.ContainsFunc(names, func(name string) bool { return path.Ext(name) != ".npy" }):
		return nil, fmt.Errorf("it is a zip archive of %s; unpack it, and give the table's own file", sheet.Names(names))
	}
	s, err := parseNPZ(archive, options)
	if options.Sheet = ""; err == nil {
		noteUnused(s, options)
	}
	return s, err
}
