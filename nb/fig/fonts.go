package fig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
)

// noticeOfLetters tells of the first letter in the labels that will be drawn as a box, if any.
func noticeOfLetters(to format, labels ...string) string {
	if to == asSVG {
		return ""
	}
	builtIn := font.DefaultCache.Lookup(textStyle(labelSize).Font, labelSize).Face
	for _, letter := range strings.Join(labels, "") {
		switch {
		case letter <= unicode.MaxASCII || isInvisible(letter):
		case needsShaping(letter):
			return fmt.Sprintf("□ stands for letters, such as %U, that must be joined or reordered. Save the figure as SVG to see them.", letter)
		case fontFor(builtIn, letter) == nil:
			return fmt.Sprintf("□ stands for letters, such as %U, that no font here has. Install one, such as Noto Sans CJK, or save the figure as SVG.", letter)
		}
	}
	return ""
}

// needsShaping is true of the scripts that would be misspelt if set letter by letter from the left.
func needsShaping(letter rune) bool {
	return unicode.In(letter, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Devanagari, unicode.Bengali,
		unicode.Gurmukhi, unicode.Gujarati, unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam,
		unicode.Sinhala, unicode.Tibetan, unicode.Myanmar, unicode.Khmer, unicode.Mongolian)
}

func isInvisible(letter rune) bool {
	return unicode.In(letter, unicode.Cc, unicode.Cf, unicode.Variation_Selector)
}

func covers(builtIn *sfnt.Font, line string) bool {
	return !strings.ContainsFunc(line, func(letter rune) bool {
		return letter < ' ' || letter > unicode.MaxASCII && (needsShaping(letter) || !has(builtIn, letter))
	})
}

// has is false for a letter that is only a coloured picture, as emoji often are.
func has(f *sfnt.Font, letter rune) bool {
	glyph, err := f.GlyphIndex(nil, letter)
	if glyph == 0 || err != nil {
		return false
	}
	_, err = f.LoadGlyph(nil, glyph, fixed.I(labelSize), nil)
	return err == nil
}

// fontFor returns a font with which the letter can be drawn, or nil.
func fontFor(builtIn *sfnt.Font, letter rune) *sfnt.Font {
	switch {
	case needsShaping(letter):
		return nil
	case has(builtIn, letter):
		return builtIn
	}
	return systemFonts.find(letter)
}

// A fontSearch opens font files one by one, and only when a letter is in none of those before.
type fontSearch struct {
	sync.Mutex
	list     func() []string
	unopened []string
	open     []*sfnt.Font
	found    map[rune]*sfnt.Font
}

var systemFonts = &fontSearch{list: fontFiles}

func (s *fontSearch) find(letter rune) *sfnt.Font {
	s.Lock()
	defer s.Unlock()
	if s.found == nil {
		s.found, s.unopened = map[rune]*sfnt.Font{}, s.list()
	}
	f, known := s.found[letter]
	for i := 0; !known && (i < len(s.open) || len(s.unopened) > 0); {
		if i == len(s.open) {
			s.open, s.unopened = append(s.open, openFont(s.unopened[0])...), s.unopened[1:]
		} else if known = has(s.open[i], letter); known {
			f = s.open[i]
		} else {
			i++
		}
	}
	s.found[letter] = f
	return f
}

// openFont returns the first font in a file, or none.
func openFont(path string) []*sfnt.Font {
	if collection, err := sfnt.ParseCollectionReaderAt(fontFile(path)); err == nil {
		if f, err := collection.Font(0); err == nil {
			return []*sfnt.Font{f}
		}
	}
	return nil
}

// A fontFile is opened for each read, since a system may have more fonts than a process has files.
type fontFile string

func (path fontFile) ReadAt(p []byte, offset int64) (int, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }() // only read
	return file.ReadAt(p, offset)
}

// fontFiles lists the fonts of Linux, macOS and WSL's Windows, with plain sans-serif ones first.
func fontFiles() (files []string) {
	home, _ := os.UserHomeDir()
	for _, folder := range []string{
		home + "/.local/share/fonts", home + "/.fonts", "/usr/local/share/fonts", "/usr/share/fonts",
		home + "/Library/Fonts", "/Library/Fonts", "/System/Library/Fonts", "/mnt/c/Windows/Fonts",
	} {
		_ = filepath.WalkDir(folder+"/", func(path string, _ fs.DirEntry, _ error) error {
			if slices.Contains([]string{".ttf", ".ttc", ".otf", ".otc"}, strings.ToLower(filepath.Ext(path))) {
				files = append(files, path)
			}
			return nil
		})
	}
	oddness := func(path string) (n int) {
		for _, word := range []string{"bold", "black", "light", "thin", "medium", "italic", "oblique", "condensed", "mono", "serif", "math"} {
			n += strings.Count(strings.ToLower(filepath.Base(path)), word)
		}
		return n
	}
	slices.SortStableFunc(files, func(a, b string) int { return oddness(a) - oddness(b) })
	return files
}
