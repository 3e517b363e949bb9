package npy

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Package table tests the other types and layouts, on the files that users bring.
func TestAMatrixReadsBackInOtherChunksUnlessItHasChanged(t *testing.T) {
	values := []float64{1, 2, 3, 4, 5, 0.1}
	var file bytes.Buffer
	chunks := func(yield func([]float64, error) bool) { _ = yield(values[:2], nil) && yield(values[2:], nil) }
	if err := Write(3, 2, chunks)(&file); err != nil {
		t.Fatal(err)
	}
	read := func(data []byte, n, width int) (all []float64) {
		path := filepath.Join(t.TempDir(), "matrix.npy")
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		for rows, err := range Read(path, n, width, 2) {
			if err != nil {
				return nil
			}
			all = append(all, rows...)
		}
		return all
	}
	if got := read(file.Bytes(), 3, 2); !slices.Equal(got, values) {
		t.Errorf("read %v", got)
	}
	if read(file.Bytes(), 2, 3) != nil || read(file.Bytes()[:file.Len()-1], 3, 2) != nil {
		t.Error("another shape, or a file that is cut short, was read")
	}
}
