package modelfile

import (
	"encoding"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/manymodes/manymodes/internal/cell/watch"
)

// Save writes a model to path atomically.
func Save(path string, model encoding.BinaryMarshaler) error {
	file, err := model.MarshalBinary()
	if err == nil {
		err = WriteAtomic(path, file)
	}
	if err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

// Load reads the file at path into a model.
func Load(path string, model encoding.BinaryUnmarshaler) error {
	watch.File(path)
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := model.UnmarshalBinary(file); err != nil {
		return fmt.Errorf("loading %s: %w", path, err)
	}
	return nil
}

// WriteAtomic makes the file's folder, and leaves at path either all of content or what was there.
func WriteAtomic(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	defer watch.File(path)
	return renameio.WriteFile(path, content, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
