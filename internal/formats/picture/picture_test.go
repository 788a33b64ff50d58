package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"gonum.org/v1/gonum/floats"
)

func encoded(encode func(io.Writer, image.Image) error, m image.Image) string {
	var b strings.Builder
	if err := encode(&b, m); err != nil {
		panic(err)
	}
	return b.String()
}

// twins are all the same 2×1 picture, of the grey levels 0.2 and 0.8.
func twins() map[string]string {
	r := image.Rect(0, 0, 2, 1)
	grey := &image.Gray{Pix: []byte{51, 204}, Stride: 2, Rect: r}
	palette := &image.Paletted{Pix: []byte{1, 0}, Stride: 2, Rect: r, Palette: color.Palette{color.Gray{204}, color.Gray{51}}}
	return map[string]string{
		"PGM":              "P5\n2 1\n255\n\x33\xcc",
		"maxval 150":       "P5 2 1 150\n\x1e\x78",
		"blank as a pixel": "P5\n2 1\n50\n\n\x28",
		"CR LF header":     "P5\r\n2 1\r\n255\r\n\x33\xcc",
		"ASCII PGM":        "P2\r\n# note\r\n2 1 # size\r\n150\r\n 30\t120",
		"16-bit PGM":       "P5\n2 1\n1000\n\x00\xc8\x03\x20",
		"PPM":              "P6\n2 1\n255\n\x33\x33\x33\xcc\xcc\xcc",
		"ASCII PPM":        "P3 2 1 5 1 1 1 4 4 4\n",
		"PNG":              encoded(png.Encode, grey),
		"palette PNG":      encoded(png.Encode, palette),
		"16-bit PNG":       encoded(png.Encode, &image.Gray16{Pix: []byte{51, 51, 204, 204}, Stride: 4, Rect: r}),
		"alpha PNG":        encoded(png.Encode, &image.NRGBA{Pix: []byte{51, 51, 51, 255, 0, 0, 0, 51}, Stride: 8, Rect: r}),
		"BMP":              encoded(bmp.Encode, grey),
		"TIFF":             encoded(func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }, grey),
		"GIF":              encoded(func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }, palette),
	}
}

func check(t *testing.T, name, content string, channels, width, height int, want []float64, tolerance float64) {
	t.Helper()
	p, err := Decode([]byte(content), channels)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if got := p.Resize(p.Whole(), width, height); !floats.EqualApprox(got, want, tolerance) || p.Width*height != p.Height*width {
		t.Errorf("%s: got %d×%d, %v; want %v", name, p.Width, p.Height, got, want)
	}
}

func TestTwinsAreTheSamePicture(t *testing.T) {
	for name, content := range twins() {
		check(t, name, content, 1, 2, 1, []float64{0.2, 0.8}, 1e-6)
		check(t, name, content, 3, 2, 1, []float64{0.2, 0.2, 0.2, 0.8, 0.8, 0.8}, 1e-6)
	}
}

func TestColourAndDepth(t *testing.T) {
	one := image.Rect(0, 0, 1, 1)
	for _, orange := range []string{"P3 1 1 5 5 2 0", encoded(png.Encode, &image.RGBA{Pix: []byte{255, 102, 0, 255}, Stride: 4, Rect: one})} {
		check(t, "colour", orange, 3, 1, 1, []float64{1, 0.4, 0}, 1e-6)
		check(t, "luma", orange, 1, 1, 1, []float64{0.299 + 0.4*0.587}, 1e-6)
	}
	check(t, "low bits", encoded(png.Encode, &image.Gray16{Pix: []byte{0, 100}, Stride: 2, Rect: one}), 1, 1, 1, []float64{100.0 / 65535}, 1e-9)
}

// tagged returns a JPEG of 3×2 flat blocks, numbered 0 to 5, with an EXIF orientation.
func tagged(orientation byte) string {
	m := image.NewGray(image.Rect(0, 0, 24, 16))
	for i := range m.Pix {
		m.Pix[i] = byte(51 * (i/24/8*3 + i%24/8))
	}
	plain := encoded(func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, &jpeg.Options{Quality: 100}) }, m)
	exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"
	return plain[:2] + exif + string([]byte{orientation, 0, 0, 0, 0, 0, 0}) + plain[2:]
}

func TestOrientation(t *testing.T) {
	for i, want := range [][]float64{
		{0, 1, 2, 3, 4, 5}, {2, 1, 0, 5, 4, 3}, {5, 4, 3, 2, 1, 0}, {3, 4, 5, 0, 1, 2},
		{0, 3, 1, 4, 2, 5}, {3, 0, 4, 1, 5, 2}, {5, 2, 4, 1, 3, 0}, {2, 5, 1, 4, 0, 3},
	} {
		floats.Scale(0.2, want)
		check(t, fmt.Sprint("orientation ", i+1), tagged(byte(i+1)), 1, 3-i/4, 2+i/4, want, 0.01)
	}
}

func TestShrinkingKeepsTheMean(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		p, sum := New(1+random.IntN(20), 1+random.IntN(20), 3), 0.0
		for i := range p.Values {
			p.Values[i] = random.Float32()
			sum += float64(p.Values[i])
		}
		small := p.Resize(p.Whole(), 1+random.IntN(p.Width), 1+random.IntN(p.Height))
		if gap := floats.Sum(small)/float64(len(small)) - sum/float64(len(p.Values)); gap*gap > 1e-20 {
			t.Fatalf("the mean of %d×%d moved by %g", p.Width, p.Height, gap)
		}
	}
	p := FromBytes(2, 1, []byte{0, 255})
	if got := p.Resize(p.Whole(), 4, 1); !slices.Equal(got, []float64{0, 0.25, 0.75, 1}) {
		t.Errorf("enlarged to %v", got)
	}
}

func TestBadFiles(t *testing.T) {
	claim := func(side uint32) string {
		b := []byte(twins()["PNG"])
		binary.BigEndian.PutUint32(b[16:], side)
		binary.BigEndian.PutUint32(b[20:], side)
		binary.BigEndian.PutUint32(b[29:], crc32.ChecksumIEEE(b[12:29]))
		return string(b)
	}
	for content, want := range map[string]string{
		claim(100_000): "limit", claim(8000): "EOF", "P5 8000 8000 255 x": "EOF", "P2 2 1 9 1   ": "EOF", "P2 2 1 9 1 x": "number",
		"P5 1 1 0 x": "maxval", "P5 0 1 9 x": "0×1", "P5\r\n1 1\r\n255\r\n" + string(bytes.Repeat([]byte("\r\n"), 4)): "line ends",
	} {
		if _, err := Decode([]byte(content), 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: want %q, got %v", content, want, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, content := range twins() {
		f.Add([]byte(content))
	}
	f.Add([]byte(tagged(6)))
	f.Fuzz(func(t *testing.T, content []byte) {
		p, err := Decode(content, 1)
		if err != nil {
			return
		}
		if small := p.Resize(p.Square(), 3, 3); len(small) != 9 || !(slices.Min(small) >= 0 && slices.Max(p.Values) <= 1) {
			t.Errorf("%d×%d gave %v", p.Width, p.Height, small)
		}
	})
}
