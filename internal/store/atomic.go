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

const bufferBytes = 1 << 16

// WriteFile replaces a file with what write produces, or leaves it as it was. It makes missing folders. The caller
// must hold the Folder, since the temporary file has a fixed name; work that takes long should use Folder.Write.
func WriteFile(path string, write func(io.Writer) error) error {
	return replace(path, write, func() error { return nil })
}

// Write is WriteFile for a path in the folder. It touches nothing once the folder is no longer this process's.
func (f *Folder) Write(path string, write func(io.Writer) error) error {
	return replace(path, write, f.Check)
}

func replace(path string, write func(io.Writer) error, stillOurs func() error) error {
	if err := writeTemporary(path, write, stillOurs); err != nil {
		return err
	}
	return placeTemporary(path)
}

// writeTemporary writes a file's next contents to a temporary file beside it, and waits until they are on the disk.
func writeTemporary(path string, write func(io.Writer) error, stillOurs func() error) error {
	if err := stillOurs(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	err := writeDurably(temporaryOf(path), write)
	if lost := stillOurs(); lost != nil {
		return lost
	}
	if err != nil {
		os.Remove(temporaryOf(path))
		return fmt.Errorf("writing %s: %w", filepath.Base(path), err)
	}
	return nil
}

// placeTemporary replaces a file with its temporary file.
func placeTemporary(path string) error {
	if err := os.Rename(temporaryOf(path), path); err != nil {
		return fmt.Errorf("writing %s: %w", filepath.Base(path), err)
	}
	syncDir(filepath.Dir(path))
	return nil
}

func writeDurably(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, bufferBytes)
	err = write(buffer)
	if err == nil {
		err = errors.Join(buffer.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

// WriteBytes is WriteFile for contents that are already in memory.
func WriteBytes(path string, data []byte) error { return WriteFile(path, asBytes(data)) }

// WriteJSON is WriteFile for indented JSON.
func WriteJSON(path string, value any) error { return WriteFile(path, AsJSON(value)) }

func asBytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// AsJSON writes a value as indented JSON.
func AsJSON(value any) func(io.Writer) error {
	return func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
}

const temporarySuffix = ".draft"

func temporaryOf(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+temporarySuffix)
}

// syncDir makes a rename durable. Windows and some network disks cannot, and then need not.
func syncDir(dir string) {
	if file, err := os.Open(dir); err == nil {
		_ = file.Sync()
		file.Close()
	}
}
