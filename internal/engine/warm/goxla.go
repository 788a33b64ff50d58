package warm

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// GoXLA is the module that cells get a copy of.
const GoXLA = "github.com/gomlx/go-xla"

const here = "github.com/manymodes/manymodes/internal/engine/warm"

// places says where each of this folder's packages goes in that copy.
var places = map[string]string{"pjrt": "pkg/pjrt", "installer": "pkg/installer", "protocol": "internal/protocol"}

// Replacement is the line of a go.work that puts the copy in dir in go-xla's place.
func Replacement(dir string) string { return fmt.Sprintf("replace %s => %q\n", GoXLA, dir) }

// WriteGoXLA copies go-xla from original to dir, with the stand-ins from module, which holds manymodes.
func WriteGoXLA(dir, original string, module fs.FS) error {
	if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(original))); err != nil {
		return err
	}
	for name, place := range places {
		target := filepath.Join(dir, place)
		sources, _ := fs.Glob(module, "internal/engine/warm/"+name+"/*.go") // The pattern is well formed.
		if err := errors.Join(os.RemoveAll(target), os.MkdirAll(target, 0o755)); err != nil {
			return err
		}
		for _, source := range sources {
			text, err := fs.ReadFile(module, source)
			if err == nil && !strings.HasSuffix(source, "_test.go") {
				text = bytes.ReplaceAll(text, []byte(here+"/protocol"), []byte(GoXLA+"/"+places["protocol"]))
				err = os.WriteFile(filepath.Join(target, filepath.Base(source)), text, 0o644)
			}
			if err != nil {
				return err
			}
		}
	}
	return keepOnlyTypes(filepath.Join(dir, "internal/protos/xla_data/xla_data.pb.go"))
}

var primitiveTypes = regexp.MustCompile(`(?s)\ntype PrimitiveType int32\n.*?\n\)\n`)

// keepOnlyTypes cuts XLA's protocol buffers down to the one enumeration that StableHLO's builder reads.
// The rest would bring the whole protobuf runtime into a cell.
func keepOnlyTypes(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(file, append([]byte("package xla_data\n"), primitiveTypes.Find(text)...), 0o644)
}
