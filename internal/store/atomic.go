package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// WriteFile replaces a file with what write produces, or leaves it as it was. It makes missing
// folders. The caller must hold the Folder: the draft has a fixed name, so that the gigabytes
// left by a killed process are overwritten instead of piling up.
func WriteFile(path string, write func(io.Writer) error) error {
	dir, draft := filepath.Dir(path), draftOf(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffer); err == nil {
		err = errors.Join(buffer.Flush(), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		os.Remove(draft)
		return fmt.Errorf("writing %s: %w", filepath.Base(path), err)
	}
	syncDir(dir)
	return nil
}

// WriteBytes is WriteFile for contents that are already in memory.
func WriteBytes(path string, data []byte) error {
	return WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteJSON is WriteFile for indented JSON.
func WriteJSON(path string, value any) error {
	return WriteFile(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

const draftSuffix = ".draft"

func draftOf(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+draftSuffix)
}

// syncDir makes a rename durable. Windows and some network disks cannot, and then need not.
func syncDir(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = file.Sync()
		file.Close()
	}
}
