package tables

import (
	"archive/zip"
	"encoding/xml"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"
)

// A book is what the sheets of an .xlsx file share. ECMA-376 describes its parts.
type book struct {
	Properties struct {
		From1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Calculation *struct {
		OnLoad bool `xml:"fullCalcOnLoad,attr"`
	} `xml:"calcPr"`
	Tabs []tab `xml:"sheets>sheet"`

	parts   map[string]*zip.File
	links   []link
	texts   []string
	formats map[string]numberFormat // by a cell's style
}

type tab struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	Link  string `xml:"id,attr"`
}

// A link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// partName allows for writers that use backslashes, or another letter case than their links do.
func partName(name string) string {
	return path.Join("/", strings.ToLower(strings.ReplaceAll(name, `\`, "/")))
}

func openBook(archive *zip.Reader) (*book, error) {
	b := &book{parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		b.parts[partName(part.Name)] = part
	}
	if err := b.readLinks("/"); err != nil {
		return nil, err
	}
	main := b.linked("officeDocument")
	if err := b.decode(main, b); err != nil {
		return nil, err
	}
	if err := b.readLinks(main); err != nil {
		return nil, err
	}
	if name := b.linked("sharedStrings"); b.parts[name] != nil {
		var shared struct {
			Items []richText `xml:"si"`
		}
		if err := b.decode(name, &shared); err != nil {
			return nil, err
		}
		for _, item := range shared.Items {
			b.texts = append(b.texts, item.String())
		}
	}
	if name := b.linked("styles"); b.parts[name] != nil {
		var s styles
		if err := b.decode(name, &s); err != nil {
			return nil, err
		}
		b.formats = s.formats()
	}
	return b, nil
}

// read gives a part's XML to use.
func (b *book) read(name string, use func(*xml.Decoder) error) error {
	if b.parts[name] == nil {
		return fmt.Errorf("it lacks the part %q", name)
	}
	r, err := b.parts[name].Open()
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // only read
	d := xml.NewDecoder(r)
	d.CharsetReader = charset.NewReaderLabel
	if err := use(d); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, r) // The checksum is tested at the end.
	return err
}

func (b *book) decode(name string, into any) error {
	return b.read(name, func(d *xml.Decoder) error { return d.Decode(into) })
}

func (b *book) readLinks(from string) error {
	var found struct {
		Links []link `xml:"Relationship"`
	}
	folder, name := path.Split(from)
	err := b.decode(folder+"_rels/"+name+".rels", &found)
	for _, l := range found.Links {
		if strings.IndexAny(l.Target, `/\`) != 0 {
			l.Target = folder + l.Target
		}
		b.links = slices.Insert(b.links, 0, link{l.ID, path.Base(l.Type), partName(l.Target)})
	}
	return err
}

// linked returns the part that the latest link of that ID or type leads to, or "".
func (b *book) linked(key string) string {
	for _, l := range b.links {
		if l.ID == key || l.Type == key {
			return l.Target
		}
	}
	return ""
}

// richText is plain, or in runs of different fonts.
type richText struct {
	Plain string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

var escaped = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (t richText) String() string {
	return escaped.ReplaceAllStringFunc(t.Plain+strings.Join(t.Runs, ""), func(code string) string {
		c, _ := strconv.ParseUint(code[2:6], 16, 16) // the pattern has checked it
		return string(rune(c))
	})
}
