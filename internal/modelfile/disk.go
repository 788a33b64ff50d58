package modelfile

import (
	"encoding"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = temp.Write(content)
	if err = errors.Join(err, temp.Chmod(0o644), temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}
