package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

func lacking(kind string) error {
	return fmt.Errorf("it is %s, which is not read; convert it to PNG, or remove it", kind)
}

// explain turns a decoder's error into one that names the kind of picture, if that is the cause.
func explain(content []byte, err error) error {
	var (
		oddTIFF tiff.UnsupportedError
		oddJPEG jpeg.UnsupportedError
		oddPNG  png.UnsupportedError
	)
	switch {
	case errors.Is(err, bmp.ErrUnsupported):
		return lacking(bmpKind(content))
	case errors.As(err, &oddTIFF):
		return lacking("a kind of TIFF (" + string(oddTIFF) + ")")
	case errors.As(err, &oddJPEG):
		return lacking("a kind of JPEG, such as 12-bit, lossless or arithmetic-coded (" + string(oddJPEG) + ")")
	case errors.As(err, &oddPNG):
		return lacking("a kind of PNG (" + string(oddPNG) + ")")
	case !errors.Is(err, image.ErrFormat):
		return err
	}
	for _, format := range [][2]string{{"WEBP", "WebP"}, {"ftypavi", "AVIF"}, {"ftyphei", "HEIC"}, {"ftypmif", "HEIC"}, {"II+\x00", "BigTIFF"}, {"MM\x00+", "BigTIFF"}} {
		if bytes.Contains(content[:min(len(content), 12)], []byte(format[0])) {
			return lacking("in the format " + format[1])
		}
	}
	return errors.New("it is not a PNG, JPEG, GIF, BMP, TIFF, PGM or PPM picture; convert or remove it")
}

func bmpKind(content []byte) string {
	if len(content) < 34 || binary.LittleEndian.Uint32(content[14:]) == 12 {
		return "a BMP with an OS/2 header"
	}
	packing := map[uint32]string{1: " and run-length compression", 2: " and run-length compression", 3: " and colour masks"}
	return fmt.Sprintf("a BMP with %d bits a pixel%s", binary.LittleEndian.Uint16(content[28:]), packing[binary.LittleEndian.Uint32(content[30:])])
}

// checkTIFF refuses the kinds of TIFF that the decoder lacks, before it runs: it takes some of them
// for damaged files, and scrambles one with separate colour planes.
func checkTIFF(tags map[string]int) error {
	const separatePlanes, rgb = 2, 2
	traits := []string{
		map[int]string{2: "signed samples", 3: "floating-point samples"}[tags["SampleFormat"]],
		map[int]string{5: "CMYK colour", 6: "YCbCr colour", 8: "Lab colour"}[tags["PhotometricInterpretation"]],
		map[int]string{6: "JPEG compression", 7: "JPEG compression", 34925: "LZMA compression", 50000: "Zstandard compression"}[tags["Compression"]],
	}
	if bits := tags["BitsPerSample"]; bits > 1 && bits != 8 && bits != 16 {
		traits = append(traits, fmt.Sprintf("%d bits a sample", bits))
	}
	if samples := tags["SamplesPerPixel"]; samples > 1 && tags["PlanarConfiguration"] == separatePlanes {
		traits = append(traits, "separate colour planes")
	} else if samples > 4 || samples > 1 && tags["PhotometricInterpretation"] < rgb {
		traits = append(traits, fmt.Sprintf("%d channels", samples))
	}
	if traits = slices.DeleteFunc(traits, func(trait string) bool { return trait == "" }); len(traits) == 0 {
		return nil
	}
	return lacking("a TIFF with " + strings.Join(traits, " and "))
}
